package router

import (
	"slices"
	"sync"
	"time"

	"quolist/engine/command"
	"quolist/engine/resp"
)

// longestHold keeps one shard's stall from adding to the next one's before a client
// hears anything. The longest stall and this are less than clients' 3 s timeouts.
const longestHold = 250 * time.Millisecond

// round keeps the replies that the router wrote itself in order with those that
// dispatch has yet to return, so that neither kind interrupts a pipeline.
type round struct {
	out     resp.Writer   // the router's own replies
	written int           // bytes of out already passed to the socket
	turns   []turn        // one for each reply expected from dispatch
	next    int           // turns already answered
	parked  bool          // the current call of Next has waited
	header  [24]byte      // space for the array header of EXEC's reply
	resets  int           // counts the times that out was emptied
	keys    []byte        // each turn's first key, for the slow log
	held    time.Duration // how long the round has run since it last sent replies
	since   time.Time     // when the commands now running began, moved on by the time that they were parked
}

// turn is the place of one reply from dispatch.
type turn struct {
	spec  *command.Spec
	db    int
	after int   // the bytes of round.out that precede it
	block int   // for EXEC, the number of commands in the transaction
	end   int64 // once written, the offset in the outgoing stream at which it ends

	args, keyFrom, keyTo int32 // for the slow log; the key is in round.keys
}

var rounds = sync.Pool{New: func() any { return new(round) }}

func borrowRound() *round {
	r, _ := rounds.Get().(*round)
	r.since = time.Now()
	return r
}

func (r *round) giveBack() {
	if cap(r.out.Buf) <= roundBytes && cap(r.turns) <= 2*roundCommands {
		r.reset()
		rounds.Put(r)
	}
}

func (r *round) reset() {
	r.out.Buf, r.written, r.turns, r.next = r.out.Buf[:0], 0, r.turns[:0], 0
	r.keys, r.held = r.keys[:0], 0
	r.resets++
}

// lap returns how long the commands that have just finished took.
func (r *round) lap(now time.Time) time.Duration {
	took := now.Sub(r.since)
	r.since = now
	return took
}

// exclude takes the time from start until now out of the current lap.
func (r *round) exclude(start time.Time) { r.since = r.since.Add(time.Since(start)) }

func (r *round) waiting() bool { return r.next < len(r.turns) }

// moreSoon reports whether another reply is due from a command that cannot park.
// Those that are ready then wait for it. A short pipeline is thus answered in one
// piece, as by Redis, which matters when the router dies: some clients resend a
// pipeline only if they have seen none of its replies.
func (r *round) moreSoon() bool { return r.waiting() && !r.turns[r.next].spec.Is(command.Blocking) }

// shrink drops what is spent or spare, before a wait that may be long.
func (r *round) shrink() {
	if left := r.out.Buf[r.written:]; cap(r.out.Buf) > 2*len(left)+keptBytes {
		for i := range r.turns {
			r.turns[i].after -= r.written
		}
		r.out.Buf, r.written = append([]byte(nil), left...), 0
	}
	if left := r.turns[r.next:]; cap(r.turns) > 2*len(left)+keptTurns {
		r.turns, r.next = slices.Concat(left), 0
	}
	if r.waiting() {
		from := r.turns[r.next].keyFrom
		if left := r.keys[from:]; cap(r.keys) > 2*len(left)+keptBytes {
			for i := range r.turns {
				r.turns[i].keyFrom -= from
				r.turns[i].keyTo -= from
			}
			r.keys = append([]byte(nil), left...)
		}
	}
}

// reply returns the writer for the router's own answer to the current command.
func (c *conn) reply() *resp.Writer {
	c.round.out.RESP3 = c.resp3
	return &c.round.out
}

// forward hands a command to dispatch.
func (c *conn) forward(spec *command.Spec, args [][]byte) {
	c.expect(spec, args, 0)
	c.shards.Add(spec, args, c.db, c.resp3)
}

func (c *conn) expect(spec *command.Spec, args [][]byte, block int) {
	r := c.round
	t := turn{spec: spec, db: c.db, after: len(r.out.Buf), block: block, args: int32(len(args)), keyFrom: int32(len(r.keys))}
	r.keys = append(r.keys, firstKey(spec, args)...)
	t.keyTo = int32(len(r.keys))
	r.turns = append(r.turns, t)
	c.usesShards = true
}

// settle finishes every admitted command and writes all the replies. It reports
// false, and ends the connection, if the client left first. It invalidates the
// parser's arguments.
func (c *conn) settle() bool {
	r := c.round
	c.parser.Release()
	c.sock.in.shrink()
	c.publish(r.since)
	if !r.moreSoon() {
		c.flush()
	}
	ok := !r.waiting() || c.awaitCluster()
	for ok && r.waiting() {
		r.parked = false
		replies, gone := c.shards.Next()
		ok = c.deliver(replies, gone) && !c.sock.killed.Load()
	}
	c.done = c.done || !ok
	r.reset()
	return ok
}

// awaitTurn finishes the commands that dispatch holds, if any. It reports false
// if the client left first.
func (c *conn) awaitTurn() bool { return !c.round.waiting() || c.settle() }

// deliver writes the result of one Next and tells dispatch how much of it got out.
func (c *conn) deliver(replies [][]byte, gone bool) (ok bool) {
	owes := !gone && c.shards.Owes()
	closed := owes && c.sock.peerClosed()
	// A waiter that closes is gone, as in Redis. Any other client may have
	// closed only its sending half and still be listening.
	if gone || closed && c.round.parked {
		c.shards.Written(0)
		return false
	}
	if err := c.shards.Refused(); err != nil {
		c.refuse(err)
	}

	r := c.round
	first := r.next
	took := r.lap(time.Now())
	c.countBatch(r.turns[first:], replies, took)
	for _, reply := range replies {
		c.writeReply(reply)
	}
	c.publish(r.since)
	if r.held += took; owes || !r.moreSoon() || r.held >= longestHold {
		c.flush()
		r.held = 0
	}

	written := len(replies)
	for written > 0 && r.turns[first+written-1].end > c.sock.sent {
		written--
	}
	if closed && !c.sock.acknowledged() {
		written = 0
	}
	c.shards.Written(written)
	// After a put-back the client must not see later replies as if it had that one.
	return !owes || written == len(replies)
}

// writeReply writes the next reply from dispatch, after the router's own that precede it.
func (c *conn) writeReply(reply []byte) {
	r := c.round
	t := &r.turns[r.next]
	r.next++
	c.writeOwn(t.after)
	if t.spec == execSpec && began(reply) {
		w := resp.Writer{Buf: r.header[:0]}
		w.Array(t.block)
		reply = w.Buf
	}
	c.sock.write(reply)
	t.end = c.sock.queued
}

func (c *conn) writeOwn(end int) {
	r := c.round
	c.sock.write(r.out.Buf[r.written:end])
	r.written = end
}

// flush sends everything that precedes the next reply from dispatch.
func (c *conn) flush() {
	if r := c.round; r.waiting() {
		c.writeOwn(r.turns[r.next].after)
	} else {
		c.writeOwn(len(r.out.Buf))
	}
	c.sock.flush()
}

// spill sends a long reply of the router's own in pieces, so that a short
// command cannot make it hold a lot. It is for handlers that run in turn.
func (c *conn) spill() {
	if len(c.round.out.Buf) >= roundBytes {
		c.settle()
	}
}
