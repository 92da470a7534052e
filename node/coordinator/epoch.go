package coordinator

import (
	"context"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/fault"
)

// epoch is one round of holds and the plans made under them.
type epoch struct {
	ctx         context.Context
	coordinator *Coordinator
	m           *cluster.Map
	id          wire.Epoch
	time        int64

	parts   map[slot.Shard]*part
	ordered []*part
	held    map[heldKey]bool

	txns      []*txn
	verdicts  []wire.Verdict
	postponed []*txn
	size      int    // of the txns' ops
	joined    int    // txns that came after the holds were sent
	expected  int    // txns worth lingering for
	control   []byte // a membership entry to commit with the plans
	confirm   bool   // commit even if there is nothing to record

	unit  int // numbers the commands and transactions: one unit's ops are Joined
	names int // given out by Unique
}

type heldKey struct {
	db   uint8
	name string
}

// part is one shard's share of an epoch.
type part struct {
	wire.Plan
	shard   slot.Shard
	courier *courier // nil for the control group, which needs no holds

	silence   time.Duration
	late      bool
	hold      []wire.Key
	holdAll   bool
	holdSlots wire.SlotRange
	held      bool // the holds are in force, and the shard answers
	full      bool

	unit     int    // of its last op
	tried    int    // how much of Ops the overlay has run
	trips    int    // trials sent to its leader
	revision uint64 // counts the times that tried ops were taken back
	staged   uint32 // pieces sent ahead
	asked    bool   // the current unit has used a result from it
	closed   bool   // no more trials: its waiters come first
}

func (p *part) wanted() bool { return p.holdAll || len(p.hold) > 0 || !p.holdSlots.Empty() }

// planned is where the last transaction's ops end.
func (p *part) planned() int {
	if n := len(p.Cuts); n > 0 {
		return int(p.Cuts[n-1].End)
	}
	return 0
}

// truncate takes back the ops from offset n.
func (p *part) truncate(n int) {
	if p.Ops, p.ServeFrom = p.Ops[:n], min(p.ServeFrom, uint64(n)); p.tried > n {
		p.tried, p.revision = 0, p.revision+1
	}
}

func newEpoch(ctx context.Context, c *Coordinator, m *cluster.Map) *epoch {
	e := &epoch{ctx: ctx, coordinator: c, m: m, parts: map[slot.Shard]*part{}, held: map[heldKey]bool{}}
	for _, shard := range m.Shards {
		p := &part{shard: shard.ID, courier: c.couriers[shard.ID]}
		if p.held = p.courier == nil; !p.held {
			state := p.courier.state()
			p.silence, p.late = state.silence, state.late
		}
		e.parts[p.shard], e.ordered = p, append(e.ordered, p)
	}
	return e
}

func (e *epoch) holdKey(key wire.Key) {
	if !e.held[heldKey{key.DB, string(key.Name)}] {
		e.held[heldKey{key.DB, string(key.Name)}] = true
		p := e.parts[e.Owner(key.Name)]
		p.hold = append(p.hold, key)
	}
}

// include adds a transaction's holds.
func (e *epoch) include(t *txn) {
	e.txns, e.size = append(e.txns, t), e.size+len(t.Ops)
	for _, key := range t.keys {
		e.holdKey(key)
	}
	for _, shard := range t.shards {
		// A keyless op needs no key held, but must know that its shard is there.
		if p := e.parts[shard]; t.reach >= ownShards || len(p.hold) == 0 {
			p.holdAll = true
		}
	}
	for _, p := range e.ordered {
		if t.reach == everyShard && p.courier != nil && !p.late {
			p.holdAll = true
		}
	}
}

// startPlanning gives all of the epoch's ops one time, taken under the holds.
func (e *epoch) startPlanning() {
	e.time = fault.Now().UnixMilli()
	for _, p := range e.ordered {
		p.Time = e.time
	}
}

func (e *epoch) decide(t *txn, event wire.Event) {
	event.ID = t.ID
	e.verdicts = append(e.verdicts, wire.Verdict{Session: t.Session, Floor: t.Floor, Event: event})
}

// Owner implements span.Cluster.
func (e *epoch) Owner(key []byte) slot.Shard { return e.m.Owner(slot.Of(key)) }

// SlotOwner implements span.Cluster.
func (e *epoch) SlotOwner(s slot.Slot) slot.Shard { return e.m.Owner(s) }

// Shards implements span.Cluster.
func (e *epoch) Shards() []slot.Shard {
	var shards []slot.Shard
	for _, p := range e.ordered {
		if p.shard != slot.Control {
			shards = append(shards, p.shard)
		}
	}
	return shards
}
