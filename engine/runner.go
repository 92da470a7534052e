package engine

import (
	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// keepReplies is the largest reply buffer that a runner keeps for reuse.
const keepReplies = 1 << 20

// runner executes ops one after another and gathers their replies and pops. Its
// buffers are reused from run to run.
type runner struct {
	shard     *Shard
	ctx       exec.Context
	session   *session // whose ops these are; nil if it has ended
	live      bool     // on the real keyspace and through the log
	mayExpire bool     // some key was past its time when the run began

	op      wire.Op
	spec    *command.Spec
	keys    []int    // positions of op's keys, once admit has looked
	receipt *receipt // the pops so far; nil if none
	earlier uint32   // the replies before op's own that share its elements, one each
	free    wire.Key // was found owned and not held earlier in this run
}

// start readies r for a run on the shard's keyspace.
func (r *runner) start(sess *session, now int64) {
	r.startOn(r.shard.keys, now)
	r.session, r.live, r.ctx.Observer, r.ctx.Meter = sess, true, r, r
}

// startOn readies r for ops that leave no trace outside keys.
func (r *runner) startOn(keys *keyspace.Keyspace, now int64) {
	if cap(r.ctx.Out.Buf) > keepReplies {
		r.ctx.Out.Buf = nil
	}
	r.ctx.Clock, r.free = r.shard.Clock(), wire.Key{}
	r.ctx.Keys, r.ctx.Now, r.ctx.Owned, r.ctx.Out.Buf = keys, now, &r.shard.owned, r.ctx.Out.Buf[:0]
}

// next makes the first of ops current. Ops that this build cannot parse are
// never proposed, so an error means a peer's bug and ends the run.
func (r *runner) next(ops []byte) (rest []byte, ok bool) {
	var err error
	r.spec, rest, err = r.op.Parse(ops)
	return rest, err == nil
}

// perform runs the current op and records its reply, unless it would block.
func (r *runner) perform(seed uint64, mayBlock bool) exec.Outcome {
	c := &r.ctx
	c.DB, c.Seed, c.MayBlock, c.Retry = int(r.op.DB), seed, mayBlock, nil
	start := r.openReply()
	outcome := exec.Done
	journalled := r.live && len(r.shard.exports) > 0
	if journalled {
		r.shard.performing = true
	}
	if !r.spec.Is(command.System|command.Internal) || !r.performOwn() {
		outcome = exec.Run(c, r.spec, r.op.Args)
	}
	if journalled {
		r.shard.performing = false
		r.shard.journalOp(r, c.Out.Buf[start:])
	}
	if outcome == exec.WouldBlock {
		c.Out.Buf = wire.DropReply(c.Out.Buf, start)
	} else {
		r.closeReply(start)
	}
	return outcome
}

func (r *runner) openReply() (start int) {
	r.ctx.Out.RESP3 = r.op.Is(wire.RESP3)
	r.ctx.Out.Buf, start = wire.OpenReply(r.ctx.Out.Buf, r.op.Index)
	return start
}

func (r *runner) closeReply(start int) {
	if r.op.Is(wire.Silent) {
		r.ctx.Out.Buf = wire.DropReply(r.ctx.Out.Buf, start)
	} else {
		wire.CloseReply(r.ctx.Out.Buf, start)
	}
}

// refuse answers the current op with an error.
func (r *runner) refuse(text string) {
	start := r.openReply()
	r.ctx.Out.Error(text)
	r.closeReply(start)
}

// finish reports the run as Done. Its pops are owed until the router confirms
// them, and go straight back if the router's session has ended.
func (r *runner) finish(id uint64) {
	s, receipt := r.shard, r.receipt
	r.receipt = nil
	if r.session == nil {
		s.owed.settle(receipt, 0)
		return
	}
	if receipt != nil {
		r.session.receipts[id] = receipt
	}
	s.emit(r.session, wire.Event{Kind: wire.Done, ID: id, Flag: receipt != nil, Data: r.ctx.Out.Buf})
}

// Changed implements exec.Observer.
func (r *runner) Changed(db int, key []byte) { r.shard.changed(db, key) }

// Cleared implements exec.Observer.
func (r *runner) Cleared(db int, key []byte) { r.shard.owed.cancel(db, key) }

// Flushing implements exec.Observer.
func (r *runner) Flushing(db int) {
	s := r.shard
	s.noteFlush(db)
	for key := range s.owed.keys.in(db) {
		s.owed.cancel(db, key.Name)
	}
	for key := range s.watches.in(db) {
		if s.exists(db, key.Name) {
			s.watches.remove(db, key.Name)
		}
	}
	for _, l := range s.waiting.lines.in(db) {
		s.waiting.markReady(l)
	}
}

// Popped implements exec.Observer.
func (r *runner) Popped(db int, key []byte, from exec.End, elements [][]byte) {
	if !r.op.Is(wire.Atomic) {
		r.receipt = r.shard.owed.record(r.receipt, pop{index: r.op.Index, earlier: r.earlier, from: from}, db, key, elements)
	}
}
