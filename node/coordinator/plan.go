package coordinator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"quolist/engine"
	"quolist/engine/bulk"
	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
)

// planTime bounds how long an epoch goes on starting transactions, and so how
// long a crowd of slow ones keeps its keys from everyone else.
const planTime = 100 * time.Millisecond

// plan turns the epoch's transactions into plans and verdicts. One that cannot
// be planned whole leaves no trace, and is postponed to the next epoch.
func (e *epoch) plan() {
	e.startPlanning()
	txns := slices.DeleteFunc(slices.Clone(e.txns), func(t *txn) bool {
		silent := slices.ContainsFunc(t.shards, func(shard slot.Shard) bool { return !e.parts[shard].held })
		if silent {
			e.postponed = append(e.postponed, t)
		}
		return silent
	})
	// Ticket 0, a move that has not waited yet, wraps around to come last.
	slices.SortStableFunc(txns, func(a, b *txn) int {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.Ticket-1, b.Ticket-1))
	})
	moves := 0
	for moves < len(txns) && txns[moves].class == loneMove {
		moves++
	}
	e.planMoves(txns[:moves])
	started := time.Now()
	for _, t := range txns[moves:] {
		if t.class == computed && time.Since(started) > planTime {
			e.postponed = append(e.postponed, t)
		} else if event, err := e.planTxn(t); err != nil {
			e.abandon(t)
		} else {
			event.Parts = e.cut(t, func(p *part) bool { return len(p.Ops) > p.planned() })
			e.decide(t, event)
		}
	}
}

// abandon takes back the ops planned since the last cut.
func (e *epoch) abandon(txns ...*txn) {
	for _, p := range e.ordered {
		p.asked = false
		p.truncate(p.planned())
	}
	e.postponed = append(e.postponed, txns...)
}

// cut ends t's ops on the shards that involved picks, and lists them. The
// router waits for each, so a reply follows an fsync on every shard written to.
func (e *epoch) cut(t *txn, involved func(*part) bool) (parts []byte) {
	for _, p := range e.ordered {
		if involved(p) {
			p.Cuts = append(p.Cuts, wire.Cut{Session: t.Session, ID: t.ID, End: uint64(len(p.Ops))})
			parts = binary.AppendUvarint(parts, uint64(p.shard))
		}
	}
	return parts
}

// endUnit closes a command or transaction. If it used results, they must still
// hold when the plan is applied, so no waiter may be served before it is done.
func (e *epoch) endUnit() {
	e.unit++
	for _, p := range e.ordered {
		if p.asked {
			p.asked, p.ServeFrom = false, uint64(len(p.Ops))
		}
	}
}

// mark notes where the plans end, for rewind.
func (e *epoch) mark(marks []int) []int {
	for _, p := range e.ordered {
		marks = append(marks, len(p.Ops))
	}
	return marks
}

// rewind takes back the ops planned since a mark.
func (e *epoch) rewind(marks []int) {
	for i, p := range e.ordered {
		p.truncate(marks[i])
	}
}

func (e *epoch) planMoves(txns []*txn) {
	e.endUnit()
	moves := make([]*span.Move, len(txns))
	cursors := make([]cursor, len(txns))
	for i, t := range txns {
		c := &cursors[i]
		c.rest = t.Ops
		c.next()
		moves[i] = &span.Move{Command: c.command(), Patient: c.mayBlock(), Ticket: t.Ticket}
	}
	if err := span.Moves(e, moves); err != nil {
		e.abandon(txns...)
		return
	}
	e.endUnit()
	for i, t := range txns {
		event := wire.Event{Kind: wire.Planned}
		if reply := moves[i].Reply; reply != nil {
			event.N, event.Data = 1, wire.AppendReply(nil, cursors[i].Index, reply)
			event.Parts = e.cut(t, func(p *part) bool { return len(p.Ops) > 0 && slices.Contains(t.shards, p.shard) })
		}
		e.decide(t, event)
	}
}

// planner plans one transaction.
type planner struct {
	*epoch
	txn *txn
	cursor
	out resp.Writer // the replies that are known without the shards
}

// planTxn plans a transaction's ops up to the first that would block.
func (e *epoch) planTxn(t *txn) (wire.Event, error) {
	p := planner{epoch: e, txn: t, cursor: cursor{rest: t.Ops}}
	event := wire.Event{Kind: wire.Planned}
	var marks []int
	for len(p.rest) > 0 && p.next() {
		replies, answered, err := 1, len(p.out.Buf), error(nil)
		if t.class != blind {
			marks = e.mark(marks[:0])
		}
		switch {
		case p.Is(wire.Begin):
			replies, err = p.planTransaction()
		case p.overLimit():
			p.answer(func() { p.out.Error(resp.ErrOOM) })
		case p.mayBlock():
			replies, err = p.planBlocking()
		default:
			err = p.planCommand()
		}
		if errors.Is(err, errWaitersFirst) && event.N > 0 { // the router sends the rest again
			e.rewind(marks)
			for _, part := range e.ordered {
				part.asked = false
			}
			p.out.Buf, replies, err = p.out.Buf[:answered], 0, nil
		}
		if err != nil {
			return event, err
		}
		e.endUnit()
		if event.N += uint64(replies); replies == 0 {
			break
		}
	}
	event.Data = p.out.Buf
	return event, nil
}

