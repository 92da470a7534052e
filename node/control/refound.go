package control

import (
	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
)

// Refound returns the first map, and the control group's state, of a cluster that
// succeeds a lost one. It has only the given node, and keeps the old shards,
// settings, users and unfinished resharding. Each slot goes to the shard that owner names.
func Refound(lost *cluster.Map, id string, self cluster.Node, owner func(slot.Slot) slot.Shard) (*cluster.Map, *State) {
	m, l := lost.Clone(), layoutOf(lost)
	self.State = cluster.Active
	m.ID, m.Nodes, m.Retired = id, []cluster.Node{self}, nil
	m.Version++
	for i, s := range m.Shards {
		m.Shards[i] = cluster.Shard{ID: s.ID, Leaving: s.Leaving, Replicas: []link.ID{self.ID}, Target: []link.ID{self.ID}, Preferred: self.ID}
	}
	for at := range slot.Slot(slot.Count) {
		l.owner[at] = owner(at)
	}
	l.store(m)
	state := NewState(new(cluster.View))
	state.set(m, encodeEntry(m))
	return m, state
}
