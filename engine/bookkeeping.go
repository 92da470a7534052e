package engine

import (
	"cmp"
	"iter"
	"slices"

	"quolist/engine/command"
	"quolist/engine/wire"
)

// bookkeeping is the wire form of a Shard without its keys. Each part is coded
// by one function for both directions.
type bookkeeping Shard

// Code implements wire.Message.
func (b *bookkeeping) Code(c *wire.Coder) {
	s := (*Shard)(b)
	for i := range s.owned {
		wire.Number(c, &s.owned[i])
	}
	wire.Number(c, &s.now)
	wire.Number(c, &s.elapsed)
	wire.Number(c, &s.seed)
	for i := range s.totals {
		wire.Number(c, &s.totals[i])
	}
	wire.List(c, &s.outbox)
	s.holds.code(c)
	s.incoming.id.Code(c)
	wire.Number(c, &s.incoming.number)
	c.Bool(&s.incoming.sealed)
	each(c, s.watches.all(), func(key wire.Key, watchers map[uint64]wire.SessionID) {
		if key.Code(c); c.Decoding() {
			watchers = map[uint64]wire.SessionID{}
			s.watches.put(int(key.DB), key.Name, watchers)
		}
		each(c, sorted(watchers), func(id uint64, by wire.SessionID) {
			wire.Number(c, &id)
			wire.Number(c, &by)
			watchers[id] = by
		})
	})
	wire.Number(c, &s.owed.pops)
	wire.Number(c, &s.owed.putBacks)
	s.owed.codePops(c, &s.owed.returning)
	each(c, sorted(s.sessions), func(_ wire.SessionID, sess *session) {
		if c.Decoding() {
			sess = newSession(0, 0, "")
		}
		s.codeSession(c, sess)
		s.sessions[sess.id] = sess
	})
	s.codeWaiting(c)
	each(c, slices.All(s.queued), func(_ int, q queuedRun) {
		s.codeSessionRef(c, &q.session)
		if q.request.Code(c); c.Decoding() {
			s.queued = append(s.queued, q)
		}
	})
}

// each codes a collection. It calls code with every pair when encoding, and with
// zero values for code to fill in and store when decoding.
func each[K, V any](c *wire.Coder, pairs iter.Seq2[K, V], code func(K, V)) {
	more := true
	if c.Decoding() {
		for c.Bool(&more); more; c.Bool(&more) {
			code(*new(K), *new(V))
		}
		return
	}
	for k, v := range pairs {
		c.Bool(&more)
		code(k, v)
	}
	more = false
	c.Bool(&more)
}

func (h *holds) code(c *wire.Coder) {
	h.epoch.Code(c)
	c.Bool(&h.all)
	h.slots.Code(c)
	wire.Number(c, &h.applied)
	wire.Number(c, &h.staged)
	each(c, h.keys.all(), func(key wire.Key, _ struct{}) {
		key.Code(c)
		h.keys.put(int(key.DB), key.Name, struct{}{})
	})
}

func (o *owed) codePops(c *wire.Coder, pops *[]pop) {
	each(c, slices.All(*pops), func(_ int, p pop) {
		var key owedKey
		if !c.Decoding() {
			key = *p.key
		}
		key.key.Code(c)
		c.Bool(&key.cancelled)
		wire.Number(c, &p.number)
		wire.Number(c, &p.index)
		wire.Number(c, &p.earlier)
		wire.Number(c, &p.from)
		if c.Bytes(&p.elements); !c.Decoding() {
			return
		}
		if p.key = &key; !key.cancelled {
			p.key = o.claim(int(key.key.DB), key.key.Name)
		}
		*pops = append(*pops, p)
	})
}

