package coordinator

import (
	"context"
	"slices"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
)

// Clients that send one transaction after another on the same keys would each
// time pay a round for the holds, and split into groups that take turns. So a
// transaction whose keys are held already joins the current epoch. If most of an
// epoch came that way, its keys are held again as its plans are applied, and the
// next epoch lingers for those clients to return.
const (
	lingerTime = 3 * time.Millisecond
	// Fewer transactions than this are not worth delaying other users of the keys.
	lingerCrowd = 4
)

// join adds to e the queued transactions that need no further holds.
func (c *Coordinator) join(ctx context.Context, e *epoch) {
	deadline := time.Now().Add(lingerTime)
	for c.collect(); e.expected > len(e.txns)+len(c.queue) && time.Now().Before(deadline) && ctx.Err() == nil; c.collect() {
		c.pause(ctx, max(time.Until(deadline), time.Nanosecond))
	}
	c.queue = slices.DeleteFunc(c.queue, func(t *txn) bool {
		if e.size >= epochBytes {
			return false
		}
		t.survey(e.m, c.reach)
		if t.reach != ownKeys || slices.ContainsFunc(t.keys, func(k wire.Key) bool { return !e.held[heldKey{k.DB, string(k.Name)}] }) ||
			slices.ContainsFunc(t.shards, func(shard slot.Shard) bool { return e.parts[shard] == nil || !e.parts[shard].held }) {
			return false
		}
		e.txns, e.size, e.joined = append(e.txns, t), e.size+len(t.Ops), e.joined+1
		return true
	})
}

// linger has e hold the keys of the previous epoch, if its clients seem to be
// repeating themselves.
func (e *epoch) linger(previous *epoch) {
	if previous == nil || previous.m != e.m || previous.joined < max(lingerCrowd, len(previous.txns)/2) ||
		slices.ContainsFunc(previous.txns, func(t *txn) bool { return t.class != blind }) {
		return
	}
	e.expected = len(e.txns) + len(previous.txns)
	for _, t := range previous.txns {
		for _, key := range t.keys {
			e.holdKey(key)
		}
	}
}
