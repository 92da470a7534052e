// Package coordinator runs the work that spans shards. There is one coordinator,
// on the control group's leader, and it works in epochs:
//
//  1. Hold: the keys of every waiting transaction are frozen on their shards.
//  2. Plan: the transactions become a list of ops for each shard. Where a result
//     is needed, the ops so far are tried on an overlay of that shard.
//  3. Commit: the plans go into the control group's log.
//  4. Apply: each shard runs its plan and releases its keys, in the entry that
//     takes the next epoch's holds.
//
// One holder cannot deadlock. Before step 3 nothing has happened, so a shard that
// does not answer only sends its transactions back to the queue. After it,
// recovery is delivering the plans: a new coordinator does that first, which also
// releases whatever its predecessor held.
package coordinator

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"quolist/engine"
	"quolist/engine/script"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/fault"
	"quolist/raft/link"
	"quolist/raft/wakeup"
	"quolist/router/acl"
)

const (
	// refuseAfter is how long a shard may be silent before its work is refused.
	refuseAfter = 2500 * time.Millisecond
	// recheck paces the loop while transactions wait for a silent shard.
	recheck = 20 * time.Millisecond
	// An epoch takes no more transactions once it has this many bytes of them.
	epochBytes = 4 << 20
)

// Config describes one reign of the control group.
type Config struct {
	Reign, Term uint64
	Mesh        *link.Mesh
	View        *cluster.View
	// Propose logs an item in the control group and returns its result.
	Propose func(ctx context.Context, kind wire.ItemKind, body []byte) ([]byte, error)
	// Inspect calls f with this node's replica of a shard, if it has one.
	Inspect func(shard slot.Shard, f func(*engine.Shard))
}

// Coordinator lives for one reign.
type Coordinator struct {
	config Config
	wake   wakeup.Signal // a transaction arrived or a shard answered
	chores chan chore
	over   chan struct{} // closed when Run returns

	mu      sync.Mutex
	arrived []*txn

	// The rest belongs to Run's goroutine.
	queue    []*txn
	queued   map[txnID]bool // in queue or in the current epoch
	epoch    wire.Epoch
	couriers map[slot.Shard]*courier
	scripts  *script.Runner
	passes   acl.Passes
	reach    map[string]reach // of the scripts that touched undeclared keys, by SHA
	timer    *time.Timer
	streams  uint64 // numbers exports and imports
}

// New returns a coordinator that accepts transactions; Run runs them.
func New(config Config) *Coordinator {
	return &Coordinator{
		config: config, wake: wakeup.NewSignal(), epoch: wire.Epoch{Reign: config.Reign},
		queued: map[txnID]bool{}, couriers: map[slot.Shard]*courier{}, reach: map[string]reach{},
		timer: time.NewTimer(0), chores: make(chan chore, 1), over: make(chan struct{}),
	}
}

// Submit queues the encoded transactions of a session. It never blocks.
func (c *Coordinator) Submit(generation uint64, txns []byte) {
	c.mu.Lock()
	for d := wire.Decoder(txns); d.More(); {
		t := &txn{generation: generation}
		if t.Code(&d); !d.Failed() {
			c.arrived = append(c.arrived, t)
		}
	}
	c.mu.Unlock()
	c.wake.Raise()
}

// pause waits for a wake-up, for at most d if d is positive.
func (c *Coordinator) pause(ctx context.Context, d time.Duration) {
	if c.timer.Stop(); d > 0 {
		c.timer.Reset(d)
	}
	select {
	case <-c.wake:
	case <-c.timer.C:
	case <-ctx.Done():
	}
}

// Run works until the reign ends.
func (c *Coordinator) Run(ctx context.Context) {
	defer close(c.over)
	var plans []wire.Committed
	var previous *epoch
	c.config.Inspect(slot.Control, func(e *engine.Shard) { plans = e.Outbox() })
	for choreTurn := false; ctx.Err() == nil; {
		m := c.config.View.Load()
		if m == nil || len(m.Shards) == 0 {
			c.pause(ctx, recheck)
			continue
		}
		c.staff(ctx, m)
		c.collect()
		// Chores and transactions take turns, so that neither starves the other.
		if choreTurn = !choreTurn || len(c.queue) == 0; choreTurn && len(c.chores) > 0 {
			var ok bool
			if plans, ok = c.runChore(newEpoch(ctx, c, m), <-c.chores, plans); !ok {
				return
			}
			continue
		}
		e := c.admit(ctx, m)
		e.linger(previous)
		c.advance(plans, e)
		if plans, previous = nil, e; len(e.txns) == 0 && len(e.verdicts) == 0 && e.expected == 0 {
			if len(c.chores) == 0 {
				c.pause(ctx, time.Duration(min(len(c.queue), 1))*recheck)
			}
			continue
		}
		c.awaitHolds(ctx, e)
		c.join(ctx, e)
		hit("txn-held", e)
		e.plan()
		hit("txn-planned", e)
		var err error
		if plans, err = c.commit(e); err != nil {
			return
		}
		hit("txn-committed", e)
	}
}

