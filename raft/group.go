package raft

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"quolist/raft/link"
	"quolist/raft/snapshot"
	"quolist/raft/wakeup"
	"quolist/raft/wal"
)

// Group is this node's replica of one Raft group. It is safe for concurrent
// use, and the state machine may call Wake, Confirm and Status from any of
// its own methods.
type Group struct {
	host      *Host
	id        GroupID
	sm        StateMachine
	log       *slog.Logger
	store     *wal.Store
	snapshots *snapshot.Store
	floor     position // where its log ended when it was last dropped here

	core      atomic.Pointer[core] // replaced after a snapshot is installed
	applied   atomic.Uint64        // the last index that sm reflects
	base      atomic.Uint64        // the index of the snapshot that core knows of
	elections atomic.Uint64

	// storage is held to take or install a snapshot, and to replace core.
	storage sync.Mutex

	reignMu      sync.Mutex            // held around sm.Lead, sm.Next and sm.Follow
	reign        atomic.Pointer[reign] // nil between reigns; set under reignMu
	opening      uint64                // the term whose opening entry is on its way; guarded by reignMu
	woken        atomic.Bool           // Next may have something
	transferring atomic.Bool           // no reign may start
	transferMu   sync.Mutex

	review    wakeup.Signal // wakes supervise
	elect     wakeup.Signal // wakes runElections
	confirmer confirmer

	ctx    context.Context // ends when the replica stops for good
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

func openGroup(h *Host, id GroupID, sm StateMachine, founders []link.ID) (*Group, error) {
	floor, err := h.revive(id)
	if err != nil {
		return nil, err
	}
	snapshots, err := h.openSnapshots(id)
	if err != nil {
		return nil, err
	}
	g := &Group{
		host:      h,
		id:        id,
		sm:        sm,
		log:       h.log.With("group", id),
		store:     h.wal.Group(id),
		snapshots: snapshots,
		floor:     floor,
		review:    wakeup.NewSignal(),
		elect:     wakeup.NewSignal(),
		confirmer: newConfirmer(),
	}
	g.ctx, g.cancel = context.WithCancel(h.ctx)
	if err = g.found(founders); err == nil {
		err = g.load()
	}
	if err != nil {
		g.cancel()
		return nil, err
	}
	return g, nil
}

func (g *Group) start() {
	g.tasks.Go(g.supervise)
	g.tasks.Go(g.runElections)
	g.tasks.Go(g.runConfirms)
	g.review.Raise()
}

// stop returns once nothing of the replica is running.
func (g *Group) stop() {
	g.cancel()
	g.storage.Lock()
	defer g.storage.Unlock()
	g.core.Load().shutDown()
	g.tasks.Wait()
}

// fail stops a replica whose stored state cannot be trusted, and reports it.
func (g *Group) fail(err error) {
	if g.ctx.Err() != nil {
		return
	}
	g.cancel()
	g.log.Error("replica stopped", "reason", err)
	g.host.reportDamage(fmt.Errorf("group %d: %w", g.id, err))
}

// running returns the core, or nil if it has been halted.
func (g *Group) running() *core {
	if c := g.core.Load(); !c.halted() {
		return c
	}
	return nil
}

// supervise reacts to changes of role, links and disk health.
func (g *Group) supervise() {
	for g.review.Wait(g.ctx) {
		g.reviewReign()
		if c := g.running(); c != nil {
			c.announceCommit()
			if c.leaderless() {
				g.elect.Raise()
			} else {
				c.electionOver()
			}
		}
	}
	g.endReign(g.reign.Load())
	g.core.Load().resign()
}

// Status is a replica's view of its group.
type Status struct {
	Leader  link.ID // "" if none is known and reachable
	Leading bool    // the state machine is in a reign

	Term, Commit, Applied, Last, SnapshotIndex uint64

	Elections uint64 // new terms seen since Start
	Members   []Member
}

// Member is one replica of a group. Only the leader knows more than ID and Voter.
type Member struct {
	ID       link.ID
	Voter    bool
	Live     bool   // it is linked, and its replica has answered on that link
	CaughtUp bool   // it is live and at most a moment behind
	Match    uint64 // the last index that it is known to hold
}

// Status returns what this replica knows now.
func (g *Group) Status() Status {
	c, r := g.core.Load(), g.reign.Load()
	s := Status{
		Leading:       r != nil && r.begun.Load(),
		Term:          c.raft.CurrentTerm(),
		Applied:       g.applied.Load(),
		Commit:        max(c.raft.CommitIndex(), g.applied.Load()),
		Last:          c.raft.LastIndex(),
		SnapshotIndex: g.base.Load(),
		Elections:     g.elections.Load(),
		Members:       c.members(),
	}
	if s.Leading || !c.halted() && !c.leaderless() {
		s.Leader = c.leader()
	}
	return s
}
