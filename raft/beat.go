package raft

import (
	"slices"
	"sync"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// maxProposals is how many entries a group may add to one beat.
const maxProposals = 4

// beat proposes for all of a node's groups at once, so that a round costs one
// sync and one write to each peer however many groups take part. Whatever
// arrives during a round waits for the next, which under load waits for company
// (crowd.go). A lone proposal waits for nothing.
//
// A group that is slow misses beats until its entries are applied. It delays
// the others by a few milliseconds, once.
type beat struct {
	host  *Host
	due   wakeup.Signal
	pulse *pulse
	rest  rest
	crowd *crowd

	sent      latch        // cores that have to append, and followers to be sent to
	applied   latch        // reigns whose proposals have to be applied
	gathering sync.RWMutex // write-locked until the beat's entries are in the log
	peers     []link.ID    // those to whom this beat has queued appends
}

func newBeat(h *Host) *beat {
	return &beat{
		host:    h,
		due:     wakeup.NewSignal(),
		pulse:   newPulse(),
		crowd:   newCrowd(),
		sent:    latch{emptied: wakeup.NewSignal()},
		applied: latch{emptied: wakeup.NewSignal()},
	}
}

// Wake says that the state machine's Next has something, of about this many more
// bytes. It is cheap, never blocks, and does not call the state machine itself.
func (g *Group) Wake(bytes int) {
	g.host.beat.crowd.arrive(bytes)
	if !g.woken.Load() && !g.woken.Swap(true) {
		g.host.beat.due.Raise()
	}
}

// Hurry is Wake for something that other work waits behind, so that it had better
// not wait for company.
func (g *Group) Hurry() {
	g.host.beat.crowd.hurry()
	g.Wake(0)
}

func (b *beat) run() {
	for b.due.Wait(b.host.ctx) {
		round := b.crowd.wait(b.host.ctx)
		if !b.gather() {
			continue
		}
		for _, id := range b.peers {
			if conn := b.host.mesh.Conn(id); conn != nil {
				conn.Flush()
			}
		}
		if b.host.wal.Sync(b.host.wal.Mark()) != nil {
			return
		}
		b.applied.wait(b.pulse)
		b.crowd.ended(round, time.Now())
	}
}

// gather proposes what the groups have, and waits until it is in the log's
// buffer and the links' queues. It reports whether there was anything.
func (b *beat) gather() (proposed bool) {
	b.gathering.Lock()
	defer b.gathering.Unlock()
	b.peers = b.peers[:0]
	for _, g := range b.host.all() {
		if r := g.reign.Load(); r != nil && g.woken.Load() && r.unapplied.Load() == 0 && !r.over() {
			proposed = b.propose(g, r) || proposed
		}
	}
	b.sent.wait(b.pulse)
	return proposed
}

func (b *beat) propose(g *Group, r *reign) bool {
	// The lock keeps these entries ahead of the next reign's opening one.
	g.reignMu.Lock()
	defer g.reignMu.Unlock()
	if r.over() {
		return false
	}
	g.woken.Store(false)
	entries, more := make([][]byte, 0, maxProposals), true
	for i := 0; more && i < maxProposals; i++ {
		var entry []byte
		if entry, more = g.sm.Next(); len(entry) > 0 {
			entries = append(entries, entry)
		}
	}
	if more {
		g.Hurry()
	}
	if len(entries) == 0 {
		return false
	}
	r.unapplied.Store(int32(len(entries)))
	b.applied.expect(r)
	b.sent.expect(r.core)
	r.core.eachIdleFollower(r.Term, func(f *follower) {
		b.sent.expect(f)
		if !slices.Contains(b.peers, f.id) {
			b.peers = append(b.peers, f.id)
		}
	})
	for _, entry := range entries {
		r.core.raft.ApplyLog(hraft.Log{Data: entry, Extensions: r.tag}, 0)
	}
	return true
}

// settle says that a reign has no proposals left to wait for.
func (b *beat) settle(r *reign) {
	b.applied.arrive(r)
	if r.core.group.woken.Load() {
		b.due.Raise()
	}
}

// awaitGathered lets a group that syncs as it appends share the beat's sync.
func (b *beat) awaitGathered() {
	b.gathering.RLock()
	defer b.gathering.RUnlock()
}
