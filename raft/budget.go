package raft

import (
	"sync/atomic"
	"time"
)

const (
	// For this long after a start the live data may still be in the log, so a log
	// that was there already is not over budget.
	replayTime = 30 * time.Second

	// A log is in a lull once it grows by less than lullBytes in lullTime.
	lullBytes = 2 << 20
	lullTime  = 2 * time.Second

	// A log that has no lull is shortened all the same, but seldom enough to cause no
	// more bytes of snapshot a second than this.
	leisurelyRate = 16 << 20

	// A snapshot keeps whatever is popped meanwhile in memory, beside what is pushed.
	// So it hurries once the log has grown by an eighth of the live data, or by this.
	leastTurnover = 32 << 20
)

// logBudget is the sizes that the shared log is kept to.
type logBudget struct {
	// most grows with the state, so that a byte appended causes at most one byte of
	// snapshot. A log that is little more than the live data, as that of a growing
	// backlog is, stays: a snapshot would only write the same bytes again.
	most int64
	// short is for a node that has time to spare. A restart reads a snapshot several
	// times faster than it replays a log.
	short int64
	live  int64
}

func (h *Host) logBudget() logBudget {
	var stored, live int64
	for _, g := range h.all() {
		_, size := g.snapshots.Latest()
		stored += size
		if sm, ok := g.sm.(Sized); ok {
			live += sm.Size()
		}
	}
	least := h.config.LogBytes
	if time.Since(h.opened) < replayTime {
		least = max(least, h.inherited)
	}
	return logBudget{most: max(least, stored, live+live/2), short: max(least, live/8), live: live}
}

// hasRoom reports whether the disk can take a snapshot of everything, and go on logging.
func (h *Host) hasRoom(budget logBudget) bool {
	free, err := h.config.FS.Free(h.config.Dir)
	return err == nil && free > budget.live+2*h.config.LogBytes
}

// logTrend follows the log's size, to tell when to compact it and in what hurry.
type logTrend struct {
	last      int64
	mark      int64     // its size when it last shrank, or grew by lullBytes
	moved     time.Time // when that was
	lastShort time.Time // or when shortening it last ended

	// Shared with the compaction.
	begun     atomic.Int64 // the size when the current compaction or snapshot began
	shorten   atomic.Bool  // the short budget applies
	shortened atomic.Bool  // a compaction to the short budget has ended
	gentle    atomic.Bool  // commits are being made, and the compaction can afford to give way
}

// overBudget records the log's size, and reports whether it is to be compacted.
func (t *logTrend) overBudget(size int64, budget logBudget, now time.Time) bool {
	t.gentle.Store(size != t.last && size <= budget.most+budget.most/2 &&
		size-t.begun.Load() <= max(budget.live/8, leastTurnover))
	if t.last = size; size < t.mark || size >= t.mark+lullBytes {
		t.mark, t.moved = size, now
	}
	if t.shortened.Swap(false) || size <= budget.short || t.lastShort.IsZero() {
		t.lastShort = now
	}
	patience := max(lullTime, time.Duration(budget.live/leisurelyRate)*time.Second)
	shorten := size > budget.short && (now.Sub(t.moved) >= lullTime || now.Sub(t.lastShort) >= patience)
	t.shorten.Store(shorten)
	return shorten || size > budget.most
}
