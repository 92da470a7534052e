package raft

import (
	"errors"
	"fmt"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

const (
	// followerAllowance is how many budgets the log may grow to for the sake
	// of followers that are behind. Beyond it they get a snapshot.
	followerAllowance = 3

	snapshotRetry = 2 * time.Second
)

func (h *Host) runCompaction() {
	for failing := false; h.compact.Wait(h.ctx); {
		err := h.compactLog()
		if err != nil && h.ctx.Err() == nil {
			if !failing {
				h.log.Warn("cannot compact the log; will keep trying", "reason", err)
			}
			wakeup.Sleep(h.ctx, snapshotRetry)
		}
		failing = err != nil
	}
}

// compactLog snapshots the groups whose entries keep the log over its budget,
// idle ones included, and trims it.
func (h *Host) compactLog() (err error) {
	limits := h.logBudget()
	budget, trim := limits.most, h.wal.Trim
	h.trend.begun.Store(h.wal.Size())
	if h.trend.shorten.Load() {
		defer h.trend.shortened.Store(true)
		if h.hasRoom(limits) { // shortening is optional, and must not fill the disk
			budget, trim = limits.short, h.trimGently
		}
	}
	spareFollowers := h.wal.Size() <= followerAllowance*limits.most
	held := make(map[GroupID]bool) // groups that another snapshot would not free
	for id, g := range h.all() {
		held[id] = !g.release(spareFollowers)
	}
	trim(budget)
	for _, id := range h.wal.Pinning(budget) {
		// A group whose storage is locked is getting a snapshot already.
		if g := h.all()[id]; g != nil && !held[id] && g.storage.TryLock() {
			err = errors.Join(err, g.takeSnapshot())
			g.storage.Unlock()
			g.release(spareFollowers)
		}
	}
	trim(budget)
	if err != nil || h.wal.Size() <= followerAllowance*limits.most || spareFollowers {
		return err
	}
	return h.carryStuckGroups(limits.most)
}

// carryStuckGroups frees the log from entries that no snapshot can cover, as
// in a group that has no majority to say whether they are committed.
func (h *Host) carryStuckGroups(budget int64) error {
	if err := h.wal.Carry(budget); err != nil {
		if errors.Is(err, vfs.ErrDamaged) {
			h.reportDamage(err)
		}
		return err
	}
	if err := h.wal.Sync(h.wal.Mark()); err != nil {
		return err
	}
	h.wal.Trim(budget)
	return nil
}

// release lets the log reclaim what the snapshot covers, and reports whether
// it held nothing back for a follower.
func (g *Group) release(spareFollowers bool) bool {
	c := g.running()
	if c == nil {
		return false
	}
	base := g.base.Load()
	index := base
	if spareFollowers {
		index = c.releasable(base)
	}
	g.store.Release(index)
	return index == base
}

// Snapshot takes a snapshot now, unless nothing has been applied since the
// last, and trims the shared log as far as the other groups allow.
func (g *Group) Snapshot() error {
	g.storage.Lock()
	defer g.storage.Unlock()
	if g.running() == nil {
		return ErrStopped
	}
	if err := g.takeSnapshot(); err != nil {
		return err
	}
	for _, other := range g.host.all() {
		other.release(true)
	}
	g.host.wal.Trim(0)
	return nil
}

// takeSnapshot is called with g.storage held.
func (g *Group) takeSnapshot() error {
	c := g.running()
	if c == nil || g.applied.Load() <= g.base.Load() {
		return nil
	}
	if err := c.raft.Snapshot().Error(); errors.Is(err, hraft.ErrNothingNewToSnapshot) {
		return nil
	} else if err != nil {
		return fmt.Errorf("snapshot group %d: %w", g.id, err)
	}
	index, size := g.snapshots.Latest()
	g.log.Debug("took a snapshot", "index", index, "bytes", size)
	return g.rebase(index)
}
