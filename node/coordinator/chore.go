package coordinator

import (
	"context"
	"errors"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
)

// ErrInterrupted says that a leader changed or a shard fell silent. The work may
// be started again.
var ErrInterrupted = errors.New("interrupted by a failover")

// choreTime bounds the calls that a chore makes while clients wait for its keys.
const choreTime = time.Second

// chore is the cluster's own work, in an epoch to itself.
type chore struct {
	// hold says what to hold, or why the chore cannot run.
	hold func(e *epoch) error
	// plan runs under the holds. What it plans is committed unless it fails.
	plan func(e *epoch) error
	done chan error
}

// do has Run do a chore, and waits for it to be committed.
func (c *Coordinator) do(ctx context.Context, ch chore) error {
	ch.done = make(chan error, 1)
	select {
	case c.chores <- ch:
		c.wake.Raise()
	case <-c.over:
		return ErrInterrupted
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-ch.done:
		return err
	case <-c.over:
		return ErrInterrupted
	}
}

// runChore is one turn of Run. It returns the plans to deliver, and whether the
// reign goes on.
func (c *Coordinator) runChore(e *epoch, ch chore, plans []wire.Committed) ([]wire.Committed, bool) {
	err := ch.hold(e)
	c.advance(plans, e)
	if err == nil {
		c.awaitHolds(e.ctx, e)
		for _, p := range e.ordered {
			if p.wanted() && !p.held {
				err = ErrInterrupted
			}
		}
	}
	if e.startPlanning(); err == nil {
		reign := e.ctx
		var cancel context.CancelFunc
		e.ctx, cancel = context.WithTimeout(reign, choreTime)
		err = ch.plan(e)
		cancel()
		e.ctx = reign
	}
	if err != nil {
		ch.done <- err
		return nil, true
	}
	for _, p := range e.ordered {
		p.ServeFrom = uint64(len(p.Ops))
	}
	e.cut(&txn{}, func(p *part) bool { return len(p.Ops) > 0 })
	plans, err = c.commit(e)
	ch.done <- err
	return plans, err == nil || errors.Is(err, errVoid)
}

func (e *epoch) holdEverything() error {
	for _, p := range e.ordered {
		p.holdAll = p.shard != slot.Control
	}
	return nil
}
