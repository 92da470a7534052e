package raft

import (
	"testing"
	"time"
)

func TestOnlyACrowdIsWaitedFor(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		last     round
		queued   int
		expected int64
		patience time.Duration
	}{
		"one client's large push": {last: round{now, 1, 1 << 20}},
		"many small pushes":       {last: round{now, 50, 6000}},
		"pipelines":               {round{now.Add(-200 * time.Microsecond), 10, 60_000}, 40_000, 95_000, 600 * time.Microsecond},
		"a slow, large round":     {round{now.Add(-time.Second), 10, 8 << 20}, 0, ampleBytes, longestGathering},
	} {
		crowd := newCrowd()
		crowd.arrive(c.queued)
		crowd.ended(c.last, now)
		if crowd.expected != c.expected || c.expected > 0 && crowd.deadline.Sub(now) != c.patience {
			t.Errorf("after %s, it waits %v for %d bytes", name, crowd.deadline.Sub(now), crowd.expected)
		}
	}
}

func TestWaitEndsWithTheCrowdOrSomethingUrgent(t *testing.T) {
	for want, last := range map[int64]func(*crowd){
		100: func(c *crowd) { c.arrive(40) },
		60:  (*crowd).hurry,
	} {
		c := newCrowd()
		c.expected, c.deadline = 100, time.Now().Add(time.Hour)
		go func() {
			until(t.Context(), func() bool { return c.awaited.Load() != 0 })
			c.arrive(60)
			last(c)
		}()
		if got := c.wait(t.Context()); got.bytes != want {
			t.Errorf("the round has %d bytes, want %d", got.bytes, want)
		}
	}
}
