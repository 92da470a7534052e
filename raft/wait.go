package raft

import (
	"context"
	"slices"
	"sync"
	"time"

	"quolist/raft/wakeup"
)

// until polls a condition that is expected within milliseconds, and reports
// whether it came true before ctx ended.
func until(ctx context.Context, condition func() bool) bool {
	for !condition() {
		if !wakeup.Sleep(ctx, time.Millisecond) {
			return false
		}
	}
	return true
}

// pulse bounds one goroutine's waits on the hot path. Setting a timer for
// each wait would cost a system call to wake Go's poller, so all the waits in
// a period share one.
type pulse struct {
	timer *time.Timer
	fired wakeup.Signal
	armed bool
}

const pulsePeriod = 3 * time.Millisecond

func newPulse() *pulse {
	p := &pulse{fired: wakeup.NewSignal(), armed: true}
	p.timer = time.AfterFunc(pulsePeriod, p.fired.Raise)
	return p
}

// briefly receives from ch, giving up after one to two pulse periods.
func briefly[T any](p *pulse, ch <-chan T) (v T, ok bool) {
	for range 2 {
		if !p.armed {
			p.armed = true
			p.timer.Reset(pulsePeriod)
		}
		select {
		case v = <-ch:
			return v, true
		case <-p.fired:
			p.armed = false
		}
	}
	return v, false
}

// latch lets one goroutine wait briefly for a set of parties.
type latch struct {
	mu       sync.Mutex
	expected []any
	emptied  wakeup.Signal
}

func (l *latch) expect(party any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expected = append(l.expected, party)
}

// arrive reports whether party was expected, in which case wait has yet to return.
func (l *latch) arrive(party any) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.expected, party)
	if i < 0 {
		return false
	}
	l.expected = slices.Delete(l.expected, i, i+1)
	if len(l.expected) == 0 {
		l.emptied.Raise()
	}
	return true
}

// wait returns when all have arrived, or else forgets those who have not.
func (l *latch) wait(p *pulse) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for patient := true; patient && len(l.expected) > 0; {
		l.mu.Unlock()
		_, patient = briefly(p, l.emptied)
		l.mu.Lock()
	}
	l.expected = slices.Delete(l.expected, 0, len(l.expected))
}