func (s *Shard) codeSession(c *wire.Coder, sess *session) {
	wire.Number(c, &sess.id)
	wire.Number(c, &sess.generation)
	c.Text(&sess.owner)
	c.Bool(&sess.detached)
	wire.Number(c, &sess.applied)
	wire.Number(c, &sess.base)
	c.Bytes(&sess.events)
	each(c, sorted(sess.receipts), func(id uint64, r *receipt) {
		if wire.Number(c, &id); c.Decoding() {
			r = &receipt{}
			sess.receipts[id] = r
		}
		s.owed.codePops(c, &r.pops)
	})
	for _, table := range []map[string]uint64{sess.channels, sess.patterns} {
		each(c, sorted(table), func(name string, subscribers uint64) {
			c.Text(&name)
			wire.Number(c, &subscribers)
			table[name] = subscribers
		})
	}
	wire.Number(c, &sess.txnFloor)
	each(c, sorted(sess.txnsDone), func(id uint64, _ struct{}) {
		wire.Number(c, &id)
		sess.txnsDone[id] = struct{}{}
	})
}

func (s *Shard) codeSessionRef(c *wire.Coder, sess **session) {
	var id wire.SessionID
	if *sess != nil {
		id = (*sess).id
	}
	wire.Number(c, &id)
	if *sess = s.sessions[id]; *sess == nil {
		c.Fail()
	}
}

// inTicketOrder yields all waiters, so that restoring only ever appends to lines.
func (s *Shard) inTicketOrder() iter.Seq2[int, *waiter] {
	var all []*waiter
	for _, sess := range sorted(s.sessions) {
		for _, w := range sorted(sess.waiters) {
			all = append(all, w)
		}
	}
	slices.SortStableFunc(all, func(a, b *waiter) int {
		return cmp.Or(cmp.Compare(a.ticket, b.ticket), cmp.Compare(a.since, b.since))
	})
	return slices.All(all)
}

func (s *Shard) codeWaiting(c *wire.Coder) {
	ws := &s.waiting
	wire.Number(c, &ws.tickets)
	each(c, s.inTicketOrder(), func(_ int, w *waiter) { s.codeWaiter(c, w) })

	// lineOf codes a reference to a line; it returns a spare one after a failure.
	lineOf := func(key wire.Key) *line {
		key.Code(c)
		l, ok := ws.lines.get(int(key.DB), key.Name)
		if !ok {
			c.Fail()
			return &line{}
		}
		return l
	}
	each(c, ws.lines.all(), func(key wire.Key, _ *line) {
		l := lineOf(key)
		c.Bool(&l.contended)
		wire.Number(c, &l.stirred)
	})
	var stalled []wire.Key
	for _, l := range ws.stalled {
		if l.waiters.Len() > 0 {
			stalled = append(stalled, l.key)
		}
	}
	each(c, slices.All(stalled), func(_ int, key wire.Key) { ws.stall(lineOf(key)) })
}

func (s *Shard) codeWaiter(c *wire.Coder, w *waiter) {
	var ops []byte
	var offered int // 1 + the index of the place with the offer; 0 for none
	if c.Decoding() {
		w = &waiter{}
	} else {
		ops = w.op.Append(nil)
		offered = 1 + slices.IndexFunc(w.places, func(p place) bool { return p.line == w.offered })
	}
	s.codeSessionRef(c, &w.session)
	wire.Number(c, &w.id)
	wire.Number(c, &w.ticket)
	wire.Number(c, &w.since)
	c.Bool(&w.remote)
	c.Bool(&w.accepted)
	wire.Number(c, &w.origin)
	wire.Number(c, &offered)
	if c.Bytes(&ops); !c.Decoding() || c.Failed() {
		return
	}
	var op wire.Op
	if spec, _, err := op.Parse(ops); err != nil || spec == nil || !spec.Is(command.Blocking) {
		c.Fail()
		return
	}
	s.waiting.enqueue(w, op)
	if offered < 0 || offered > len(w.places) {
		c.Fail()
	} else if offered > 0 {
		w.offered = w.places[offered-1].line
		w.offered.offers++
	}
}
