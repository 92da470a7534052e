package link

import (
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"
)

func TestSilentConnectionsDoNotKeepPeersOut(t *testing.T) {
	start := func(id ID) (*Mesh, string) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		m := New(Config{Self: id, Listener: listener, Log: slog.New(slog.DiscardHandler)})
		m.HandleStream(1, func(c net.Conn) { _ = c.Close() })
		m.Start()
		t.Cleanup(m.Close)
		return m, listener.Addr().String()
	}
	_, addr := start("a")
	dialer, _ := start("b")
	silent := make([]net.Conn, maxHandshakes+1)
	for i := range silent {
		var err error
		if silent[i], err = net.Dial("tcp", addr); err != nil {
			t.Fatal(err)
		}
		defer silent[i].Close()
	}
	_, _ = io.Copy(io.Discard, silent[0]) // returns once the newest has taken its place

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := dialer.DialStream(ctx, addr, 1)
	if err != nil {
		t.Fatal(err)
	}
	_ = stream.Close()
}
