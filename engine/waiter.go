package engine

import (
	"container/list"
	"slices"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

// waiter is a parked blocking command.
type waiter struct {
	session *session
	id      uint64
	ticket  uint64 // its place in each of its lines
	since   uint64 // the ticket counter when it last parked
	op      wire.Op
	spec    *command.Spec
	places  []place

	// A remote waiter's command involves other shards, so it cannot simply run
	// when its turn comes. It is offered the element, which stays in its list,
	// and runs only once its router has accepted.
	remote   bool
	offered  *line
	accepted bool
	// origin is the run whose place a stand-in keeps; 0 for a real waiter.
	origin uint64
}

// place is a waiter's position in the line of one of its keys.
type place struct {
	line    *line
	element *list.Element
	arg     int // the key's position in the command
}

// line is the waiters of one key, in ticket order.
type line struct {
	key     wire.Key
	waiters list.List
	offers  int
	// contended says that elements are set aside for waiters not yet served.
	contended bool
	// stirred is the ticket counter when the line was last contended.
	stirred uint64
	// stalled says that serving met a hold, and resumes at its release.
	stalled bool
	ready   bool // listed in waiting.ready
}

// waiting is all of a shard's waiters.
type waiting struct {
	lines    keyMap[*line]
	tickets  uint64
	count    int
	standIns int
	ready    []*line // lines to serve, in the order their keys changed
	stalled  []*line
}

func (ws *waiting) markReady(l *line) {
	if !l.ready {
		l.ready = true
		ws.ready = append(ws.ready, l)
	}
}

// reconsider has all of w's lines served again.
func (ws *waiting) reconsider(w *waiter) {
	for _, p := range w.places {
		ws.markReady(p.line)
	}
}

func (ws *waiting) contended(db int, key []byte) bool {
	l, ok := ws.lines.get(db, key)
	return ok && l.contended
}

// waitKeys returns the positions of the keys that a command waits on.
func waitKeys(dst []int, spec *command.Spec, args [][]byte) []int {
	keys := spec.KeyIndexes(dst[:0], args)
	if spec.Span == command.SpanMove && len(keys) > 0 {
		return keys[:1]
	}
	return keys
}

// narrowed returns w's op with no key to wait on but that of one place.
func (w *waiter) narrowed(p place) wire.Op {
	op := w.op
	if len(w.places) > 1 {
		op.Args = w.spec.Narrow(op.Args, []int{p.arg})
	}
	return op
}

// enqueue puts a waiter for a copy of op in its lines.
func (ws *waiting) enqueue(w *waiter, op wire.Op) {
	w.spec, _, _ = w.op.Parse(op.Append(nil))
	for _, arg := range waitKeys(nil, w.spec, w.op.Args) {
		key := w.op.Args[arg]
		l, ok := ws.lines.get(int(op.DB), key)
		if !ok {
			l = &line{key: wire.Key{DB: op.DB, Name: slices.Clone(key)}}
			ws.lines.put(int(op.DB), key, l)
		}
		ahead := l.waiters.Back()
		for ahead != nil && waiterAt(ahead).ticket > w.ticket {
			ahead = ahead.Prev()
		}
		switch {
		case ahead == nil:
			w.places = append(w.places, place{l, l.waiters.PushFront(w), arg})
		case waiterAt(ahead) != w: // a command may name a key twice
			w.places = append(w.places, place{l, l.waiters.InsertAfter(w, ahead), arg})
		}
	}
	w.session.waiters[w.id] = w
	if ws.count++; w.isStandIn() {
		ws.standIns++
	}
}

func waiterAt(e *list.Element) *waiter {
	w, _ := e.Value.(*waiter)
	return w
}

// ticketHolder finds the waiter with the given ticket in a key's line.
func (ws *waiting) ticketHolder(db int, key []byte, ticket uint64) *waiter {
	if l, ok := ws.lines.get(db, key); ok {
		for e := l.waiters.Front(); e != nil && waiterAt(e).ticket <= ticket; e = e.Next() {
			if w := waiterAt(e); w.ticket == ticket {
				return w
			}
		}
	}
	return nil
}

// park makes a waiter of the main runner's current op. Parking under an old
// ticket takes that ticket's place, from its stand-in if it has one.
func (s *Shard) park(req wire.Request) {
	r, ws, remote := &s.main, &s.waiting, req.Verb == wire.Watch
	op := r.op
	op.Flags &^= wire.Repeated // the router sends the others again
	if r.ctx.Retry != nil {
		op.Args = r.ctx.Retry
	}
	ws.tickets = max(ws.tickets, req.N) + 1
	w := &waiter{session: r.session, id: req.ID, ticket: ws.tickets, since: ws.tickets, remote: remote}
	if req.N != 0 {
		w.ticket = req.N
		r.keys = waitKeys(r.keys, r.spec, op.Args)
		for _, arg := range r.keys {
			if old := ws.ticketHolder(int(op.DB), op.Args[arg], req.N); old != nil && old.session == w.session && old.isStandIn() {
				s.unpark(old)
			}
		}
	}
	ws.enqueue(w, op)
	s.tellParked(w)
	if remote || req.N != 0 {
		ws.reconsider(w)
	}
}

func (s *Shard) tellParked(w *waiter) {
	event := wire.Event{Kind: wire.Parked, ID: w.id, N: w.ticket}
	if w.spec.Keys.Streams {
		event.Data = w.op.Append(nil)
	}
	s.emit(w.session, event)
}

// expected reports whether a stand-in keeps the place of a request's first op.
func (s *Shard) expected(req wire.Request) bool {
	r := &s.main
	if _, ok := r.next(req.Ops); !ok || r.spec == nil || s.waiting.standIns == 0 {
		return false
	}
	return slices.ContainsFunc(waitKeys(r.keys, r.spec, r.op.Args), func(arg int) bool {
		w := s.waiting.ticketHolder(int(r.op.DB), r.op.Args[arg], req.N)
		return w != nil && w.isStandIn()
	})
}

// parkAtOnce parks a request's first op without trying it. Like run, it returns
// false if it must wait.
func (s *Shard) parkAtOnce(req wire.Request) bool {
	r := &s.main
	if _, ok := r.next(req.Ops); !ok || r.spec == nil || !r.spec.Is(command.Blocking) {
		r.refuse(errUnreadable)
		r.finish(req.ID)
		return true
	}
	if r.keys = r.spec.KeyIndexes(r.keys[:0], r.op.Args); req.Verb == wire.Watch {
		r.keys = waitKeys(r.keys, r.spec, r.op.Args)
	}
	switch r.admitKeys(int(r.op.DB), false) {
	case mustWait:
		return false
	case notOwned:
		s.emit(r.session, wire.Event{Kind: wire.Moved, ID: req.ID})
		return true
	case admitted:
	}
	// With no keys at all, only a malformed command has a reply.
	r.ctx.Keys = s.nothing
	if r.perform(0, true) == exec.Done {
		r.finish(req.ID)
	} else {
		s.park(req)
	}
	return true
}

// unpark removes a waiter without a word to its router.
func (s *Shard) unpark(w *waiter) {
	ws := &s.waiting
	w.withdrawOffer()
	for _, p := range w.places {
		l := p.line
		l.waiters.Remove(p.element)
		if l.waiters.Len() == 0 {
			ws.lines.remove(int(l.key.DB), l.key.Name)
		}
		if l.contended {
			ws.markReady(l)
		}
	}
	delete(w.session.waiters, w.id)
	if ws.count--; w.isStandIn() {
		ws.standIns--
	}
}

func (w *waiter) withdrawOffer() {
	if w.offered != nil {
		w.offered.offers--
		w.offered = nil
	}
}

// dismiss ends a wait with the given event.
func (s *Shard) dismiss(w *waiter, event wire.Event) {
	event.ID = w.id
	s.emit(w.session, event)
	s.unpark(w)
}

func (s *Shard) accept(sess *session, id uint64) {
	switch w := sess.waiters[id]; {
	case w == nil:
	case w.offered == nil:
		s.tellParked(w)
	default:
		w.accepted = true
		s.waiting.markReady(w.offered)
	}
}

// stirred reports whether a null could be a lie, for a waiter that is giving up.
// A pop's router must find an instant at which all its shards had nothing, so any
// element left for a waiter during the wait counts. A move has only one source.
func (s *Shard) stirred(w *waiter) bool {
	if w.spec.Span != command.SpanMove {
		return slices.ContainsFunc(w.places, func(p place) bool { return p.line.stirred >= w.since })
	}
	least, _ := w.spec.Demand(w.op.Args)
	return exec.Available(&exec.Context{Keys: s.keys, DB: int(w.op.DB), Now: s.now}, w.spec, w.op.Args[1]) >= least
}

// cancel withdraws a run that has not run. If it has, its Done event is already
// on its way.
func (s *Shard) cancel(sess *session, id uint64) {
	if w := sess.waiters[id]; w != nil {
		s.dismiss(w, wire.Event{Kind: wire.Cancelled, Flag: s.stirred(w)})
		return
	}
	if i := slices.IndexFunc(s.queued, func(q queuedRun) bool { return q.session == sess && q.request.ID == id }); i >= 0 {
		s.queued = slices.Delete(s.queued, i, i+1)
		s.emit(sess, wire.Event{Kind: wire.Cancelled, ID: id, Flag: true})
	}
}
