package router

import (
	"bytes"
	"io"
	"net"
	"testing"
	"time"

	"quolist/router/dispatch"
	"quolist/test/proc"
)

func socketPair(t *testing.T) (s *socket, peer *net.TCPConn) {
	t.Helper()
	l := listen(t)
	peer = dial(t, l.Addr().String())
	nc, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	s = new(socket)
	if err := s.init(nc); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.kill)
	return s, peer
}

func TestNoSignalIsLost(t *testing.T) {
	s, _ := socketPair(t)
	for i := range 5000 {
		go s.signal(woken)
		if got := s.await(woken|stopped, time.Now().Add(patience)); got != woken {
			t.Fatalf("wait %d ended with %b", i, got)
		}
	}
	s.signal(mailed)
	start := time.Now()
	if got := s.await(woken, start.Add(10*time.Millisecond)); got != 0 || time.Since(start) < 10*time.Millisecond {
		t.Errorf("got %b after %v, want the deadline", got, time.Since(start))
	}
	if s.take(mailed) != mailed || s.in.buf != nil {
		t.Errorf("the unwanted signal was cleared, or %d bytes are held", cap(s.in.buf))
	}
}

func TestClosedPeerIsToldFromHalfClosed(t *testing.T) {
	for _, listening := range []bool{true, false} {
		s, peer := socketPair(t)
		if _, err := io.WriteString(peer, "unread"); err != nil || s.peerClosed() {
			t.Fatal("closed from the start:", err)
		}
		if listening {
			_ = peer.CloseWrite()
		} else {
			_ = peer.Close()
		}
		proc.Until(t, "the close to be seen", s.peerClosed)
		s.write([]byte("element"))
		s.flush()
		if got := s.acknowledged(); got != listening {
			t.Errorf("listening: %v, acknowledged: %v", listening, got)
		}
	}
}

func TestStalledReaderIsDropped(t *testing.T) {
	s, peer := socketPair(t)
	s.stall = 50 * time.Millisecond
	s.write(make([]byte, 32<<20))
	got, err := io.Copy(io.Discard, peer)
	if err != nil || !s.killed.Load() || got != s.sent || s.sent >= s.queued {
		t.Errorf("killed: %v; peer got %d (%v), counted %d of %d", s.killed.Load(), got, err, s.sent, s.queued)
	}
}

func TestInputMemoryFollowsUnreadBytes(t *testing.T) {
	var in input
	var want []byte
	for i := range 3000 {
		piece := bytes.Repeat([]byte{byte(i)}, i)
		in.commit(copy(in.room(), piece))
		want = append(want, piece...)
		if cap(in.buf) > 2*len(want)+chunkSize {
			t.Fatalf("%d bytes held for %d", cap(in.buf), len(want))
		}
	}
	for len(want) > 0 {
		n := len(want)/3 + 1
		in.consume(n)
		in.shrink()
		if want = want[n:]; !bytes.Equal(in.unread(), want) || cap(in.buf) > 8*len(want)+chunkSize {
			t.Fatalf("%d bytes held for %d, or they changed", cap(in.buf), len(want))
		}
	}
	if in.buf != nil {
		t.Errorf("%d bytes held for nothing", cap(in.buf))
	}
}

func TestMailIsBounded(t *testing.T) {
	var p pubsub
	m := dispatch.Message{Payload: make([]byte, maxMailBytes/2)}
	for i, want := range []bool{true, true, false} {
		if got := p.post(m); got != want {
			t.Errorf("message %d: accepted: %v", i, got)
		}
	}
	if len(p.collect()) != 2 || !p.post(m) {
		t.Error("collecting should make room")
	}
}
