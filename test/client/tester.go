package client

import (
	"fmt"
	"strings"
	"time"

	"quolist/test/proc"
)

// Tester is a connection that fails the test instead of returning errors, so it
// belongs to the test's own goroutine; other goroutines use Conn. Its commands
// are format strings that are split at spaces after formatting.
type Tester struct {
	Conn *Conn
	t    proc.T
}

// Connect dials addr and closes the connection when the test ends.
func Connect(t proc.T, addr string) *Tester {
	t.Helper()
	conn, err := Dial(addr)
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	t.Cleanup(func() { conn.Close() })
	return &Tester{Conn: conn, t: t}
}

// Line formats a command and splits it at spaces.
func Line(format string, args ...any) []string {
	return strings.Fields(fmt.Sprintf(format, args...))
}

// Send writes a command without waiting for its reply.
func (c *Tester) Send(format string, args ...any) *Tester {
	c.t.Helper()
	command := Line(format, args...)
	if err := c.Conn.Send(command); err != nil {
		c.t.Fatalf("send %q: %v", command, err)
	}
	return c
}

// Receive returns the next reply.
func (c *Tester) Receive() Reply {
	c.t.Helper()
	r, err := c.Conn.Receive()
	if err != nil {
		c.t.Fatalf("no reply: %v", err)
	}
	return r
}

// Want fails the test unless the next reply, as Reply.String renders it, is the
// formatted text.
func (c *Tester) Want(format string, args ...any) {
	c.t.Helper()
	if got, want := c.Receive().String(), fmt.Sprintf(format, args...); got != want {
		c.t.Fatalf("got  %s\nwant %s", got, want)
	}
}

// WantQuiet fails the test if a reply arrives or the connection ends within d.
func (c *Tester) WantQuiet(d time.Duration) {
	c.t.Helper()
	if quiet, err := c.Conn.Quiet(d); err != nil {
		c.t.Fatalf("connection ended: %v", err)
	} else if !quiet {
		c.t.Fatalf("got %s, want no reply", c.Receive())
	}
}

// Do runs a command that must not be answered with an error.
func (c *Tester) Do(format string, args ...any) Reply {
	c.t.Helper()
	return c.Pipeline(Line(format, args...))[0]
}

// Pipeline sends commands together. None may be answered with an error.
func (c *Tester) Pipeline(commands ...[]string) []Reply {
	c.t.Helper()
	replies, err := c.Conn.Pipeline(commands...)
	for i, r := range replies {
		if r.IsError() {
			c.t.Fatalf("%.80q: %s", commands[i], r.Text)
		}
	}
	if err != nil {
		c.t.Fatalf("after %d of %d replies to %.80q: %v", len(replies), len(commands), commands[0], err)
	}
	return replies
}

// WaitBlocked returns once the server counts n blocked clients.
func (c *Tester) WaitBlocked(n int) {
	c.t.Helper()
	proc.Eventually(c.t, fmt.Sprintf("%d blocked clients", n), func() error {
		if info := c.Do("INFO clients").Text; !strings.Contains(info, fmt.Sprintf("blocked_clients:%d\r", n)) {
			return fmt.Errorf("INFO says %q", info)
		}
		return nil
	})
}
