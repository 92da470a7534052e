package router

import (
	"bytes"
	"context"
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
	login
	last       *command.Spec // the latest command admitted
	usesShards bool          // something was handed to dispatch
	round      *round        // nil between rounds
	tx         *transaction  // non-nil from MULTI to EXEC
	executing  bool          // EXEC is running Local commands
	rehearsing bool          // EXEC is finding out what settings they will choose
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
	c := &conn{router: r, id: id, created: time.Now()}
	if err := c.sock.init(nc); err != nil {
		return nil, err
	}
	c.shards = r.config.Dispatcher.NewClient(c)
	c.logOut()
	c.publish(c.created)
	return c, nil
}

func (c *conn) serve() {
	defer c.close()
	c.done = !c.handshake()
	for backlog := false; !c.done; {
		var got signals
		if backlog {
			got = c.sock.take(mailed | stopped)
		} else {
			got = c.sock.await(mailed|stopped, time.Time{})
		}
		if got&stopped != 0 || !c.stillLoggedIn() {
			return
		}
		c.round, c.narrowed = borrowRound(), false
		if got&mailed != 0 {
			c.writeMail()
		}
		backlog = c.admitArrived()
		parsed := c.sock.in.received()
		c.settle()
		c.round.giveBack()
		c.round = nil
		// The watcher may have looked before this round's user was published.
		c.stillLoggedIn()

		backlog = backlog || c.sock.in.received() > parsed
		c.done = c.done || c.sock.eof && !backlog
	}
}

func (c *conn) handshake() bool {
	r := c.router
	if r.config.TLS == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(r.life, r.loginTime)
	defer cancel()
	return c.sock.secure(ctx, r.config.TLS)
}

func (c *conn) close() {
	c.stopDeadline()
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
		if admitted >= roundCommands || int(in.consumed-first)+len(c.round.out.Buf) >= roundBytes ||
			c.user == nil && admitted >= strangerCommands {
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
	if !c.stillLoggedIn() {
		return
	}
	if !c.last.Matches(args) {
		found, err := command.Lookup(args)
		if err != nil {
			c.reject(args, err.Error())
			return
		}
		c.last = found
	}
	spec := c.last
	h := c.router.handlers[spec.ID]
	switch failure := c.forbidden(spec, args); {
	case failure != "":
		c.counters(spec).rejected.Add(1)
		c.reject(args, failure)
	case c.subscribedMode() && h.mode&whileSubscribed == 0:
		c.reject(args, "ERR Can't execute '"+spec.Name+
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	case c.tx != nil && h.mode&unqueued == 0:
		c.enqueue(spec, args)
	case h.run != nil:
		c.runLocal(spec, h, args)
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

// runLocal reads the clock only for commands that wait their turn. The others
// count as taking no time.
func (c *conn) runLocal(spec *command.Spec, h handler, args [][]byte) {
	if h.mode&inTurn != 0 {
		args = cloneAll(args)
		if !c.awaitTurn() {
			return
		}
	}
	r := c.round
	mark, resets := len(r.out.Buf), r.resets
	h.run(c, args)
	if spec == execSpec && r.waiting() && r.resets == resets && len(r.out.Buf) == mark {
		return // its reply comes from dispatch, and is counted then
	}
	if r.resets != resets {
		mark = 0
	}
	var took time.Duration
	if h.mode&inTurn != 0 {
		if took = r.lap(time.Now()); c.router.slow.wants(took) && !spec.Is(command.NoAuth) {
			c.logSlow(spec, firstKey(spec, args), len(args), took)
		}
	}
	c.count(spec, r.out.Buf[mark:], took)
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
	if c.shards.Blocked() {
		defer c.round.exclude(time.Now())
	}
	for {
		if !c.stillLoggedIn() || c.narrowed {
			return true
		}
		got := c.sock.await(woken|mailed|stopped, deadline)
		if got&mailed != 0 && c.stillLoggedIn() {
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
