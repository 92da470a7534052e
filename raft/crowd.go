package raft

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"quolist/raft/wakeup"
)

// Clients that wait for their replies split into two groups that take turns: one is
// in the round, and the other has just missed it. Each then pays for two rounds, and
// the node for twice as many. So a beat under load waits for as many bytes as were
// about when the last round ended, but no longer than a few rounds would take.
const (
	// Less than this in a round is no crowd, and is not kept waiting.
	crowdWakes, crowdBytes = 4, 16 << 10
	// A round of this size costs its bytes, and gains nothing from more.
	ampleBytes = 512 << 10

	gatheringRounds  = 3
	longestGathering = 3 * time.Millisecond

	// stragglerYields is how often a busy node gives way before a beat.
	stragglerYields = 3
)

// crowd decides when a beat that is due begins. Only arrive and hurry are safe for concurrent use.
type crowd struct {
	wakes, bytes atomic.Int64 // since the last beat began
	awaited      atomic.Int64 // the bytes that wait is waiting for, or 0
	urgent       atomic.Bool  // something has come that should not wait
	complete     wakeup.Signal

	timer    *time.Timer
	busy     int // counts down the beats since one had company
	expected int64
	deadline time.Time
}

func newCrowd() *crowd {
	return &crowd{complete: wakeup.NewSignal(), timer: time.NewTimer(0)}
}

func (c *crowd) arrive(bytes int) {
	c.wakes.Add(1)
	if have, want := c.bytes.Add(int64(bytes)), c.awaited.Load(); want > 0 && have >= want {
		c.complete.Raise()
	}
}

func (c *crowd) hurry() {
	c.urgent.Store(true)
	c.complete.Raise()
}

func (c *crowd) lacking() bool { return c.bytes.Load() < c.expected && !c.urgent.Load() }

// round is what a beat took.
type round struct {
	began        time.Time
	wakes, bytes int64
}

// wait returns when the next round should begin.
func (c *crowd) wait(ctx context.Context) round {
	// Whoever is waiting for a core may be about to add to this beat. With
	// cores to spare, giving way costs next to nothing.
	for range min(c.busy, stragglerYields) {
		yieldCPU()
		runtime.Gosched()
	}
	if left := time.Until(c.deadline); left > 0 && c.lacking() {
		c.awaited.Store(c.expected)
		c.timer.Reset(left)
		for late := false; !late && c.lacking(); {
			select {
			case <-c.complete:
			case <-c.timer.C:
				late = true
			case <-ctx.Done():
				late = true
			}
		}
		c.timer.Stop()
		c.awaited.Store(0)
	}
	c.urgent.Store(false)
	return round{time.Now(), c.wakes.Swap(0), c.bytes.Swap(0)}
}

// ended sets what to expect after a round that has been applied.
func (c *crowd) ended(r round, now time.Time) {
	if c.busy = max(c.busy-1, 0); r.wakes > 1 {
		c.busy = 2 * stragglerYields
	}
	c.expected = 0
	if about := r.bytes + c.bytes.Load(); about >= crowdBytes && r.wakes+c.wakes.Load() >= crowdWakes {
		c.expected = min(about-about/20, ampleBytes) // requests vary a little in size
		c.deadline = now.Add(min(gatheringRounds*now.Sub(r.began), longestGathering))
	}
}
