package raft

import (
	"errors"
	"io"
	"time"

	hraft "github.com/hashicorp/raft"
)

// applier is the state machine as hashicorp/raft sees it. Its methods run on
// one goroutine.
type applier struct {
	core  *core
	reign *reign // the one that the last opening entry began here, even if it is over
	fed   uint64 // the last index that hashicorp/raft has passed in
}

// Apply passes a committed entry on. An empty one opens a reign.
func (a *applier) Apply(entry *hraft.Log) any {
	if !a.fresh(entry.Index) {
		return nil
	}
	g := a.core.group
	if r := g.reign.Load(); r != nil && r.Term != entry.Term {
		g.endReign(r)
	}
	if len(entry.Data) == 0 {
		g.applied.Store(entry.Index)
		a.reign = g.beginReign(a.core, Reign{Term: entry.Term, Index: entry.Index})
		return nil
	}
	g.sm.Apply(Entry{Index: entry.Index, Term: entry.Term, Data: entry.Data})
	g.applied.Store(entry.Index)
	if r := a.reign; r != nil && r.Term == entry.Term && r.unapplied.Add(-1) == 0 {
		g.host.beat.settle(r)
	}
	return nil
}

// StoreConfiguration counts a change of members as applied. Without it,
// hashicorp/raft refuses to snapshot until an ordinary entry follows.
func (a *applier) StoreConfiguration(index uint64, _ hraft.Configuration) {
	if a.fresh(index) {
		a.core.group.applied.Store(index)
	}
}

// fresh reports whether the entry at index is to be applied. A new core
// starts from the snapshot, which the state machine may already have passed.
func (a *applier) fresh(index uint64) bool {
	a.fed = index
	return !a.core.halted() && index > a.core.group.applied.Load()
}

// Snapshot captures the state, which hashicorp/raft labels with a.fed.
func (a *applier) Snapshot() (hraft.FSMSnapshot, error) {
	if a.core.halted() || a.fed != a.core.group.applied.Load() {
		return nil, errors.New("the replica is restarting")
	}
	return capture{a.core, a.core.group.sm.Snapshot()}, nil
}

// Restore is never called, because no install reaches hashicorp/raft.
func (a *applier) Restore(io.ReadCloser) error { return errors.ErrUnsupported }

// capture is a snapshot that is yet to be written.
type capture struct {
	core  *core
	write func(io.Writer) error
}

// Persist writes the snapshot. A follower applies entries before it has
// synced them, so the log is flushed too, lest a crash leave it shorter.
func (s capture) Persist(sink hraft.SnapshotSink) error {
	host := s.core.host
	host.trend.begun.Store(host.wal.Size())
	if err := s.write(&snapshotWriter{ctx: s.core.ctx, trend: &host.trend, w: sink, began: time.Now()}); err != nil {
		return err
	}
	_, mark := s.core.end()
	return host.wal.Sync(mark)
}

// Release has nothing to free.
func (capture) Release() {}
