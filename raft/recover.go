package raft

import (
	"context"
	"fmt"
	"io"
	"slices"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/vfs"
)

// position identifies a log entry.
type position struct{ Term, Index uint64 }

// behind reports whether a log that ends at p would vote for one that ends
// at q, and not the other way round.
func (p position) behind(q position) bool {
	return p.Term < q.Term || p.Term == q.Term && p.Index < q.Index
}

// number reads a stable key, which counts as zero if it was never set.
func (g *Group) number(key []byte) uint64 {
	n, _ := g.store.GetUint64(key)
	return n
}

// found writes the first configuration of a group that has no stored state.
// hraft.BootstrapCluster stores the term first, and a crash right after that
// would leave a replica that has state but no members.
func (g *Group) found(founders []link.ID) error {
	last, err := g.store.LastIndex()
	snapshotIndex, _ := g.snapshots.Latest()
	if err != nil || len(founders) == 0 || last > 0 || snapshotIndex > 0 || g.number(keyTerm) > 0 {
		return err
	}
	var first hraft.Configuration
	for i, id := range founders {
		if id == "" || slices.Contains(founders[:i], id) {
			return fmt.Errorf("founder %q is empty or repeated", id)
		}
		first.Servers = append(first.Servers, hraft.Server{ID: hraft.ServerID(id), Address: hraft.ServerAddress(id)})
	}
	entry := &hraft.Log{Index: 1, Term: 1, Type: hraft.LogConfiguration, Data: hraft.EncodeConfiguration(first)}
	if err := g.store.StoreLog(entry); err != nil {
		return err
	}
	return g.store.SetUint64(keyTerm, 1)
}

// load brings the log and the state machine in line with the newest snapshot
// and starts a core on them. No other core may be running.
func (g *Group) load() error {
	base, tail, err := g.restoreNewest()
	if err != nil {
		return err
	}
	if err := g.rebase(base.Index); err != nil {
		return err
	}
	c, err := newCore(g, tail)
	if err != nil {
		return err
	}
	g.core.Store(c)
	return nil
}

// restoreNewest is the first half of load. It returns where the snapshot ends, and
// where the log does.
func (g *Group) restoreNewest() (base, tail position, err error) {
	metas, err := g.snapshots.List()
	if err != nil {
		return base, tail, err
	}
	if len(metas) > 0 {
		base = position{metas[0].Term, metas[0].Index}
	}
	tail, err = g.alignLog(base)
	if err != nil {
		return base, tail, err
	}
	if base.Index > g.applied.Load() {
		if err := g.restore(metas[0].ID); err != nil {
			return base, tail, fmt.Errorf("restore the snapshot at index %d: %w", base.Index, err)
		}
		g.applied.Store(base.Index)
	}
	return base, tail, nil
}

// rebase records that the snapshot at index is finished, so that its loss
// would be noticed even after the log under it has gone.
func (g *Group) rebase(index uint64) error {
	g.base.Store(index)
	if g.number(keySnapshot) == index {
		return nil
	}
	return g.store.SetUint64(keySnapshot, index)
}

// alignLog checks that the log carries on from the snapshot at base, and
// returns where the two end. A log that stops short of the snapshot or
// disagrees with it is what an install replaces, and is deleted.
func (g *Group) alignLog(base position) (position, error) {
	first, err := g.store.FirstIndex()
	if err != nil {
		return base, err
	}
	last, err := g.store.LastIndex()
	if err != nil {
		return base, err
	}
	switch recorded := g.number(keySnapshot); {
	case recorded > base.Index:
		return base, fmt.Errorf("%w: the snapshot at index %d is missing", vfs.ErrDamaged, recorded)
	case g.number(keyTerm) < base.Term:
		return base, fmt.Errorf("%w: there is a snapshot of term %d, but the log has no record of that term", vfs.ErrDamaged, base.Term)
	case last == 0:
		return base, nil
	case first > base.Index+1:
		return base, fmt.Errorf("%w: the log starts at index %d, but the snapshot ends at %d", vfs.ErrDamaged, first, base.Index)
	}
	var entry hraft.Log
	if first <= base.Index {
		if last >= base.Index {
			if err := g.store.GetLog(base.Index, &entry); err != nil {
				return base, err
			}
		}
		if entry.Term != base.Term {
			return base, g.store.DeleteRange(first, last)
		}
	}
	err = g.store.GetLog(last, &entry)
	return position{entry.Term, last}, err
}

func (g *Group) restore(id string) error {
	_, data, err := g.snapshots.Open(id)
	if err != nil {
		return err
	}
	defer func() { _ = data.Close() }()
	r := &watchedReader{ctx: g.ctx, r: data}
	if err = g.sm.Restore(r); r.err != nil {
		return r.err // whatever the state machine made of it
	}
	return err
}

// watchedReader stops when ctx ends, and remembers why reading failed.
type watchedReader struct {
	ctx context.Context
	r   io.Reader
	err error // never io.EOF
}

func (w *watchedReader) Read(p []byte) (n int, err error) {
	if err = w.ctx.Err(); err == nil {
		n, err = w.r.Read(p)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // only the bare value is a clean end
		w.err = err
	}
	return n, err
}
