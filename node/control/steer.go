package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

const (
	// A leader checks its group this often while replicas move, and otherwise.
	busyInterval = 20 * time.Millisecond
	idleInterval = 500 * time.Millisecond
	// A preferred leader must stay healthy this long before it is given the
	// group, so that a flapping node does not pause it again and again.
	handBackAfter = 2 * time.Second
	stepTimeout   = 5 * time.Second
)

type action string

const (
	wait       action = "wait"
	addLearner action = "add learner"
	promote    action = "promote"
	remove     action = "remove"
	transfer   action = "transfer leadership"
	arrived    action = "arrived"
)

// nextStep returns the one change that brings a group, led by self, nearer to
// the target. It never makes a voter of a node that is not keeping up, nor
// removes a voter that the live majority needs or before its successor is in.
func nextStep(self link.ID, members []raft.Member, placed *cluster.Shard) (action, link.ID) {
	ready := func(m raft.Member) bool { return m.ID == self || m.Live && m.CaughtUp }
	var voters, readyVoters int
	var extra []raft.Member
	for _, m := range members {
		wanted := slices.Contains(placed.Target, m.ID)
		switch {
		case !m.Voter && !wanted:
			return remove, m.ID
		case !m.Voter && ready(m):
			return promote, m.ID
		case m.Voter:
			voters++
			if ready(m) {
				readyVoters++
			}
			if !wanted {
				extra = append(extra, m)
			}
		}
	}
	for _, id := range placed.Target {
		if _, found := member(members, id); !found {
			return addLearner, id
		}
	}
	if voters <= len(placed.Target) {
		if len(members) == len(placed.Target) && voters == len(members) {
			return arrived, ""
		}
		return wait, ""
	}
	// Those that are down go first, and the leader last.
	out := slices.MinFunc(extra, func(a, b raft.Member) int {
		return 2*trueFirst(!ready(a), !ready(b)) + trueFirst(a.ID != self, b.ID != self)
	})
	if ready(out) && readyVoters-1 < majority(voters-1) {
		return wait, ""
	}
	if out.ID != self {
		return remove, out.ID
	}
	for _, id := range append([]link.ID{placed.Preferred}, placed.Target...) {
		if m, _ := member(members, id); m.Voter && ready(m) {
			return transfer, id
		}
	}
	return wait, ""
}

// steer brings the group in line with the map whenever this node leads it.
func (c *Controller) steer(ctx context.Context, id slot.Shard, g *raft.Group) {
	var preferredSince time.Time
	for {
		changed, interval := c.view.Changed(), idleInterval
		status, placed := g.Status(), c.view.Load().Shard(id)
		if placed != nil && placed.Moving {
			interval = busyInterval
		}
		var err error
		if placed == nil || !status.Leading {
			preferredSince = time.Time{}
		} else {
			if act, _ := nextStep(c.mesh.Self(), status.Members, placed); act != wait && (act != arrived || placed.Moving) {
				err = c.step(ctx, id, g)
			}
			switch m, _ := member(status.Members, placed.Preferred); {
			case m.ID == c.mesh.Self() || !m.Voter || !m.Live:
				preferredSince = time.Time{}
			case preferredSince.IsZero():
				preferredSince = time.Now()
			case m.CaughtUp && time.Since(preferredSince) >= handBackAfter:
				preferredSince = time.Time{}
				err = c.handBack(ctx, id, g, m.ID)
			}
		}
		if err != nil {
			c.log.Debug("steering failed; will try again", "shard", id, "err", err)
			interval = idleInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			preferredSince = time.Time{}
		case <-time.After(interval):
		}
	}
}

// step makes one change. It acts on a map read through the control group and
// on a configuration confirmed after that: with a stale one of either, it could
// undo a move whose old replicas have been dropped.
func (c *Controller) step(ctx context.Context, id slot.Shard, g *raft.Group) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if _, err := c.Edit(ctx, Edit{Op: opSync}); err != nil {
		return err
	}
	m := c.view.Load()
	placed := m.Shard(id)
	status, err := confirmedStatus(ctx, g)
	if err != nil || placed == nil {
		return err
	}
	act, node := nextStep(c.mesh.Self(), status.Members, placed)
	switch act {
	case wait:
		return nil
	case arrived:
		_, err = c.Edit(ctx, Edit{Op: opSettle, Shard: id, Epoch: placed.Epoch})
		return err
	case addLearner:
		err = g.AddLearner(ctx, node)
	case promote:
		err = g.Promote(ctx, node)
	case remove:
		err = g.Remove(ctx, node)
	case transfer:
		err = g.Transfer(ctx, node)
	}
	if err == nil {
		c.log.Info("moving replicas", "shard", id, "step", act, "replica", m.NameOf(node))
	}
	return err
}

var errNotLeading = errors.New("this node does not lead the shard")

// confirmedStatus returns the status of a group that this node still leads,
// once everything in its log, and so its configuration, is committed.
func confirmedStatus(ctx context.Context, g *raft.Group) (raft.Status, error) {
	status := g.Status()
	for {
		confirmed := make(chan bool, 1)
		g.Confirm(func(ok bool) { confirmed <- ok })
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case ok := <-confirmed:
			now := g.Status()
			if !ok || !status.Leading || now.Term != status.Term {
				return status, errNotLeading
			}
			if now.Commit >= status.Last {
				return status, nil
			}
		}
		if !wakeup.Sleep(ctx, busyInterval) {
			return status, ctx.Err()
		}
	}
}

// handBack gives the group to its preferred leader, if that node is fit to lead.
func (c *Controller) handBack(ctx context.Context, id slot.Shard, g *raft.Group, to link.ID) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	r, err := askReport.call(ctx, c.mesh, to, struct{}{})
	if err != nil || r.Unfit != "" {
		return err
	}
	c.log.Info("spreading leaders", "shard", id, "to", c.view.Load().NameOf(to))
	return g.Transfer(ctx, to)
}
