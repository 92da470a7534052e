package history

import (
	"errors"
	"strings"
	"time"

	"quolist/test/client"
)

// backOff follows a failure, so that clients of a dead process do not spin.
const backOff = 50 * time.Millisecond

// Client is one connection at a time to one process. It never resends: after
// losing its connection it dials again for the next request.
type Client struct {
	history   *History
	via, addr string

	conn *client.Conn
	id   int
	last *Op
}

// Client returns a client of the process with the given name and address.
func (h *History) Client(via, addr string) *Client { return &Client{history: h, via: via, addr: addr} }

// Connected reports whether the next request will use the last one's connection.
func (c *Client) Connected() bool { return c.conn != nil }

// Close ends the connection.
func (c *Client) Close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// Do sends one request and waits for its outcome.
func (c *Client) Do(r Request) *Op { return c.Pipeline(r)[0] }

// Pipeline sends requests in one write and waits for all their outcomes.
func (c *Client) Pipeline(requests ...Request) []*Op {
	h := c.history
	call, lost := h.Now(), Unanswered
	var commands [][]string
	for _, r := range requests {
		commands = append(commands, r.wire()...)
	}
	err := c.dial()
	if err != nil {
		lost = Refused
	} else {
		err = c.conn.Send(commands...)
	}

	since := call
	if c.last != nil {
		since = c.last.Return
	}
	ops, failed := make([]*Op, len(requests)), false
	for i, r := range requests {
		op := &Op{Request: r, Client: c.id, Via: c.via, Call: call, Pipelined: len(requests) > 1, since: since}
		if err == nil {
			err = c.receive(op)
		}
		if err != nil {
			op.Outcome, op.Err = lost, err
		}
		op.Return = h.Now()
		if c.last != nil {
			c.last.next = op
		}
		ops[i], c.last, failed = op, op, failed || op.Outcome != Done
	}

	h.mu.Lock()
	h.ops = append(h.ops, ops...)
	h.mu.Unlock()
	if err != nil {
		c.Close()
	}
	if failed {
		time.Sleep(backOff)
	}
	return ops
}

func (c *Client) dial() (err error) {
	if c.conn == nil {
		c.history.mu.Lock()
		c.history.clients++
		c.id, c.last = c.history.clients, nil
		c.history.mu.Unlock()
		c.conn, err = client.Dial(c.addr)
	}
	return err
}

// receive reads a request's replies. Of a transaction's, only EXEC's counts.
func (c *Client) receive(op *Op) (err error) {
	for range op.wire() {
		if op.Reply, err = c.conn.Receive(); err != nil {
			return err
		}
	}
	switch code, _, _ := strings.Cut(op.Reply.Text, " "); {
	case !op.Reply.IsError():
	case code == "CLUSTERDOWN":
		op.Outcome, op.Err = Refused, errors.New(op.Reply.Text)
	case code == "UNCERTAIN":
		op.Outcome, op.Err = Uncertain, errors.New(op.Reply.Text)
	}
	return nil
}
