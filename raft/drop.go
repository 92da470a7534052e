package raft

import (
	"errors"
	"fmt"
	"maps"
	"math"

	hraft "github.com/hashicorp/raft"
)

// A node that drops a replica may be given the group again under the same ID.
// As it catches up it passes through old configurations in which it is a
// voter, and peers that are behind still count it as one, but it has forgotten
// the entries that it acknowledged. So a drop keeps the term, the vote and the
// floor, which is where the log ended, and the next replica takes no part in
// elections until its log is back at the floor.

// Values of keyDropping.
const (
	notDropped uint64 = iota
	dropping          // an interrupted drop is finished, not mistaken for damage
	dropped
)

var errBelowFloor = errors.New("this replica has yet to regain the entries that it dropped")

// Drop stops this node's replica of a group, if it runs, and deletes its
// entries and snapshot. The group can never be founded here again.
func (h *Host) Drop(id GroupID) error {
	h.lifecycle.Lock()
	defer h.lifecycle.Unlock()
	if h.ctx.Err() != nil {
		return ErrStopped
	}
	if g := h.all()[id]; g != nil {
		g.stop()
		groups := maps.Clone(h.all())
		delete(groups, id)
		h.groups.Store(&groups)
	}
	if h.dropStage(id) == notDropped {
		if err := h.beginDrop(id); err != nil {
			return fmt.Errorf("drop group %d: %w", id, err)
		}
	}
	return h.finishDrop(id)
}

func (h *Host) dropStage(id GroupID) uint64 {
	stage, _ := h.wal.Group(id).GetUint64(keyDropping)
	return stage
}

func (h *Host) beginDrop(id GroupID) error {
	store := h.wal.Group(id)
	end, err := h.storedEnd(id)
	if err == nil && h.floor(id).behind(end) {
		err = store.Set(keyFloor, appendNumbers(nil, end.Term, end.Index))
	}
	if err != nil {
		return err
	}
	return store.SetUint64(keyDropping, dropping)
}

// storedEnd returns where a stopped replica's snapshot and log end.
func (h *Host) storedEnd(id GroupID) (end position, err error) {
	store := h.wal.Group(id)
	var entry hraft.Log
	last, err := store.LastIndex()
	if err == nil {
		err = store.GetLog(last, &entry)
	}
	if err != nil && !errors.Is(err, hraft.ErrLogNotFound) {
		return end, err
	}
	end = position{entry.Term, entry.Index}
	snapshots, err := h.openSnapshots(id)
	if err != nil {
		return end, err
	}
	metas, err := snapshots.List()
	for _, meta := range metas {
		if base := (position{meta.Term, meta.Index}); end.behind(base) {
			end = base
		}
	}
	return end, err
}

func (h *Host) floor(id GroupID) position {
	record, _ := h.wal.Group(id).Get(keyFloor)
	d := decoder{rest: record}
	return position{Term: d.number(), Index: d.number()}
}

// finishDrop does nothing unless a drop has begun.
func (h *Host) finishDrop(id GroupID) error {
	if h.dropStage(id) != dropping {
		return nil
	}
	store := h.wal.Group(id)
	snapshots, err := h.openSnapshots(id)
	if err == nil {
		err = errors.Join(snapshots.Remove(), store.DeleteRange(0, math.MaxUint64), store.SetUint64(keySnapshot, 0))
	}
	if err != nil {
		return fmt.Errorf("drop group %d: %w", id, err)
	}
	return store.SetUint64(keyDropping, dropped)
}

// revive readies a group's store for a replica, and returns its floor.
func (h *Host) revive(id GroupID) (position, error) {
	err := h.finishDrop(id)
	if err == nil && h.dropStage(id) == dropped {
		err = h.wal.Group(id).SetUint64(keyDropping, notDropped)
	}
	return h.floor(id), err
}

// belowFloor reports whether the replica must neither vote nor stand.
func (c *core) belowFloor() bool {
	tail, _ := c.end()
	return tail.behind(c.group.floor)
}
