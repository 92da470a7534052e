package raft

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

const (
	// catchUpTimeout is how long a promotion or transfer waits for its target.
	catchUpTimeout = time.Second
	// transferTimeout bounds the pause in service if a transfer goes wrong.
	transferTimeout = time.Second
	// changeTimeout is how long a change of members may wait for the one before.
	changeTimeout = 5 * time.Second
)

// AddLearner adds a member that does not vote. It does nothing to one that exists.
func (g *Group) AddLearner(ctx context.Context, id link.ID) error {
	if c := g.core.Load(); !c.hasMember(id) {
		c.forget(id)
	}
	return g.reconfigure(ctx, func(r *hraft.Raft, timeout time.Duration) hraft.Future {
		return r.AddNonvoter(hraft.ServerID(id), hraft.ServerAddress(id), 0, timeout)
	})
}

// Promote makes a learner a voter, or fails with ErrLagging.
func (g *Group) Promote(ctx context.Context, id link.ID) error {
	if _, err := g.awaitCaughtUp(ctx, id); err != nil {
		return err
	}
	return g.reconfigure(ctx, func(r *hraft.Raft, timeout time.Duration) hraft.Future {
		return r.AddVoter(hraft.ServerID(id), hraft.ServerAddress(id), 0, timeout)
	})
}

// Remove takes a member out of the group. A leader that removes itself steps down.
func (g *Group) Remove(ctx context.Context, id link.ID) error {
	return g.reconfigure(ctx, func(r *hraft.Raft, timeout time.Duration) hraft.Future {
		return r.RemoveServer(hraft.ServerID(id), 0, timeout)
	})
}

// reconfigure waits for a change of members to commit. After an error the
// change may still take effect.
func (g *Group) reconfigure(ctx context.Context, change func(*hraft.Raft, time.Duration) hraft.Future) error {
	c := g.running()
	if c == nil || c.leading() == 0 {
		return ErrNotLeader
	}
	timeout := changeTimeout
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Millisecond, min(timeout, time.Until(deadline)))
	}
	// A future can hang for ever once its instance has shut down.
	result := make(chan error, 1)
	go func() { result <- change(c.raft, timeout).Error() }()
	select {
	case err := <-result:
		if err != nil && c.leading() == 0 {
			return fmt.Errorf("%w: %w", ErrNotLeader, err)
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-c.ctx.Done():
		return ErrStopped
	}
}

// member returns what the leader knows of id.
func (c *core) member(id link.ID) Member {
	members := c.members()
	if i := slices.IndexFunc(members, func(m Member) bool { return m.ID == id }); i >= 0 {
		return members[i]
	}
	return Member{}
}

func (g *Group) awaitCaughtUp(ctx context.Context, id link.ID) (*core, error) {
	c := g.running()
	if c == nil || c.leading() == 0 {
		return nil, ErrNotLeader
	}
	if !c.hasMember(id) {
		return nil, fmt.Errorf("%s is not a member of group %d", id, g.id)
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	var m Member
	until(ctx, func() bool {
		m = c.member(id)
		return m.CaughtUp || g.host.mesh.Conn(id) == nil
	})
	if !m.CaughtUp {
		return nil, fmt.Errorf("%s in group %d: %w", id, g.id, ErrLagging)
	}
	return c, nil
}

// Transfer hands leadership to a voter that is live, caught up and fit. If it
// fails, this replica goes on leading, though perhaps in a new reign.
func (g *Group) Transfer(ctx context.Context, to link.ID) error {
	g.transferMu.Lock()
	defer g.transferMu.Unlock()
	c, err := g.awaitCaughtUp(ctx, to)
	if err != nil || to == c.self {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	if err := c.transfer(ctx, to); err != nil {
		return fmt.Errorf("transfer group %d to %s: %w", g.id, to, err)
	}
	return nil
}

func (c *core) transfer(ctx context.Context, to link.ID) error {
	g, term := c.group, c.leading()
	// Asking first spares the clients a pause for a transfer that is bound to fail.
	if s, err := ask[standing](ctx, c, to, kindPoll, poll{}); err != nil || !s.Eligible {
		return cmp.Or(err, errDeclined)
	}

	g.reignMu.Lock() // a reign that is beginning has to be seen below
	g.transferring.Store(true)
	g.reignMu.Unlock()
	defer g.review.Raise()
	defer g.transferring.Store(false)
	r := g.reign.Load()
	g.endReign(r)

	level := func() bool {
		tail, _ := c.end()
		return c.leading() != term || c.member(to).Match >= tail.Index && (r == nil || r.unapplied.Load() == 0)
	}
	if !until(ctx, level) {
		return ErrLagging
	}
	if _, err := ask[bool](ctx, c, to, kindNominate, nomination{Term: term, Yielding: true}); err != nil {
		return err
	}
	if !until(ctx, func() bool { return c.leading() == 0 && c.leader() != "" }) {
		return ctx.Err()
	}
	if winner := c.leader(); winner != to {
		return fmt.Errorf("%s won the election", winner)
	}
	return nil
}

// Handover gives away every leadership that it can, and keeps this node from
// taking any other. Its replicas go on voting and storing entries.
func (h *Host) Handover(ctx context.Context) {
	h.leaving.Store(true)
	var transfers sync.WaitGroup
	for _, g := range h.all() {
		transfers.Go(func() { g.handOver(ctx) })
	}
	transfers.Wait()
}

func (g *Group) handOver(ctx context.Context) {
	c := g.core.Load()
	heirs := slices.DeleteFunc(c.members(), func(m Member) bool { return !m.Voter || m.ID == c.self })
	slices.SortStableFunc(heirs, func(a, b Member) int { return cmp.Compare(b.Match, a.Match) })
	for _, heir := range heirs {
		if c.leading() == 0 {
			return
		}
		if err := g.Transfer(ctx, heir.ID); err != nil {
			g.log.Info("could not hand over", "reason", err)
		}
	}
}
