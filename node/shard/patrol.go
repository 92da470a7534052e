package shard

import (
	"time"

	"quolist/engine/wire"
	"quolist/node/fault"
	"quolist/raft/link"
)

// A session's silence is counted in ticks of the current reign, so neither a
// clock step nor a spell without a leader, nor this process being frozen, uses
// up its time.
const (
	tick = 100 * time.Millisecond
	// attachTicks is how long a new leader serves the waiters of a router that is
	// linked but has not attached yet. They keep their turn through a failover.
	attachTicks = 10
	// sessionTicks is how long a session outlives its link.
	sessionTicks = 50
)

// patrol detaches and ends silent sessions, and frees expired keys.
func (g *reign) patrol() {
	r := g.replica
	drop := g.dropsUnconfirmed()
	r.mu.Lock()
	defer r.mu.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweep()

	absent := map[wire.SessionID]int{}
	for _, state := range r.engine.Sessions() {
		if g.sessions[state.ID] != nil {
			continue
		}
		ticks := g.absent[state.ID]
		absent[state.ID] = ticks + 1
		ref := wire.SessionRef{Session: state.ID, Generation: state.Generation, Drop: drop}
		switch {
		case ticks == sessionTicks:
			g.enqueue(wire.ItemEnd, wire.Encode(&ref), nil)
		case ticks < 0 || ticks > sessionTicks || state.Detached:
		case ticks >= attachTicks || r.server.config.Mesh.Conn(link.ID(state.Owner)) == nil:
			g.enqueue(wire.ItemDetach, wire.Encode(&ref), nil)
		}
	}
	g.absent = absent
}

// sweep logs one sweep after another for as long as they find a full load. The
// caller holds both locks.
func (g *reign) sweep() {
	if g.sweeping || !g.replica.engine.SweepDue(fault.Now().UnixMilli()) {
		return
	}
	g.sweeping = true
	g.enqueue(wire.ItemSweep, nil, func(result []byte) {
		if g.sweeping = false; result != nil {
			g.sweep()
		}
	})
}
