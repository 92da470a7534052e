package link

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is a TCP connection and whatever TLS has been layered on it.
type socket struct {
	net.Conn                 // the top layer
	tcp      net.Conn        // the bottom layer
	raw      syscall.RawConn // of tcp; nil if it has no descriptor
}

func newSocket(tcp net.Conn) *socket {
	s := &socket{Conn: tcp, tcp: tcp}
	if sc, ok := tcp.(syscall.Conn); ok {
		s.raw, _ = sc.SyscallConn() // without it, only the shortcuts below are lost
	}
	return s
}

// Close skips TLS's closing message, which could block on a dead peer.
func (s *socket) Close() error { return s.tcp.Close() }

// plain reports whether bytes may be written straight to the descriptor.
func (s *socket) plain() bool { return s.raw != nil && s.Conn == s.tcp }

// writeNow writes as much of b as a plain socket takes without waiting.
// Errors are left for the next ordinary write to find.
func (s *socket) writeNow(b []byte) (n int) {
	_ = s.raw.Write(func(fd uintptr) bool {
		n, _ = unix.Write(int(fd), b)
		return true
	})
	return max(n, 0)
}

// readable reports whether the kernel holds something that has not been read.
func (s *socket) readable() (ready bool) {
	if s.raw != nil {
		_ = s.raw.Control(func(fd uintptr) {
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			ready = n > 0 || err != nil
		})
	}
	return ready
}
