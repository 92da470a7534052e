package engine

import (
	"cmp"
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/wire"
)

// A waiter whose keys change hands is told so, and parks again by the new map
// under its old ticket. Until then a stand-in keeps its place in each line: a
// remote waiter that never accepts. It holds up those behind it, so its router
// hears of it, and cancels it as soon as the wait has no use for it.

// standInID is above every id that a router uses.
const standInID = 1 << 63

func (w *waiter) isStandIn() bool { return w.origin != 0 }

// run returns the id of the router's run whose place w has.
func (w *waiter) run() uint64 { return cmp.Or(w.origin, w.id) }

func (s *Shard) redirectWaiters(slots wire.SlotRange) {
	for _, w := range s.inTicketOrder() {
		keys := w.spec.KeyIndexes(nil, w.op.Args)
		if !slices.ContainsFunc(keys, func(k int) bool { return slots.Has(w.op.Args[k]) }) {
			continue
		}
		s.dismiss(w, wire.Event{Kind: wire.Moved})
		for _, p := range w.places {
			if !slots.Has(p.line.key.Name) {
				s.standIn(w.session, w.run(), w.ticket, w.narrowed(p))
			}
		}
	}
}

func (s *Shard) standIn(sess *session, origin, ticket uint64, op wire.Op) {
	ws := &s.waiting
	ws.tickets = max(ws.tickets, ticket) + 1
	w := &waiter{session: sess, id: standInID | ws.tickets, ticket: ticket, since: ws.tickets, remote: true, origin: origin}
	ws.enqueue(w, op)
	ws.reconsider(w)
	s.emit(sess, wire.Event{Kind: wire.StoodIn, ID: w.id, N: origin})
}

// guests returns the ops that give the slots' waiters and watches to their new shard.
func (s *Shard) guests(slots wire.SlotRange) (ops []byte) {
	add := func(key wire.Key, sess wire.SessionID, id, ticket uint64, waiting []byte) {
		args := [][]byte{[]byte("_guest"), key.Name}
		for _, n := range []uint64{uint64(sess), id, ticket} {
			args = append(args, strconv.AppendUint(nil, n, 10))
		}
		op := wire.Op{Flags: wire.Silent | wire.Joined, DB: key.DB, Args: append(args, waiting)}
		ops = op.Append(ops)
	}
	for _, w := range s.inTicketOrder() {
		for _, p := range w.places {
			if op := w.narrowed(p); slots.Has(p.line.key.Name) {
				add(p.line.key, w.session.id, w.run(), w.ticket, op.Append(nil))
			}
		}
	}
	for key, watchers := range s.watches.all() {
		for id, by := range sorted(watchers) {
			if slots.Has(key.Name) {
				add(key, by, id, 0, nil)
			}
		}
	}
	return ops
}

// guest is _guest key session id ticket op: a stand-in for the run with that id or,
// with no op, the watch with that id.
func (r *runner) guest(args [][]byte) {
	var op wire.Op
	spec, _, err := op.Parse(args[5])
	switch sess, id := r.shard.sessions[wire.SessionID(number(args[2]))], number(args[3]); {
	case sess == nil || !r.live:
	case len(args[5]) == 0:
		r.shard.addWatch(r.ctx.DB, args[1], id, sess)
	case err == nil && spec != nil && spec.Is(command.Blocking):
		r.shard.standIn(sess, id, number(args[4]), op)
	}
	r.ctx.Out.OK()
}
