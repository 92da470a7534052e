package router

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"time"

	"quolist/engine/command"
	"quolist/router/dispatch"
	"quolist/router/request"
)

// conn is one client. Its fields belong to its goroutine, except where noted.
type conn struct {
	router  *Router
	id      int64
	created time.Time
	sock    socket
	parser  request.Parser
	shards  *dispatch.Client

	settings
	last       *command.Spec // the latest command admitted
	usesShards bool          // something was handed to dispatch
	round      *round        // nil between rounds
	tx         *transaction  // non-nil from MULTI to EXEC
	executing  bool          // EXEC is running Local commands
	watched    int           // keys named by WATCH
	pubsub     pubsub
	done       bool // admit nothing more; close after the replies

	// refusal answers the data commands that start before the stream offset
	// refuseBefore: they were sent without knowing that an earlier one failed.
	refusal      error
	refuseBefore int64
	offset       int64 // where the command being admitted starts

	mu        sync.Mutex
	published status // what other connections see; under mu
}

// settings is what a client has chosen for its connection.
type settings struct {
	db                        int
	resp3                     bool
	name, libName, libVersion string
}

func newConn(r *Router, id int64, nc net.Conn) (*conn, error) {
	c := &conn{router: r, id: id, created: time.Now(), parser: request.Parser{Limits: &requestLimits}}
	if err := c.sock.init(nc); err != nil {
		return nil, err
	}
	c.shards = r.config.Dispatcher.NewClient(c)
	c.publish()
	return c, nil
}

func (c *conn) serve() {
	defer c.close()
	for backlog := false; !c.done; {
		var got signals
		if backlog {
			got = c.sock.take(mailed | stopped)
		} else {
			got = c.sock.await(mailed|stopped, time.Time{})
		}
		if got&stopped != 0 {
			return
		}
		c.round = borrowRound()
		if got&mailed != 0 {
			c.writeMail()
		}
		backlog = c.admitArrived()
		parsed := c.sock.in.received()
		c.settle()
		c.round.giveBack()
		c.round = nil

		backlog = backlog || c.sock.in.received() > parsed
		c.done = c.done || c.sock.eof && !backlog
	}
}

func (c *conn) close() {
	c.shards.Close()
	c.router.forget(c)
	c.sock.close()
}

// admitArrived admits the commands that have arrived, and reports whether it
// left some for another round.
func (c *conn) admitArrived() (backlog bool) {
	in, admitted := &c.sock.in, 0
	defer func() { c.router.commands.Add(int64(admitted)) }()
	for first := in.consumed; !c.done; {
		if admitted >= roundCommands || int(in.consumed-first)+len(c.round.out.Buf) >= roundBytes {
			return true
		}
		unread := in.unread()
		args, size, err := c.parser.Next(unread)
		switch {
		case err != nil:
			c.reply().Error(err.Error())
			c.done = true
		case size == 0:
			if !c.sock.more || !c.sock.poll() {
				return false
			}
		case len(args) > 0 && unread[0] != '*' && isHTTP(args, in.consumed == 0):
			c.done = true
		default:
			c.offset = in.consumed
			in.consume(size)
			if len(args) > 0 {
				admitted++
				c.admit(args)
			}
		}
	}
	return false
}

// isHTTP recognizes a line of an HTTP request. A web page can make a browser
// send one to a private port, with commands for its method or in its body.
func isHTTP(words [][]byte, firstLine bool) bool {
	return command.Equal(words[0], "post") || command.Equal(words[0], "host:") ||
		firstLine && len(words) == 3 && bytes.HasPrefix(words[2], []byte("HTTP/"))
}

// admit decides the fate of one command: it is rejected, queued in a
// transaction, answered here or handed to dispatch. args alias the input, and
// are invalid once the socket has been read or written.
func (c *conn) admit(args [][]byte) {
	spec, err := command.Lookup(args)
	if err != nil {
		c.reject(args, err.Error())
		return
	}
	c.last = spec
	h := c.router.handlers[spec.ID]
	switch {
	case c.subscribedMode() && h.mode&whileSubscribed == 0:
		c.reject(args, "ERR Can't execute '"+spec.Name+
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	case c.tx != nil && h.mode&unqueued == 0:
		c.enqueue(spec, args)
	case h.run != nil:
		c.runLocal(h, args)
	case c.refused():
		c.reply().Error(c.refusal.Error())
	default:
		c.forward(spec, args)
	}
}

// reject answers a command that cannot even be tried, which dooms a transaction.
func (c *conn) reject(args [][]byte, text string) {
	switch {
	case command.Equal(args[0], "exec"):
		c.dropTransaction()
		text = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(text, "ERR ")
	case c.tx != nil:
		c.tx.failure = errExecAbort
	}
	c.reply().Error(text)
}

func (c *conn) runLocal(h handler, args [][]byte) {
	if h.mode&inTurn != 0 {
		args = cloneAll(args)
		if !c.awaitTurn() {
			return
		}
	}
	h.run(c, args)
}

// refuse makes err the answer to every data command that has already arrived.
// It must be called before the client can see the failure, or a retry would be
// refused as well.
func (c *conn) refuse(err error) {
	for more := true; more; {
		more = !c.sock.flooded() && c.sock.poll()
	}
	c.refusal, c.refuseBefore = err, c.sock.in.received()
}

func (c *conn) refused() bool { return c.offset < c.refuseBefore }

// Wait implements dispatch.Socket.
func (c *conn) Wait(deadline time.Time) (gone bool) {
	c.round.shrink()
	c.round.parked = true
	for {
		got := c.sock.await(woken|mailed|stopped, deadline)
		if got&mailed != 0 {
			c.writeMail()
			c.sock.flush()
		}
		switch {
		case got&stopped != 0 || c.sock.eof || c.sock.broken || c.sock.flooded():
			return true
		case got&woken != 0 || !deadline.IsZero() && !time.Now().Before(deadline):
			return false
		}
	}
}

// Wake implements dispatch.Socket.
func (c *conn) Wake() { c.sock.signal(woken) }

func cloneAll(args [][]byte) [][]byte {
	clones := make([][]byte, len(args))
	for i, arg := range args {
		clones[i] = bytes.Clone(arg)
	}
	return clones
}
