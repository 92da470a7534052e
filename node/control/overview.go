package control

import (
	"context"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft"
)

// Overview is the status, with totals over the shards that have a leader.
type Overview struct {
	cluster.Status
	InFlight int `json:"in_flight"`
	Delayed  int `json:"delayed"`
}

// Overview costs the same as Status.
func (c *Controller) Overview(ctx context.Context) Overview {
	m := c.view.Load()
	seen := c.survey(ctx, m)
	overview := Overview{Status: seen.status(m)}
	for _, s := range m.Shards {
		_, led := seen.leader(s.ID)
		overview.InFlight += led.Stats.InFlight
		overview.Delayed += led.Stats.Delayed
	}
	return overview
}

// Replica is one of this node's copies of a shard, as that copy sees itself.
type Replica struct {
	Shard slot.Shard
	raft.Status
	engine.Stats
}

// Replicas asks no peer, and returns them in no particular order.
func (gs *Groups) Replicas() []Replica {
	var replicas []Replica
	for id, g := range gs.all() {
		replicas = append(replicas, Replica{Shard: id, Status: g.Status(), Stats: g.replica.Stats()})
	}
	return replicas
}
