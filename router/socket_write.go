package router

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// write buffers b for the client. Like flush, it may take in more input, which
// invalidates slices of the unread bytes.
func (s *socket) write(b []byte) {
	if len(b) == 0 {
		return
	}
	s.queued += int64(len(b))
	if len(s.out)+len(b) > chunkSize {
		s.flush()
	}
	if len(b) > chunkSize {
		s.send(b)
		return
	}
	if s.out == nil {
		s.out = borrowChunk()
	}
	s.out = append(s.out, b...)
}

// flush returns once everything written is with the kernel, or never will be.
func (s *socket) flush() {
	if s.out != nil {
		s.send(s.out)
		giveBack(s.out)
		s.out = nil
	}
}

func (s *socket) send(b []byte) {
	if s.cipher != nil {
		s.sendSealed(b)
	} else {
		s.sent += int64(s.transmit(b))
	}
}

// transmit returns how much of b the kernel took: all, unless s is broken.
func (s *socket) transmit(b []byte) (sent int) {
	if s.broken {
		return 0
	}
	s.unsent = b
	if err := s.raw.Write(s.onWrite); err != nil {
		s.broken = true
	}
	rest := s.unsent
	s.unsent = nil
	if sent = len(b) - len(rest); len(rest) > 0 && !s.broken {
		sent += s.sendSlowly(rest)
	}
	return sent
}

func (s *socket) writeFD(fd uintptr) (done bool) {
	n, err := ignoringInterrupts(unix.Write, fd, s.unsent)
	s.unsent = s.unsent[max(n, 0):]
	s.broken = err != nil && !errors.Is(err, unix.EAGAIN)
	return true
}

// sendSlowly writes to a full socket while it goes on reading. Some clients
// send a whole pipeline before they read anything, and would otherwise wait for
// the router while it waits for them.
func (s *socket) sendSlowly(b []byte) (sent int) {
	var heard atomic.Bool
	done := make(chan struct{})
	go func() {
		sent = s.writeWhileAlive(b, &heard)
		s.signal(finished)
		close(done)
	}()
	for !s.eof && s.await(finished, time.Time{}) == 0 {
		heard.Store(true)
		if s.flooded() {
			s.kill()
		}
	}
	<-done
	s.take(finished)
	s.broken = sent < len(b)
	return sent
}

// writeWhileAlive kills a client that for s.stall neither reads nor is heard from.
func (s *socket) writeWhileAlive(b []byte, heard *atomic.Bool) (sent int) {
	defer func() { _ = s.conn.SetWriteDeadline(time.Time{}) }()
	for alive := time.Now(); time.Since(alive) < s.stall; {
		_ = s.conn.SetWriteDeadline(time.Now().Add(s.stall / 8))
		n, err := s.conn.Write(b[sent:])
		sent += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return sent
		}
		if heard.Swap(false) || n > 0 {
			alive = time.Now()
		}
	}
	s.kill()
	return sent
}
