package control

import (
	"fmt"
	"math"
	"slices"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft"
	"quolist/raft/link"
)

// report is what a node says about itself.
type report struct {
	Version   string
	MaxMemory int64
	AtLimit   bool
	Unfit     string // why it should not lead
	Groups    map[slot.Shard]groupReport

	ReshardStalled string
}

type groupReport struct {
	raft.Status
	Stats engine.Stats
}

// survey holds the reports of the nodes that answered.
type survey map[link.ID]report

func (s survey) fit(id link.ID) bool {
	r, answered := s[id]
	return answered && r.Unfit == ""
}

// leader returns the node that leads a shard in the highest term, if any.
func (s survey) leader(shard slot.Shard) (leader link.ID, group groupReport) {
	for id, r := range s {
		if g := r.Groups[shard]; g.Leading && g.Term > group.Term {
			leader, group = id, g
		}
	}
	return leader, group
}

func (r report) usedMemory() (bytes int64) {
	for _, g := range r.Groups {
		bytes += g.Stats.Bytes
	}
	return bytes
}

func member(members []raft.Member, id link.ID) (m raft.Member, found bool) {
	if i := slices.IndexFunc(members, func(m raft.Member) bool { return m.ID == id }); i >= 0 {
		return members[i], true
	}
	return m, false
}

func (s survey) status(m *cluster.Map) cluster.Status {
	status := cluster.Status{
		Healthy: true, FailuresTolerated: math.MaxInt, Cluster: m.ID, MapVersion: m.Version, Problems: []string{},
	}
	for _, n := range m.Nodes {
		if n.State == cluster.Replaced {
			continue
		}
		node := s.nodeStatus(m, n)
		status.Nodes = append(status.Nodes, node)
		switch {
		case !node.Up:
			status.Problems = append(status.Problems, fmt.Sprintf("node %s does not answer at %s", n.Name, n.PeerAddr))
		case !s.fit(n.ID):
			status.Problems = append(status.Problems, fmt.Sprintf("node %s: %s", n.Name, s[n.ID].Unfit))
		case s[n.ID].AtLimit:
			status.Problems = append(status.Problems, fmt.Sprintf("node %s is at its memory limit, so its shards refuse to grow", n.Name))
		}
	}
	for _, placed := range m.Shards {
		shard := s.shardStatus(m, &placed)
		status.Shards = append(status.Shards, shard)
		voters, ready := 0, 0
		for _, r := range shard.Replicas {
			if r.Voter {
				voters++
				if r.Up && r.CaughtUp {
					ready++
				}
			}
		}
		status.FailuresTolerated = min(status.FailuresTolerated, max(0, ready-majority(voters)))
		var problem string
		switch {
		case shard.Leader == "":
			problem = "has no leader"
		case shard.Moving:
			problem = "is moving its replicas"
		case ready < len(shard.Replicas):
			problem = fmt.Sprintf("has %d of %d replicas up and caught up", ready, len(shard.Replicas))
		default:
			continue
		}
		status.Healthy = false
		status.Problems = append(status.Problems, fmt.Sprintf("shard %d %s", shard.ID, problem))
	}
	if leader, _ := s.leader(slot.Control); s[leader].ReshardStalled != "" && m.Resharding() {
		status.ReshardStalled = s[leader].ReshardStalled
		status.Problems = append(status.Problems, "resharding has stalled: "+status.ReshardStalled)
	}
	return status
}

func (s survey) nodeStatus(m *cluster.Map, n cluster.Node) cluster.NodeStatus {
	r, up := s[n.ID]
	node := cluster.NodeStatus{
		Name: n.Name, ID: n.ID, ClientAddr: n.ClientAddr, PeerAddr: n.PeerAddr, Zone: n.Zone, State: n.State,
		Up: up, Version: r.Version, UsedMemory: r.usedMemory(), MaxMemory: r.MaxMemory,
	}
	for _, shard := range m.Shards {
		if slices.Contains(shard.Replicas, n.ID) {
			node.Replicas++
		}
		if leader, _ := s.leader(shard.ID); leader == n.ID {
			node.Leaders++
		}
	}
	return node
}

func (s survey) shardStatus(m *cluster.Map, placed *cluster.Shard) cluster.ShardStatus {
	leader, led := s.leader(placed.ID)
	shard := cluster.ShardStatus{
		ID: placed.ID, Leader: m.NameOf(leader), Preferred: m.NameOf(placed.Preferred), Term: led.Term,
		Slots: placed.Slots.String(), Incoming: placed.Incoming, Leaving: placed.Leaving,
		Moving: placed.Moving, Bytes: led.Stats.Bytes,
		Waiters: led.Stats.Waiters, Sessions: led.Stats.Sessions,
	}
	for _, keys := range led.Stats.Keys {
		shard.Keys += keys
	}
	for _, n := range m.Nodes {
		if !slices.Contains(placed.Replicas, n.ID) {
			continue
		}
		own, up := s[n.ID].Groups[placed.ID]
		replica := cluster.ReplicaStatus{
			Node: m.NameOf(n.ID), Up: up, Applied: own.Applied, SnapshotIndex: own.SnapshotIndex,
			Voter: slices.Contains(placed.Target, n.ID),
		}
		if leader != "" {
			seen, _ := member(led.Members, n.ID)
			replica.Voter = seen.Voter
			replica.CaughtUp = up && (n.ID == leader || seen.Live && seen.CaughtUp)
			if n.ID != leader {
				replica.Lag = led.Commit - min(led.Commit, seen.Match)
			}
		}
		shard.Term = max(shard.Term, own.Term)
		shard.Replicas = append(shard.Replicas, replica)
	}
	return shard
}

// Usage is the cluster's data, counting each shard once.
type Usage struct {
	UsedMemory, MaxMemory int64
	Keys, Expiring        [16]int
}

func (s survey) usage(m *cluster.Map) (u Usage) {
	for _, shard := range m.Shards {
		_, led := s.leader(shard.ID)
		u.UsedMemory += led.Stats.Bytes
		for db := range u.Keys {
			u.Keys[db] += led.Stats.Keys[db]
			u.Expiring[db] += led.Stats.Expiring[db]
		}
	}
	// With data spread evenly, the smallest node fills first.
	var smallest int64
	for _, r := range s {
		if r.MaxMemory > 0 && (smallest == 0 || r.MaxMemory < smallest) {
			smallest = r.MaxMemory
		}
	}
	u.MaxMemory = smallest * int64(len(m.Nodes)) / int64(min(len(m.Nodes), m.Settings.Replicas))
	return u
}
