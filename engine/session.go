package engine

import (
	"maps"
	"slices"

	"quolist/engine/bulk"
	"quolist/engine/wire"
	"quolist/node/fault"
)

// streamBlock is the least room that a session's event stream grows by.
const streamBlock = 32 << 10

// session is what a shard remembers of one router, so that the router may
// resend anything after a failover and still have it take effect once.
type session struct {
	id         wire.SessionID
	generation uint64
	owner      string
	detached   bool   // its link is down: its waiters are passed over
	applied    uint64 // the newest batch number

	// events is the unconfirmed end of the event stream, from offset base.
	// Bytes are appended but never overwritten, so a sender may keep a slice.
	base   uint64
	events []byte

	waiters  map[uint64]*waiter  // by run id
	receipts map[uint64]*receipt // by run id

	// Control group only.
	channels, patterns map[string]uint64 // subscribers by name
	txnFloor           uint64
	txnsDone           map[uint64]struct{} // from txnFloor up

	touched bool // not replicated: listed in Shard.touched
}

func newSession(id wire.SessionID, generation uint64, owner string) *session {
	return &session{
		id: id, generation: generation, owner: owner,
		waiters: map[uint64]*waiter{}, receipts: map[uint64]*receipt{},
		channels: map[string]uint64{}, patterns: map[string]uint64{}, txnsDone: map[uint64]struct{}{},
	}
}

func (s *Shard) touch(to *session) {
	if !to.touched {
		to.touched = true
		s.touched = append(s.touched, to.id)
	}
}

func (s *Shard) emit(to *session, event wire.Event) {
	const header = 40
	if need := header + len(event.Parts) + len(event.Data); cap(to.events)-len(to.events) < need {
		// A busy stream's unconfirmed end is copied each time, so a short one gets more room.
		kept := len(to.events)
		room := min(3*kept, kept/2+4*streamBlock) + need + streamBlock
		to.events = bulk.Append(make([]byte, 0, kept+room), to.events)
	}
	c := wire.Encoder(to.events)
	event.Code(&c)
	to.events = c.Buffer()
	s.touch(to)
}

// forget drops the events that the router has received.
func (sess *session) forget(received uint64) {
	if received <= sess.base || received-sess.base > uint64(len(sess.events)) {
		return
	}
	n := received - sess.base
	sess.base, sess.events = received, sess.events[n:]
	if n > 4*streamBlock && len(sess.events) < streamBlock {
		sess.events = slices.Clone(sess.events) // let go of a large reply's buffer
	}
}

func (s *Shard) session(id wire.SessionID, generation uint64) *session {
	if sess := s.sessions[id]; sess != nil && sess.generation == generation {
		return sess
	}
	return nil
}

func (s *Shard) attach(a *wire.Attach) []byte {
	sess := s.session(a.Session, a.Generation)
	if sess == nil {
		if old := s.sessions[a.Session]; !a.Fresh || old != nil && old.generation > a.Generation {
			return nil
		}
		// The owner has restarted or given its session up. Waiting for the old
		// one to expire would only delay its put-backs.
		for _, old := range sorted(s.sessions) {
			if old.owner == a.Owner || old.id == a.Session {
				s.end(old, a.Drop)
			}
		}
		sess = newSession(a.Session, a.Generation, a.Owner)
		s.sessions[sess.id] = sess
	}
	sess.forget(a.Received)
	s.setDetached(sess, false)
	s.touch(sess)
	return Accepted
}

func (s *Shard) detach(ref *wire.SessionRef) []byte {
	if sess := s.session(ref.Session, ref.Generation); sess != nil {
		s.setDetached(sess, true)
	}
	return nil
}

func (s *Shard) setDetached(sess *session, detached bool) {
	if sess.detached == detached {
		return
	}
	sess.detached = detached
	for _, w := range sorted(sess.waiters) {
		s.waiting.reconsider(w)
	}
}

func (s *Shard) endSession(ref *wire.SessionRef) []byte {
	if sess := s.session(ref.Session, ref.Generation); sess != nil {
		s.end(sess, ref.Drop)
	}
	return nil
}

// end removes every trace of a session. Unless drop is set, what it popped and
// never confirmed goes back.
func (s *Shard) end(sess *session, drop bool) {
	for _, w := range sorted(sess.waiters) {
		s.unpark(w)
	}
	s.queued = slices.DeleteFunc(s.queued, func(q queuedRun) bool { return q.session == sess })
	for id := range sess.receipts {
		if drop {
			s.confirm(sess, id, allWritten)
		} else {
			s.confirm(sess, id, 0)
		}
	}
	for key, watchers := range s.watches.all() {
		maps.DeleteFunc(watchers, func(_ uint64, by wire.SessionID) bool { return by == sess.id })
		if len(watchers) == 0 {
			s.watches.remove(int(key.DB), key.Name)
		}
	}
	s.touch(sess)
	delete(s.sessions, sess.id)
}

// applyBatch runs a batch if it is the session's next. A duplicate has run
// already, and one beyond a gap will be sent again.
func (s *Shard) applyBatch(body []byte) {
	var batch wire.Batch
	c := wire.Decoder(body)
	batch.Code(&c)
	sess := s.session(batch.Session, batch.Generation)
	if sess == nil || batch.Number != sess.applied+1 && !fault.Removed("duplicate-check") {
		return
	}
	sess.applied = max(sess.applied, batch.Number)
	sess.forget(batch.Received)
	s.touch(sess)

	for c = wire.Decoder(batch.Requests); c.More(); {
		var req wire.Request
		if req.Code(&c); c.Failed() {
			return
		}
		if req.Verb == wire.Confirm {
			s.confirm(sess, req.ID, req.N)
			continue
		}
		if req.Verb != wire.Accept { // a wave of them is served in one pass
			s.settle()
		}
		switch req.Verb {
		case wire.Accept:
			s.accept(sess, req.ID)
		case wire.Renew:
			if w := sess.waiters[req.ID]; w != nil {
				s.revoke(w)
			}
		case wire.Cancel:
			s.cancel(sess, req.ID)
		case wire.GiveUp:
			if w := sess.waiters[req.ID]; w == nil || w.accepted {
				s.cancel(sess, req.ID)
			}
		default:
			if !s.run(sess, req) {
				req.Ops = bulk.Append(nil, req.Ops)
				s.queued = append(s.queued, queuedRun{sess, req})
			}
		}
	}
}

// SessionState is a session as the leader's link handling sees it.
type SessionState struct {
	ID         wire.SessionID
	Generation uint64
	Owner      string
	Detached   bool
	Applied    uint64
	// Events is the stream from offset Base. It stays valid and unchanged.
	Base   uint64
	Events []byte
}

func (sess *session) state() SessionState {
	return SessionState{sess.id, sess.generation, sess.owner, sess.detached, sess.applied, sess.base, sess.events}
}

// Sessions lists the sessions in no particular order.
func (s *Shard) Sessions() []SessionState {
	states := make([]SessionState, 0, len(s.sessions))
	for _, sess := range s.sessions {
		states = append(states, sess.state())
	}
	return states
}

// Touched visits the sessions that have news since the last call. One that has
// ended is reported with only its ID, and open false.
func (s *Shard) Touched(visit func(state SessionState, open bool)) {
	for _, id := range s.touched {
		if sess := s.sessions[id]; sess != nil {
			sess.touched = false
			visit(sess.state(), true)
		} else {
			visit(SessionState{ID: id}, false)
		}
	}
	s.touched = s.touched[:0]
}
