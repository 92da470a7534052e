package router

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"testing"
	"time"

	"quolist/test/secure"
)

// slowLink delivers a client's bytes a few at a time, so that records arrive in pieces.
type slowLink struct{ net.Conn }

func (l slowLink) Write(b []byte) (n int, err error) {
	for n < len(b) && err == nil {
		var more int
		more, err = l.Conn.Write(b[n:min(n+701, len(b))])
		n += more
	}
	return n, err
}

func securePair(t *testing.T) (s *socket, peer *tls.Conn) {
	t.Helper()
	s, tcp := socketPair(t)
	files := secure.NewCertificate(t)
	cert, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	peer = tls.Client(slowLink{tcp}, files.Client)
	done := make(chan error, 1)
	go func() { done <- peer.Handshake() }()
	ok := s.secure(t.Context(), &tls.Config{Certificates: []tls.Certificate{cert}, DynamicRecordSizingDisabled: true})
	if err := <-done; !ok || err != nil {
		t.Fatalf("handshake: %v", err)
	}
	return s, peer
}

func TestTLSInputSurvivesInterruptions(t *testing.T) {
	s, peer := securePair(t)
	want := bytes.Repeat([]byte("0123456789"), 50_000)
	go func() {
		_, _ = peer.Write(want)
		_ = peer.CloseWrite()
	}()
	for deadline := time.Now().Add(patience); !s.eof && time.Now().Before(deadline); {
		go s.signal(woken)
		s.await(woken, deadline)
	}
	if !s.eof || !bytes.Equal(s.in.unread(), want) {
		t.Errorf("got %d of %d bytes; ended: %v", len(s.in.unread()), len(want), s.eof)
	}
}

// What counts as sent decides which pops are put back.
func TestTLSCountsOnlyWhatTheClientCanRead(t *testing.T) {
	s, peer := securePair(t)
	s.stall = 80 * time.Millisecond
	s.write(make([]byte, 64<<20))
	got, _ := io.Copy(io.Discard, peer) // it ends in the middle of a record
	if !s.broken || s.sent == 0 || got != s.sent {
		t.Errorf("broken: %v; %d bytes count as sent, and the client could read %d", s.broken, s.sent, got)
	}
}