// answer records what write writes as the current op's reply.
func (p *planner) answer(write func()) {
	var start int
	p.out.RESP3 = p.Is(wire.RESP3)
	p.out.Buf, start = wire.OpenReply(p.out.Buf, p.Index)
	write()
	wire.CloseReply(p.out.Buf, start)
}

func (p *planner) overLimit() bool { return p.refusesGrowth(p.spec, p.Args, p.keys) }

// refusesGrowth reports whether a command would add data to a full shard.
func (e *epoch) refusesGrowth(spec *command.Spec, args [][]byte, keys []int) bool {
	if spec == nil || !spec.Is(command.Grows) || !slices.ContainsFunc(e.ordered, func(p *part) bool { return p.full }) {
		return false
	}
	return slices.ContainsFunc(keys, func(k int) bool { return e.parts[e.Owner(args[k])].full })
}

// planCommand plans the current op, which must not block.
func (p *planner) planCommand() (err error) {
	if home, whole := span.Home(p.m.Owner, p.spec, p.Args, p.keys); whole {
		to := p.parts[home]
		at := len(to.Ops)
		to.Ops = bulk.Append(to.Ops, p.raw)
		p.join(to, at)
		return nil
	}
	switch {
	case p.spec.Span == command.SpanPop:
		var call span.Call
		if call, _, err = span.ChoosePop(p.epoch, p.command()); err == nil {
			p.forward(call)
		}
	case p.spec.Is(command.Script):
		p.answer(func() { err = p.runScript() })
	default:
		p.answer(func() { err = span.Run(p.epoch, p.command(), &p.out) })
	}
	return err
}

// forward plans call in place of the current op. The shard gives the reply, and
// so can put back what it pops.
func (p *planner) forward(call span.Call) {
	op := p.Op
	op.Args = call.Args
	p.add(p.parts[call.Shard], op)
}

// planBlocking plans a blocking op if it need not wait, and counts its replies.
func (p *planner) planBlocking() (replies int, err error) {
	var reply []byte
	switch p.spec.Span {
	case command.SpanPop:
		call, ready, err := span.ChoosePop(p.epoch, p.command())
		if err != nil || !ready {
			return 0, err
		}
		p.forward(call)
		return 1, nil
	case command.SpanMove:
		if bytes.Equal(p.Args[1], p.Args[2]) {
			return 0, nil // taking the last element first would drop the key's expiry
		}
		move := &span.Move{Command: p.command(), Patient: true}
		err = span.Moves(p.epoch, []*span.Move{move})
		reply = move.Reply
	default:
		out := resp.Writer{RESP3: p.Is(wire.RESP3)}
		err = span.Run(p.epoch, p.command(), &out)
		if v, _, _ := resp.Parse(out.Buf); v.Kind != '_' {
			reply = out.Buf
		}
	}
	if err != nil || reply == nil {
		return 0, err
	}
	p.out.Buf = wire.AppendReply(p.out.Buf, p.Index, reply)
	return 1, nil
}

// planTransaction plans the MULTI block that the current op begins, and counts
// its replies.
func (p *planner) planTransaction() (replies int, err error) {
	var checks []span.Call
	overLimit := false
	for c := (cursor{rest: p.rest}); wire.Continues(c.rest) && c.next(); {
		if c.spec == watchedSpec {
			checks = append(checks, span.Call{Shard: p.Owner(c.Args[1]), DB: int(c.DB), Args: slices.Clone(c.Args)})
		}
		overLimit = overLimit || p.refusesGrowth(c.spec, c.Args, c.keys)
	}
	intact := true
	if len(checks) > 0 {
		results, err := p.Do(checks...)
		if err != nil {
			return 0, err
		}
		intact = !slices.ContainsFunc(results, func(v resp.Value) bool { return v.Int == 0 })
	}
	p.answer(func() { engine.BeginReply(&p.out, intact, overLimit) })
	for replies = 1; err == nil && wire.Continues(p.rest) && p.next(); {
		if p.spec == watchedSpec {
			continue
		}
		if replies++; intact && !overLimit && p.spec != nil {
			err = p.planCommand()
		}
	}
	return replies, err
}
