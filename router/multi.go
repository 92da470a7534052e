package router

import (
	"iter"
	"sync"

	"quolist/engine/command"
	"quolist/router/acl"
)

const (
	errExecAbort = "EXECABORT Transaction discarded because of previous errors."
	errQueueFull = "ERR transaction is too large"
)

var execSpec = command.Named("exec")

// transaction holds copies of the commands between MULTI and EXEC.
type transaction struct {
	commands []queued
	lengths  []int // of every argument, in order
	data     []byte
	args     [][]byte  // scratch space for all
	local    int       // how many of commands are Local
	failure  string    // if set, EXEC's reply
	user     *acl.User // as it was at MULTI
}

type queued struct {
	spec *command.Spec
	args int
}

var transactions = sync.Pool{New: func() any { return new(transaction) }}

func (t *transaction) giveBack() {
	if cap(t.data) <= roundBytes && cap(t.lengths) <= roundCommands {
		*t = transaction{commands: t.commands[:0], lengths: t.lengths[:0], data: t.data[:0], args: t.args}
		transactions.Put(t)
	}
}

// add copies a command in, unless that would exceed the limits.
func (t *transaction) add(spec *command.Spec, args [][]byte) bool {
	size := len(t.data)
	for _, arg := range args {
		size += len(arg)
	}
	if size > maxQueuedBytes || len(t.lengths)+len(args) > maxQueuedArguments {
		return false
	}
	t.commands = append(t.commands, queued{spec, len(args)})
	for _, arg := range args {
		t.lengths, t.data = append(t.lengths, len(arg)), append(t.data, arg...)
	}
	if spec.Is(command.Local) {
		t.local++
	}
	return true
}

// all yields the commands in order. Each list of arguments overwrites the last.
func (t *transaction) all() iter.Seq2[*command.Spec, [][]byte] {
	return func(yield func(*command.Spec, [][]byte) bool) {
		lengths, data := t.lengths, t.data
		for _, q := range t.commands {
			t.args = t.args[:0]
			for _, n := range lengths[:q.args] {
				t.args, data = append(t.args, data[:n:n]), data[n:]
			}
			lengths = lengths[q.args:]
			if !yield(q.spec, t.args) {
				return
			}
		}
	}
}

func (c *conn) multi([][]byte) {
	if c.tx != nil {
		c.reply().Error("ERR MULTI calls can not be nested")
		return
	}
	c.tx, _ = transactions.Get().(*transaction)
	c.tx.user = c.user
	if c.refused() {
		c.tx.failure = c.refusal.Error()
	}
	c.reply().OK()
}

func (c *conn) enqueue(spec *command.Spec, args [][]byte) {
	switch {
	case spec.Is(command.NoMulti):
		c.reject(args, "ERR Command not allowed inside a transaction")
	case c.tx.failure == "" && !c.tx.add(spec, args):
		c.reject(args, errQueueFull)
	default:
		c.reply().Simple("QUEUED")
	}
}

func (c *conn) discard([][]byte) {
	if c.tx == nil {
		c.reply().Error("ERR DISCARD without MULTI")
		return
	}
	c.dropTransaction()
	c.reply().OK()
}

// dropTransaction forgets the queued commands and the watched keys.
func (c *conn) dropTransaction() {
	if c.tx != nil {
		c.tx.giveBack()
		c.tx = nil
	}
	c.dropWatch()
}

func (c *conn) exec([][]byte) {
	t := c.tx
	if t == nil {
		c.reply().Error("ERR EXEC without MULTI")
		return
	}
	c.tx = nil
	defer t.giveBack()
	if t.local > 0 && !c.awaitTurn() {
		return
	}
	if t.failure == "" && c.refused() {
		t.failure = c.refusal.Error()
	}
	if t.failure == "" {
		t.failure = c.recheck(t)
	}
	switch {
	case t.failure != "":
		c.dropWatch()
		c.reply().Error(t.failure)
	case t.local > 0 || len(t.commands) == 0 && c.watched == 0:
		c.execMixed(t)
	default:
		c.watched = 0
		c.expect(execSpec, nil, len(t.commands))
		c.shards.Begin(len(t.commands), c.resp3)
		for spec, args := range t.all() {
			c.forward(spec, args)
		}
	}
}

// began reports whether dispatch's reply to Begin says that the block ran.
func began(reply []byte) bool { return string(reply) == "+OK\r\n" }

// execMixed runs a transaction that has Local commands. They must take effect
// only if the rest does, so they run afterwards, each at its place in the reply.
func (c *conn) execMixed(t *transaction) {
	var replies [][]byte
	if t.local < len(t.commands) || c.watched > 0 {
		if replies = c.runDataCommands(t); replies == nil {
			c.done = true
			return
		}
		if !began(replies[0]) {
			c.reply().Raw(replies[0])
			return
		}
	}
	c.executing = true
	c.reply().Array(len(t.commands))
	for spec, args := range t.all() {
		if h := c.router.handlers[spec.ID]; h.run != nil {
			h.run(c, args)
			c.count(spec, nil, 0)
		} else {
			replies = replies[1:]
			c.count(spec, replies[0], 0)
			c.reply().Raw(replies[0])
		}
		c.spill()
	}
	c.executing = false
}

// runDataCommands runs the part of t that is not Local. It returns the reply to
// Begin and then one for each command, or nil if the client is gone.
func (c *conn) runDataCommands(t *transaction) (replies [][]byte) {
	c.watched, c.usesShards = 0, true
	c.shards.Begin(len(t.commands)-t.local, c.resp3)

	// SELECT and HELLO are rehearsed, since they shape the commands after them.
	before, mark := c.settings, len(c.round.out.Buf)
	c.rehearsing = true
	for spec, args := range t.all() {
		switch h := c.router.handlers[spec.ID]; {
		case h.run == nil:
			c.shards.Add(spec, args, c.db, c.resp3)
		case h.mode&shapesCommands != 0:
			h.run(c, args)
			c.round.out.Buf = c.round.out.Buf[:mark]
		}
	}
	c.settings, c.rehearsing = before, false

	for c.shards.Pending() > 0 {
		some, gone := c.shards.Next()
		replies = append(replies, cloneAll(some)...)
		if err := c.shards.Refused(); err != nil {
			c.refuse(err)
		}
		c.shards.Written(len(some)) // what a transaction pops is never put back
		if gone {
			return nil
		}
	}
	return replies
}

func (c *conn) watch(args [][]byte) {
	switch keys := args[1:]; {
	case c.tx != nil:
		c.reply().Error("ERR WATCH inside MULTI is not allowed")
	case c.refused():
		c.reply().Error(c.refusal.Error())
	default:
		c.usesShards = true
		c.watched += len(keys)
		if err := c.shards.Watch(c.db, keys); err != nil {
			// A transaction pipelined behind must not run unguarded.
			c.refuse(err)
			c.reply().Error(err.Error())
			return
		}
		c.reply().OK()
	}
}

func (c *conn) unwatch([][]byte) {
	c.dropWatch()
	c.reply().OK()
}

func (c *conn) dropWatch() {
	if c.watched > 0 && c.awaitTurn() {
		c.watched = 0
		c.shards.Unwatch()
	}
}
