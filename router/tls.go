package router

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// recordSize is the most that one TLS record holds.
	recordSize = 16 << 10
	// recordsPerWrite leaves room in a chunk for what encryption adds.
	recordsPerWrite = chunkSize/recordSize - 1
)

// cipher puts TLS between a socket's buffers and its descriptor. After the
// handshake it is the transport of its own tls.Conn, which therefore never
// waits: the socket goes on doing that, and knows what the kernel has taken.
type cipher struct {
	net.Conn // the bottom layer; the handshake uses it directly
	tls      *tls.Conn

	established bool
	fd          uintptr // valid during read
	drained     bool    // the kernel had no more at the last look
	decrypted   bool    // the current read has a result
	sealed      []byte  // records that are not yet written
}

// secure runs the server's handshake, and reports whether it succeeded.
func (s *socket) secure(ctx context.Context, config *tls.Config) bool {
	c := &cipher{Conn: s.conn}
	c.tls = tls.Server(c, config)
	if err := c.tls.HandshakeContext(ctx); err != nil {
		if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && header.Conn != nil {
			_, _ = io.WriteString(s.conn, "-ERR this port needs TLS\r\n") // the buffer is empty, so this cannot block
		}
		return false
	}
	c.established, s.cipher = true, c
	return true
}

// Read implements net.Conn. tls.Conn takes EAGAIN for a temporary error, and
// keeps the part of a record that it has.
func (c *cipher) Read(b []byte) (int, error) {
	if !c.established {
		return c.Conn.Read(b)
	}
	if c.drained && c.decrypted {
		return 0, unix.EAGAIN
	}
	n, err := ignoringInterrupts(unix.Read, c.fd, b)
	if c.drained = n < len(b); n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

// Write implements net.Conn.
func (c *cipher) Write(b []byte) (int, error) {
	if !c.established {
		return c.Conn.Write(b)
	}
	c.sealed = append(c.sealed, b...)
	return len(b), nil
}

// SetWriteDeadline implements net.Conn, whose Write here never waits.
func (c *cipher) SetWriteDeadline(time.Time) error { return nil }

// read is read(2) for the plaintext. Unless it fills room or sets ended, nothing
// that could be decrypted is left behind.
func (c *cipher) read(fd uintptr, room []byte) (n int, ended bool, err error) {
	c.fd, c.decrypted = fd, false
	for n < len(room) && err == nil {
		var more int
		more, err = c.tls.Read(room[n:])
		n += more
		c.decrypted = n > 0
	}
	// Reading can leave answers to key updates, which a client must not pile up.
	ended = err != nil && !errors.Is(err, unix.EAGAIN) || len(c.sealed) > chunkSize
	if n > 0 || ended {
		err = nil
	}
	return n, ended, err
}

// sendSealed encrypts and sends b. A client can use only whole records, so only
// they count as sent.
func (s *socket) sendSealed(b []byte) {
	c := s.cipher
	for piece := range slices.Chunk(b, recordsPerWrite*recordSize) {
		var ends [recordsPerWrite]int
		c.sealed = append(borrowChunk(), c.sealed...)
		for at := 0; at < len(piece); at += recordSize {
			if _, err := c.tls.Write(piece[at:min(at+recordSize, len(piece))]); err != nil {
				s.broken = true
			}
			ends[at/recordSize] = len(c.sealed)
		}
		records := c.sealed
		c.sealed = nil
		n := s.transmit(records)
		giveBack(records)
		if s.broken {
			for at := 0; at < len(piece) && n > 0 && ends[at/recordSize] <= n; at += recordSize {
				s.sent += int64(min(recordSize, len(piece)-at))
			}
			return
		}
		s.sent += int64(len(piece))
	}
}

// sayGoodbye sends TLS's closing message, if the socket has room for it.
func (s *socket) sayGoodbye() {
	if !s.broken && s.cipher.tls.CloseWrite() == nil {
		s.unsent = s.cipher.sealed
		_ = s.raw.Write(s.onWrite) // the connection ends either way
	}
}
