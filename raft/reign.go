package raft

import (
	"encoding/binary"
	"sync/atomic"

	hraft "github.com/hashicorp/raft"
)

// reign is the state behind a Reign.
//
// Proposals' futures are never read. A proposal fails only when its term's
// leadership ends, which is noticed anyway, and its success is seen in Apply.
type reign struct {
	Reign
	core      *core
	tag       []byte       // marks its proposals with its term
	unapplied atomic.Int32 // proposals that have not been applied yet
	begun     atomic.Bool  // the state machine has been told
	ended     chan struct{}
}

func termTag(term uint64) []byte { return binary.BigEndian.AppendUint64(nil, term) }

// rightfulTerm returns the term in which this replica ought to reign, or 0.
func (c *core) rightfulTerm() uint64 {
	term := c.leading()
	if term == 0 || term < c.peerTerm.Load() || c.halted() || c.group.transferring.Load() || !c.linkedToMajority() {
		return 0
	}
	return term
}

// reviewReign ends a reign that has lost its right, and opens one that is
// due by proposing an empty entry. Once that is applied, so is all before it.
func (g *Group) reviewReign() {
	c := g.core.Load()
	term := c.rightfulTerm()
	if r := g.reign.Load(); r != nil {
		if r.core == c && r.Term == term {
			return
		}
		g.endReign(r)
	}
	if term == 0 {
		return
	}
	g.reignMu.Lock()
	defer g.reignMu.Unlock()
	// A second opening entry could be applied after the first one's reign has
	// ended, but before that reign's last proposals.
	if g.opening != term && g.reign.Load() == nil {
		g.opening = term
		c.raft.ApplyLog(hraft.Log{Extensions: termTag(term)}, 0)
	}
}

// beginReign is called when any replica's opening entry is applied. It returns
// the reign, if that is this replica's.
func (g *Group) beginReign(c *core, opened Reign) *reign {
	g.reignMu.Lock()
	defer g.reignMu.Unlock()
	if g.opening != opened.Term {
		return nil
	}
	g.opening = 0
	defer g.review.Raise()
	if c.rightfulTerm() != opened.Term {
		return nil
	}
	r := &reign{Reign: opened, core: c, tag: termTag(opened.Term), ended: make(chan struct{})}
	g.reign.Store(r)
	g.log.Info("leading", "term", opened.Term)
	g.sm.Lead(opened)
	r.begun.Store(true)
	g.woken.Store(true)
	g.host.beat.due.Raise()
	return r
}

// endReign ends r, unless it is nil or over. The state machine has been told
// by the time that g.reign changes.
func (g *Group) endReign(r *reign) {
	if r == nil {
		return
	}
	g.reignMu.Lock()
	defer g.reignMu.Unlock()
	if g.reign.Load() != r {
		return
	}
	close(r.ended)
	g.host.beat.settle(r)
	g.sm.Follow()
	g.reign.Store(nil)
	if g.ctx.Err() == nil {
		g.log.Info("no longer leading", "term", r.Term)
	}
	g.review.Raise()
}

func (r *reign) over() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}
