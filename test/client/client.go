// Package client is a bare RESP connection for tests.
//
// It never retries, reconnects or converts a reply, so a test sees exactly what
// the server did. It shares no code with the server.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"quolist/test/proc"
)

// Conn is one connection. One goroutine may send while another receives.
type Conn struct {
	// Timeout bounds each send and each wait for a reply.
	Timeout time.Duration

	socket net.Conn
	in     *bufio.Reader
}

// Dial connects to addr.
func Dial(addr string) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", addr, proc.Patience)
	if err != nil {
		return nil, err
	}
	return &Conn{Timeout: proc.Patience, socket: socket, in: bufio.NewReader(socket)}, nil
}

// Once runs one command on a connection of its own. An error reply is an error.
func Once(addr string, timeout time.Duration, args ...string) (Reply, error) {
	c, err := Dial(addr)
	if err != nil {
		return Reply{}, err
	}
	defer c.Close()
	c.Timeout = timeout
	r, err := c.Do(args...)
	if err == nil && r.IsError() {
		err = fmt.Errorf("%s: %s", strings.Join(args, " "), r.Text)
	}
	return r, err
}

// Info returns the fields of one section of a server's INFO.
func Info(addr, section string) (map[string]string, error) {
	r, err := Once(addr, proc.Patience, "INFO", section)
	fields := map[string]string{}
	for line := range strings.Lines(r.Text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, err
}

// Append appends the encoding of one command to buf.
func Append(buf []byte, args ...string) []byte {
	buf = strconv.AppendInt(append(buf, '*'), int64(len(args)), 10)
	for _, arg := range args {
		buf = strconv.AppendInt(append(buf, "\r\n$"...), int64(len(arg)), 10)
		buf = append(append(buf, "\r\n"...), arg...)
	}
	return append(buf, "\r\n"...)
}

// Close closes the connection, which also ends a Receive in progress.
func (c *Conn) Close() error { return c.socket.Close() }

// SendRaw writes bytes that need not be valid RESP.
func (c *Conn) SendRaw(data []byte) error {
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(data)
	return err
}

// Send writes the commands in one piece and does not wait for replies.
func (c *Conn) Send(commands ...[]string) error {
	var buf []byte
	for _, args := range commands {
		buf = Append(buf, args...)
	}
	return c.SendRaw(buf)
}

// Receive reads one reply. An error reply is a Reply, not an error.
func (c *Conn) Receive() (Reply, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return Reply{}, err
	}
	return readReply(c.in)
}

// Quiet waits for d and reports whether nothing arrived, consuming nothing.
func (c *Conn) Quiet(d time.Duration) (bool, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(d)); err != nil {
		return false, err
	}
	_, err := c.in.Peek(1)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return true, nil
	}
	return false, err
}

// Do sends one command and reads its reply.
func (c *Conn) Do(args ...string) (Reply, error) {
	if err := c.Send(args); err != nil {
		return Reply{}, err
	}
	return c.Receive()
}

// Pipeline sends the commands together and reads a reply to each. On an error
// it returns the replies that had arrived.
func (c *Conn) Pipeline(commands ...[]string) ([]Reply, error) {
	// A server may stop reading until its replies are read.
	sent := make(chan error, 1)
	go func() { sent <- c.Send(commands...) }()
	replies := make([]Reply, 0, len(commands))
	for range commands {
		r, err := c.Receive()
		if err != nil {
			return replies, err
		}
		replies = append(replies, r)
	}
	return replies, <-sent
}
