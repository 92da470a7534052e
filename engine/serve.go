package engine

import (
	"slices"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

// waveSize bounds the waiters of one key that have elements set aside at a time,
// and so the cost of going through them again after each change.
const waveSize = 256

// serveReady serves the lines whose keys changed. Serving a move changes its
// destination, so the list may grow on the way.
func (s *Shard) serveReady() {
	ws := &s.waiting
	if len(ws.ready) == 0 {
		return
	}
	for i := 0; i < len(ws.ready); i++ { //nolint:intrange // the list grows
		l := ws.ready[i]
		l.ready = false
		s.serve(l)
	}
	clear(ws.ready)
	ws.ready = ws.ready[:0]
}

// serve hands a key's elements to its waiters, strictly in order. A waiter that
// cannot run yet (it has not accepted its offer, or its destination is held) has
// its elements set aside, and so has everyone behind it for whom there are
// enough. Offers go out to all of those at once, so a wave costs one round.
func (s *Shard) serve(l *line) {
	db, key := int(l.key.DB), l.key.Name
	if l.waiters.Len() > 0 && s.holds.has(db, key) {
		s.waiting.stall(l)
		return
	}
	r := &s.server
	reserved, offersAhead := 0, 0
	for e, wave := l.waiters.Front(), 0; e != nil && (wave < waveSize || offersAhead < l.offers); {
		w := waiterAt(e)
		e = e.Next()
		if w.offered != nil && w.offered != l {
			continue
		}
		r.start(w.session, s.now)
		r.ctx.DB = db
		size := exec.Available(&r.ctx, w.spec, key)
		least, most := w.spec.Demand(w.op.Args)
		if w.session.detached || size-reserved < max(least, 1) {
			s.revoke(w)
			// Waiters further back may want another type or fewer elements.
			if exhausted := size > 0 && size <= reserved || !s.exists(db, key); exhausted && offersAhead == l.offers {
				break
			}
			continue
		}
		if w.remote && w.offered == nil {
			w.offered = l
			l.offers++
			s.emit(w.session, wire.Event{Kind: wire.Offered, ID: w.id})
		}
		if reserved == 0 && w.remote == w.accepted && !s.destinationHeld(w, l) && !s.outranked(w, l) {
			s.deliver(w, l)
			continue
		}
		reserved, wave = reserved+min(most, size-reserved), wave+1
		if w.offered == l {
			offersAhead++
		}
	}
	s.retry = s.retry || l.contended && reserved == 0
	if l.contended = reserved > 0; l.contended {
		l.stirred = s.waiting.tickets
	} else {
		s.waiting.resume() // this key may have outranked theirs
	}
}

// revoke takes an offer back. The waiter keeps its place, and is told so if it had
// accepted, since it has then given up its places on other shards.
func (s *Shard) revoke(w *waiter) {
	if w.accepted {
		w.accepted = false
		s.tellParked(w)
	}
	if w.offered != nil {
		w.withdrawOffer()
		s.waiting.reconsider(w)
	}
}

func (s *Shard) destinationHeld(w *waiter, l *line) bool {
	if w.spec.Span != command.SpanMove || !s.holds.has(int(w.op.DB), w.op.Args[2]) {
		return false
	}
	s.waiting.stall(l)
	return true
}

// outranked reports whether a key that w named before l's has elements for it, or
// is held and may be about to. w must then take from that key, or see it emptied.
func (s *Shard) outranked(w *waiter, l *line) bool {
	if w.remote || w.spec.Span != command.SpanPop {
		return false
	}
	for _, p := range w.places {
		if p.line == l {
			break
		}
		if key := p.line.key; s.holds.has(int(key.DB), key.Name) || exec.Available(&s.server.ctx, w.spec, key.Name) > 0 {
			s.waiting.stall(l)
			return true
		}
	}
	return false
}

func (ws *waiting) stall(l *line) {
	if !l.stalled {
		l.stalled = true
		ws.stalled = append(ws.stalled, l)
	}
}

// resume makes the stalled lines ready, since what stalled them may be gone.
func (ws *waiting) resume() {
	for _, l := range ws.stalled {
		l.stalled = false
		ws.markReady(l)
	}
	ws.stalled = nil
}

// deliver runs a waiter's command on l's key alone: its other keys may be held,
// or have elements set aside for others.
func (s *Shard) deliver(w *waiter, l *line) {
	r := &s.server
	r.spec, r.op = w.spec, w.narrowed(w.places[slices.IndexFunc(w.places, func(p place) bool { return p.line == l })])
	if r.perform(0, true) == exec.Done {
		r.finish(w.id)
		s.unpark(w)
	}
}
