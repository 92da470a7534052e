package dispatch

import (
	"slices"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
)

// Time is counted in ticks, so that a router that was itself frozen does not
// blame the shards.
const (
	tick = 100 * time.Millisecond
	// downTicks without progress make a shard down. Clients give up, and resend,
	// after 3 s at the earliest.
	downTicks = 25
	// A large batch gets one more tick for each of these.
	bytesPerTick = 2 << 20
	// A sent transaction waits this much longer, for the coordinator's refusal:
	// CLUSTERDOWN is a better answer than UNCERTAIN.
	verdictTicks = 2
	// After probeTicks, a call has its shards prove that they can still commit.
	probeTicks = 2
	// An idle lane confirms its events every confirmTicks.
	confirmTicks = 10

	patience = downTicks * tick
)

func (l *lane) down() bool { return l.downFor(0) }

// downFor reports whether the shard has been down for the given extra ticks.
func (l *lane) downFor(extra int) bool {
	if l.stalled < downTicks+extra {
		return false
	}
	size := 0
	for _, b := range l.unapplied {
		size += len(b.requests)
	}
	return !l.attached || l.stalled >= downTicks+extra+size/bytesPerTick
}

// blockedBy returns a lane of the call's that is down, or nil.
func (c *call) blockedBy(extra int) *lane {
	if c.lane.down() {
		return c.lane
	}
	if i := slices.IndexFunc(c.others, func(l *lane) bool { return l.downFor(extra) }); i >= 0 {
		return c.others[i]
	}
	return nil
}

// isDown reports whether a shard's work would be refused at once.
func (d *Dispatcher) isDown(shard slot.Shard) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lane(shard).down()
}

func (d *Dispatcher) timeLoop() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for n := 1; ; n++ {
		select {
		case <-ticker.C:
		case <-d.stop:
			return
		}
		d.mu.Lock()
		d.trackShards(d.config.View.Load())
		for _, l := range d.lanes {
			l.tick(n%confirmTicks == 0)
		}
		for _, c := range d.active {
			d.time(c)
		}
		d.timeStandIns()
		d.mu.Unlock()
	}
}

// trackShards keeps a lane for each shard of the map, and none for a removed one.
func (d *Dispatcher) trackShards(m *cluster.Map) {
	if d.lane(slot.Control); m == nil {
		return
	}
	for _, shard := range m.Shards {
		d.lane(shard.ID)
	}
	for id, l := range d.lanes {
		if m.Removed(id) && (!l.attached || l.down()) {
			l.dissolve()
		}
	}
}

// dissolve ends the lane to a removed shard. Calls are left on it only if this
// router was out of touch while the slots moved away.
func (l *lane) dissolve() {
	d := l.dispatcher
	for _, c := range d.active {
		switch {
		case c.kind == txnCall && !c.decided && c.involves(l): // its verdict will name the shards
			c.others = slices.DeleteFunc(c.others, func(other *lane) bool { return other == l })
			d.release(c)
		case c.lane == l && (c.kind == readCall || !c.sent):
			d.finish(c, wire.Event{Kind: wire.Moved})
		}
	}
	l.endSessionCalls()
	delete(d.lanes, l.shard)
}

func (l *lane) tick(confirm bool) {
	switch {
	case l.attached && (len(l.unapplied) == 0 || time.Since(l.conn.Receiving()) < tick):
		l.stalled = 0
	default:
		l.stalled++
	}
	if confirm && l.attached && l.received > l.confirmed {
		l.hurry()
	}
}

// time answers a call for which the shards have made no progress.
func (d *Dispatcher) time(c *call) {
	extra := 0
	if c.sent && !c.decided {
		extra = verdictTicks
	}
	if l := c.blockedBy(extra); l != nil {
		event := wire.Event{Kind: refused, N: uint64(l.shard)}
		if c.sent && c.kind != readCall {
			event.Kind = uncertain
		}
		d.withdraw(c, true)
		d.finish(c, event)
		return
	}
	for _, l := range c.doubted {
		if c.age >= downTicks && !slices.Contains(c.answered, l) {
			d.finish(c, wire.Event{Kind: uncertain, N: uint64(l.shard)})
			return
		}
	}
	if c.age++; c.age >= probeTicks {
		for _, l := range append(c.others, c.lane) {
			if l.attached && len(l.unapplied) == 0 {
				l.hurry()
			}
		}
	}
	// The shard has the run but has not run it: its key is held, or is offered to
	// a waiter. Taking it back makes the refusal certain.
	if c.kind == runCall && c.sent && c.lane.applied >= c.batch && !c.cancelling {
		if c.held++; c.held == downTicks {
			c.lane.post(request{Request: wire.Request{Verb: wire.GiveUp, ID: c.id}}, true)
		}
	}
}
