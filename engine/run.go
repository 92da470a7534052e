package engine

import (
	"bytes"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// replyBudget ends a run early once its replies are this large, so that a
// pipeline of big reads is answered in pieces, at the pace its client reads.
const replyBudget = 4 << 20

const errUnreadable = "ERR this node does not know the command: upgrade it"

var (
	scanSpec    = command.Named("scan")
	watchedSpec = command.Named("_watched")
)

// queuedRun is a run whose first op waits for a hold or an offer to end.
type queuedRun struct {
	session *session
	request wire.Request
}

// admission says whether an op may run now. A greater value takes precedence.
type admission uint8

const (
	admitted admission = iota
	mustWait
	notOwned
)

// admit checks the current op's keys. A held key stops everything. A key with an
// offer out stops only the writes that could take the offered element.
func (r *runner) admit() admission {
	s, db := r.shard, int(r.op.DB)
	if r.spec == scanSpec && !s.owned.Has(command.ScanSlot(r.op.Args)) {
		return notOwned
	}
	r.keys = r.spec.KeyIndexes(r.keys[:0], r.op.Args)
	verdict := r.admitKeys(db, r.spec.Is(command.Write) && !r.spec.Is(command.Appends))
	if r.spec.Span == command.SpanCopy { // the one command that reaches into another database
		if c, err := command.ParseCopy(r.op.Args); err == nil && c.DB >= 0 {
			verdict = max(verdict, r.admitKeys(c.DB, true))
		}
	}
	return verdict
}

func (r *runner) admitKeys(db int, competes bool) admission {
	s, verdict := r.shard, admitted
	for _, i := range r.keys {
		key := r.op.Args[i]
		switch {
		case r.free.Name != nil && int(r.free.DB) == db && bytes.Equal(r.free.Name, key):
			// Slots and holds do not change within a run, which mostly keeps to one key.
		case !s.owned.Has(slot.Of(key)) && !s.holds.slots.Has(key): // held slots may be about to arrive
			return notOwned
		case s.holds.has(db, key):
			verdict = mustWait
		default:
			r.free = wire.Key{DB: uint8(db), Name: key}
		}
		if competes && s.waiting.contended(db, key) {
			verdict = mustWait
		}
	}
	return verdict
}

// expired yields to visit each of the current op's keys that is past its time.
func (r *runner) expired(visit func(key []byte)) {
	for _, i := range r.keys {
		if r.ctx.Keys.Expired(int(r.op.DB), r.op.Args[i], r.ctx.Now) {
			visit(r.op.Args[i])
		}
	}
}

// run executes a request's ops. It returns false, having done nothing, if the
// first must wait.
func (s *Shard) run(sess *session, req wire.Request) bool {
	r := &s.main
	r.start(sess, s.now)
	if req.Verb == wire.Watch || req.N != 0 && s.expected(req) {
		return s.parkAtOnce(req)
	}
	r.mayExpire = s.anyExpired(s.now)
	for ops := req.Ops; len(ops) > 0 && len(r.ctx.Out.Buf) < replyBudget; {
		first := len(ops) == len(req.Ops)
		rest, ok := r.next(ops)
		if !ok {
			r.refuse(errUnreadable)
			break
		}
		var verdict admission
		var ran, whole bool
		if r.op.Is(wire.Begin) {
			verdict, rest = r.transact(ops)
			ran, whole = verdict == admitted, verdict == admitted
		} else if verdict = r.admit(); verdict == admitted {
			ran, whole = r.commands()
		}
		if ran {
			s.serveReady()
		}
		switch {
		case whole:
			ops = rest
			continue
		case ran || !first:
			r.finish(req.ID)
		case verdict == mustWait:
			return false
		case verdict == notOwned:
			s.emit(sess, wire.Event{Kind: wire.Moved, ID: req.ID})
		case req.Verb == wire.Probe:
			s.emit(sess, wire.Event{Kind: wire.Empty, ID: req.ID})
		default:
			s.park(req)
		}
		return true
	}
	r.finish(req.ID)
	return true
}

// commands runs what the current op, which has been admitted, stands for. It reports
// whether any of that ran, and whether all did.
func (r *runner) commands() (ran, whole bool) {
	switch {
	case r.op.Is(wire.Streak):
		r.streak()
		return true, true
	case r.op.Is(wire.Repeated):
		n := r.repeat()
		return n > 0, n == r.op.Times
	}
	ran = r.command() == exec.Done
	return ran, ran
}

// command runs the current op, which has been admitted.
func (r *runner) command() exec.Outcome {
	s := r.shard
	if s.full && r.spec.Is(command.Grows) {
		r.refuse(resp.ErrOOM)
		return exec.Done
	}
	// Even a read removes an expired key, or a leader with a slower clock would
	// bring it back.
	if r.mayExpire {
		r.expired(r.remove)
	}
	s.seed++
	return r.perform(uint64(s.now)<<20^s.seed, !r.op.Is(wire.Atomic))
}

// transact runs the transaction at the start of ops, if all of it is admitted,
// and returns the ops behind it.
func (r *runner) transact(ops []byte) (verdict admission, rest []byte) {
	body, _ := r.next(ops)
	grows, ok := false, true
	for rest = body; ok && wire.Continues(rest); {
		if rest, ok = r.next(rest); ok && r.spec != nil {
			verdict = max(verdict, r.admit())
			grows = grows || r.spec.Is(command.Grows)
		}
	}
	if verdict != admitted {
		return verdict, nil
	}
	body = body[:len(body)-len(rest)]

	intact := true
	for ok && len(body) > 0 {
		after, _ := r.next(body)
		if r.spec != watchedSpec {
			break
		}
		intact, body = r.takeWatch() && intact, after
	}

	r.next(ops)
	start := r.openReply()
	runs := false
	if ok {
		runs = BeginReply(&r.ctx.Out, intact, grows && r.shard.full)
	} else {
		r.ctx.Out.Error(errUnreadable)
	}
	r.closeReply(start)

	for len(body) > 0 {
		if body, _ = r.next(body); runs && r.spec != nil {
			r.keys = r.spec.KeyIndexes(r.keys[:0], r.op.Args)
			r.command()
		} else {
			r.closeReply(r.openReply())
		}
	}
	return admitted, rest
}

// BeginReply writes the reply of a Begin op, and reports whether its transaction
// is to run: its watched keys must be intact, and it must not add data at the
// memory limit.
func BeginReply(out *resp.Writer, intact, overLimit bool) bool {
	switch {
	case !intact:
		out.NullArray()
	case overLimit:
		out.Error("EXECABORT Transaction discarded because of: " + resp.ErrOOM)
	default:
		out.OK()
	}
	return intact && !overLimit
}

// runQueued gives each queued run another try, in the order they came.
func (s *Shard) runQueued() {
	queued := s.queued
	s.queued = queued[:0]
	for _, q := range queued {
		if !s.run(q.session, q.request) {
			s.queued = append(s.queued, q)
		}
		s.serveReady()
	}
	clear(queued[len(s.queued):])
}
