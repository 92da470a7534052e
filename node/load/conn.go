package load

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/tidwall/redcon"
)

// conn is one connection. Sending and receiving share no state, so each may
// have a goroutine of its own.
type conn struct {
	socket  net.Conn
	waitAOF bool

	out    []byte // the batch being built
	queued int    // commands in out

	in      *bufio.Reader
	value   []byte // the last string received
	refusal error  // the batch's first error reply
}

// replyError is an answer, as opposed to a failure to get one.
type replyError string

func (e replyError) Error() string { return string(e) }

// add appends a command to the batch.
func (c *conn) add(args ...string) {
	c.out = redcon.AppendArray(c.out, len(args))
	for _, arg := range args {
		c.out = redcon.AppendBulkString(c.out, arg)
	}
	c.queued++
}

// addMany starts a batch with n copies of a command.
func (c *conn) addMany(n int, args ...string) {
	c.add(args...)
	command := c.out
	for range n - 1 {
		c.out = append(c.out, command...)
	}
	c.queued = n
}

// send writes the batch and returns how many commands it had.
func (c *conn) send() (int, error) {
	n := c.queued
	if c.waitAOF {
		c.add("WAITAOF", "1", "1", "0")
	}
	_, err := c.socket.Write(c.out)
	c.out, c.queued = c.out[:0], 0
	return n, err
}

// receive reads the replies to a batch of n commands and counts those that are
// not null. An error reply, at any depth, is an error, but only once the rest has
// been read: until then the server may still be running the batch.
func (c *conn) receive(n int) (answered int, err error) {
	for range n {
		null, err := c.skip()
		if err != nil {
			return answered, err
		}
		if !null {
			answered++
		}
	}
	if c.waitAOF {
		_, err = c.skip()
	}
	refusal := c.refusal
	c.refusal = nil
	return answered, cmp.Or(refusal, err)
}

// exchange sends the batch and receives its replies.
func (c *conn) exchange() (answered int, err error) {
	n, err := c.send()
	if err != nil {
		return 0, err
	}
	return c.receive(n)
}

// skip reads one RESP2 reply without building it.
func (c *conn) skip() (null bool, err error) {
	line, err := c.in.ReadSlice('\n')
	if err != nil {
		return false, fmt.Errorf("no reply from %v: %w", c.socket.RemoteAddr(), err)
	}
	kind, text := line[0], bytes.TrimSuffix(line[1:], []byte("\r\n"))
	switch kind {
	case '+', ':':
		return false, nil
	case '-':
		if c.refusal == nil {
			c.refusal = replyError(text)
		}
		return true, nil
	}
	n, err := strconv.Atoi(string(text))
	switch {
	case err != nil || kind != '$' && kind != '*':
		return false, fmt.Errorf("unexpected reply %q", line)
	case n < 0:
		return true, nil
	case kind == '$':
		return false, c.readValue(n)
	}
	for range n {
		if _, err := c.skip(); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *conn) readValue(n int) error {
	data, err := c.in.Peek(n + 2)
	if err != nil {
		return err
	}
	c.value = append(c.value[:0], data[:n]...)
	_, err = c.in.Discard(n + 2)
	return err
}
