package raft

import (
	"slices"
	"sync"
	"time"

	"quolist/node/fault"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

const (
	checkRetry = 50 * time.Millisecond

	// checkTimeout ends a reign whose voters are linked but do not answer.
	checkTimeout = 3 * time.Second
)

// confirmer is the state of a group's term checks. One is open at a time, and
// serves all who called Confirm before it began.
type confirmer struct {
	due     wakeup.Signal
	answers chan termAnswer
	pulse   *pulse
	prompt  []link.ID // the voters that settled the last check

	mu      sync.Mutex
	waiting []confirmation
	stopped bool
}

type confirmation struct {
	reign *reign
	done  func(ok bool)
}

type termAnswer struct {
	from link.ID
	termCheck
}

func newConfirmer() confirmer {
	return confirmer{due: wakeup.NewSignal(), answers: make(chan termAnswer, 32), pulse: newPulse()}
}

// Confirm calls done(true) if, after this call, a majority of the voters were
// still in the current reign's term. Then no later leader had committed
// anything, and a read of the state machine is linearizable. Otherwise the
// reign is over or ending. No disk is involved. done runs on a goroutine of
// the group's, and delays the group's next confirmation while it does.
func (g *Group) Confirm(done func(ok bool)) {
	f := &g.confirmer
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		go done(false)
		return
	}
	f.waiting = append(f.waiting, confirmation{g.reign.Load(), done})
	f.due.Raise()
}

func (g *Group) runConfirms() {
	f := &g.confirmer
	var batch []confirmation
	for running := true; running; {
		running = f.due.Wait(g.ctx)
		f.mu.Lock()
		batch, f.waiting, f.stopped = f.waiting, batch[:0], !running
		f.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		r := g.reign.Load()
		ok := running && r != nil && (fault.Removed("read-check") || f.check(r))
		if !ok {
			g.endReign(r)
		}
		for _, c := range batch {
			c.done(ok && c.reign == r)
		}
		clear(batch)
	}
}

// check reports whether a majority of the voters are in r's term. At first it
// asks only as many as it needs, which halves the cost of a read.
func (f *confirmer) check(r *reign) bool {
	c := r.core
	silent := c.voters()
	needed := majority(silent)
	if i := slices.Index(silent, c.self); i >= 0 {
		silent, needed = slices.Delete(silent, i, i+1), needed-1
	}
	question := termCheck{group: c.group.id, call: c.host.calls.Add(1)}
	put := func(voters []link.ID) {
		for _, id := range voters {
			if conn := c.host.mesh.Conn(id); conn != nil {
				conn.Queue(kindTermCheck, question.encode())
				conn.Flush()
			}
		}
	}
	widened := len(f.prompt) < needed
	if widened {
		put(silent)
	} else {
		put(f.prompt)
	}
	f.prompt = f.prompt[:0]

	for start := time.Now(); len(f.prompt) < needed; {
		a, ok := f.await(r, widened)
		switch i := slices.Index(silent, a.from); {
		case r.over() || a.term > r.Term:
			c.sawTerm(a.term)
			return false
		case !ok && time.Since(start) > checkTimeout:
			return false
		case !ok:
			widened = true
			put(silent)
		case i >= 0 && a.call == question.call && a.term == r.Term:
			silent = slices.Delete(silent, i, i+1)
			f.prompt = append(f.prompt, a.from)
		}
	}
	return !r.over() && c.leading() == r.Term
}

func (f *confirmer) await(r *reign, patient bool) (termAnswer, bool) {
	if a, ok := briefly(f.pulse, f.answers); ok || !patient {
		return a, ok
	}
	select {
	case a := <-f.answers:
		return a, true
	case <-time.After(checkRetry):
	case <-r.ended:
	}
	return termAnswer{}, false
}

// Term returns the term of this node's replica of a group, or 0 if none is running.
// It does not go through hashicorp/raft's loop, which may be waiting for the disk.
// That is safe because a replica's term rises before it votes.
func (h *Host) Term(id GroupID) uint64 {
	c := h.running(id)
	if c == nil {
		return 0
	}
	// A core is halted before its successor can vote.
	if term := c.raft.CurrentTerm(); !c.halted() {
		return term
	}
	return 0
}

// Vouched is Confirm without a round trip, for a read that came with the Term of the
// sender's replica, taken after the read began. It reports false unless that replica
// and this one are a majority of the voters, and both in the given reign's term.
func (g *Group) Vouched(in Reign, by link.ID, term uint64) bool {
	r := g.reign.Load()
	if r == nil || r.Reign != in || term != r.Term {
		return false
	}
	c := r.core
	voters := c.voters()
	return by != c.self && majority(voters) <= 2 && slices.Contains(voters, by) && slices.Contains(voters, c.self) &&
		!r.over() && c.leading() == term
}

func (h *Host) onTermCheck(conn *link.Conn, payload []byte) {
	t, err := decodeTermCheck(payload)
	if err != nil {
		h.refuse(conn, err)
	} else if t.term = h.Term(t.group); t.term != 0 {
		conn.Queue(kindTermReply, t.encode())
		conn.Flush()
	}
}

func (h *Host) onTermReply(conn *link.Conn, payload []byte) {
	t, err := decodeTermCheck(payload)
	if err != nil {
		h.refuse(conn, err)
	} else if g := h.all()[t.group]; g != nil {
		select {
		case g.confirmer.answers <- termAnswer{conn.Peer(), t}:
		default: // the question will be put again
		}
	}
}