func hit(point string, e *epoch) {
	if len(e.txns) > 0 {
		fault.Point(point)
	}
}

// collect queues what has arrived, less what is queued or decided already.
func (c *Coordinator) collect() {
	c.mu.Lock()
	arrived := c.arrived
	c.arrived = nil
	c.mu.Unlock()
	if len(arrived) == 0 {
		return
	}
	fault.Point("txn-received")
	c.config.Inspect(slot.Control, func(e *engine.Shard) {
		for _, t := range arrived {
			if !c.queued[t.id()] && (e.Undecided(t.Session, t.generation, t.ID) || fault.Removed("duplicate-check")) {
				c.queued[t.id()] = true
				c.queue = append(c.queue, t)
			}
		}
	})
}

// admit starts an epoch with the queued transactions whose shards are answering.
func (c *Coordinator) admit(ctx context.Context, m *cluster.Map) *epoch {
	e := newEpoch(ctx, c, m)
	c.queue = slices.DeleteFunc(c.queue, func(t *txn) bool {
		if e.size >= epochBytes {
			return false
		}
		t.survey(m, c.reach)
		for _, shard := range t.shards {
			switch part := e.parts[shard]; {
			case part == nil || part.silence >= refuseAfter:
				e.decide(t, wire.Event{Kind: wire.Refused, N: uint64(shard)})
				return true
			case part.late:
				return false
			}
		}
		e.include(t)
		return true
	})
	return e
}

// advance sends each shard its new plans and the holds of e.
func (c *Coordinator) advance(plans []wire.Committed, e *epoch) {
	c.epoch.Number++
	e.id = c.epoch
	for _, p := range e.ordered {
		if p.courier != nil {
			p.courier.advance(wire.Step{Epoch: e.id, HoldAll: p.holdAll, HoldSlots: p.holdSlots, Hold: p.hold}, plans)
		}
	}
}

// awaitHolds waits for each shard to take its holds, or to be late.
func (c *Coordinator) awaitHolds(ctx context.Context, e *epoch) {
	for _, p := range e.ordered {
		for p.wanted() && ctx.Err() == nil {
			state := p.courier.state()
			if p.held, p.full = state.acked == e.id, state.full; p.held || state.late {
				break
			}
			c.pause(ctx, recheck)
		}
	}
}

// errVoid says that a commit's membership change lost to another.
var errVoid = fmt.Errorf("%w or by another change of the cluster", ErrInterrupted)

// commit logs the epoch's outcome and returns the plans to deliver.
func (c *Coordinator) commit(e *epoch) ([]wire.Committed, error) {
	c.queue = append(e.postponed, c.queue...)
	m := wire.Commit{Term: c.config.Term, Control: e.control, Verdicts: e.verdicts}
	for _, p := range e.ordered {
		if len(p.Cuts) > 0 {
			m.Plans = append(m.Plans, wire.Committed{Shard: p.shard, Plan: wire.Encode(&p.Plan)})
		}
		if p.courier != nil {
			m.Delivered = append(m.Delivered, wire.Committed{Shard: p.shard, Index: p.courier.state().delivered})
		}
	}
	if len(m.Verdicts) == 0 && len(m.Plans) == 0 && !e.confirm {
		return nil, nil
	}
	result, err := c.config.Propose(e.ctx, wire.ItemCommit, wire.Encode(&m))
	if err != nil {
		return nil, ErrInterrupted
	}
	var committed wire.Committed
	if wire.Decode(result, &committed) != nil {
		return nil, errVoid
	}
	for _, v := range e.verdicts {
		delete(c.queued, txnID{v.Session, v.Event.ID})
	}
	for i := range m.Plans {
		m.Plans[i].Index = committed.Index
	}
	return m.Plans, nil
}
