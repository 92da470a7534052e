package router

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// signals are the reasons for which another goroutine interrupts a connection's wait.
type signals uint8

const (
	woken    signals = 1 << iota // by dispatch
	mailed                       // a pub/sub message arrived
	finished                     // a goroutine that the connection started is done
	stopped                      // take no more commands; never cleared
)

// expired is a deadline that interrupts a read at once.
var expired = time.Unix(1, 0)

// socket lets one goroutine wait for a client's bytes and for signals at once.
// It waits in a read, which a signal interrupts by moving the deadline. That
// needs no second goroutine, and a peer that closes is always noticed.
//
// Only signal and kill may be called from other goroutines.
type socket struct {
	conn      net.Conn
	raw       syscall.RawConn
	stall     time.Duration // see maxStall
	cipher    *cipher       // nil without TLS
	readAhead int           // see maxReadAhead

	in   input
	more bool // the last read filled its buffer, so the kernel may hold more
	eof  bool // nothing more will arrive

	out    []byte
	queued int64 // bytes ever passed to write
	sent   int64 // those of them that the kernel took
	broken bool  // a write failed; later ones are dropped

	killed atomic.Bool

	mu       sync.Mutex
	raised   signals
	awaited  signals   // non-zero while a read may be blocked
	deadline time.Time // the read deadline that conn has

	// The callbacks given to raw are bound once, and take their arguments from
	// fields, because a closure per call would be allocated.
	onRead, onWrite func(fd uintptr) bool
	onProbe         func(fd uintptr)
	blocking        bool   // onRead: wait if nothing has arrived
	arrived         bool   // onRead: something had
	unsent          []byte // onWrite: what is left to write
	hungUp          bool   // onProbe's result
}

func (s *socket) init(nc net.Conn) error {
	sc, ok := nc.(syscall.Conn)
	if !ok {
		return fmt.Errorf("%T has no file descriptor", nc)
	}
	raw, err := sc.SyscallConn()
	if err != nil {
		return err
	}
	s.conn, s.raw, s.stall, s.readAhead = nc, raw, maxStall, maxReadAhead
	s.onRead, s.onWrite, s.onProbe = s.readFD, s.writeFD, s.probeFD
	return nil
}

func (s *socket) signal(sig signals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raised |= sig
	if s.awaited&sig != 0 {
		s.awaited = 0
		s.setDeadline(expired)
	}
}

// take returns and clears those of want that were raised.
func (s *socket) take(want signals) signals {
	s.mu.Lock()
	defer s.mu.Unlock()
	got := s.raised & want
	s.raised &^= got &^ stopped
	return got
}

// setDeadline needs s.mu.
func (s *socket) setDeadline(t time.Time) {
	if !t.Equal(s.deadline) {
		s.deadline = t
		_ = s.conn.SetReadDeadline(t) // fails only once closed, as will the read
	}
}

// kill closes the connection without waiting for anything to be written.
func (s *socket) kill() {
	s.killed.Store(true)
	_ = s.conn.Close()
	s.signal(stopped)
}

// await returns once bytes arrive, the input ends, the deadline passes (zero
// for none) or one of want is raised. It clears and returns the signals.
func (s *socket) await(want signals, deadline time.Time) signals {
	s.read(want, deadline, true)
	return s.take(want)
}

// poll takes in bytes that have already arrived, and reports whether there were any.
func (s *socket) poll() bool { return s.read(0, time.Time{}, false) }

func (s *socket) read(want signals, deadline time.Time, block bool) (arrived bool) {
	s.mu.Lock()
	if s.raised&want != 0 || s.eof {
		s.mu.Unlock()
		return false
	}
	s.awaited = want
	s.setDeadline(deadline)
	s.mu.Unlock()

	s.blocking, s.arrived, s.more = block, false, false
	if err := s.raw.Read(s.onRead); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		s.eof = true
	}

	s.mu.Lock()
	s.awaited = 0
	s.mu.Unlock()
	return s.arrived
}

func (s *socket) readFD(fd uintptr) (done bool) {
	room := s.in.room()
	var n int
	var err error
	if s.cipher == nil {
		n, err = ignoringInterrupts(unix.Read, fd, room)
	} else {
		n, s.eof, err = s.cipher.read(fd, room)
	}
	switch {
	case errors.Is(err, unix.EAGAIN):
		s.in.shrink()
		return !s.blocking
	case n <= 0:
		s.eof = true
	default:
		s.in.commit(n)
		s.arrived, s.more = true, n == len(room)
	}
	return true
}

func ignoringInterrupts(call func(int, []byte) (int, error), fd uintptr, b []byte) (int, error) {
	for {
		if n, err := call(int(fd), b); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// flooded reports whether the client has sent too much that cannot be run yet.
func (s *socket) flooded() bool { return len(s.in.unread()) > s.readAhead }

// peerClosed reports whether the peer has closed at least its sending half,
// even if bytes that it sent before are still unread.
func (s *socket) peerClosed() bool { return s.eof || s.raw.Control(s.onProbe) != nil || s.hungUp }

func (s *socket) probeFD(fd uintptr) {
	fds := [1]unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}
	for {
		if n, err := unix.Poll(fds[:], 0); !errors.Is(err, unix.EINTR) {
			s.hungUp = n > 0
			return
		}
	}
}

// inTransit reports how many sent bytes the peer has not acknowledged, and
// whether the connection still stands.
func (s *socket) inTransit() (n int, connected bool) {
	_ = s.raw.Control(func(fd uintptr) {
		var err error
		if n, err = unacknowledged(int(fd)); err == nil {
			_, err = unix.Getpeername(int(fd))
		}
		connected = err == nil
	})
	return n, connected
}

// acknowledged waits briefly for the peer to accept everything sent. Nothing
// else tells a peer that closed only its sending half, as netcat does, from one
// that has left: the latter answers with a reset.
func (s *socket) acknowledged() bool {
	for pause, start := time.Millisecond, time.Now(); ; pause += pause / 2 {
		n, connected := s.inTransit()
		if !connected || n == 0 {
			return connected
		}
		if time.Since(start) > maxLinger {
			return false
		}
		time.Sleep(pause)
	}
}

// close ends the connection. Closing with unread input resets it and discards
// what is in transit, so the last replies get a moment to arrive.
func (s *socket) close() {
	if s.cipher != nil {
		s.sayGoodbye()
	}
	if n, connected := s.inTransit(); connected && n > 0 {
		if half, ok := s.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
			s.acknowledged()
		}
	}
	_ = s.conn.Close()
	s.in.replace(nil)
}
