package cluster

import (
	"quolist/engine/slot"
	"quolist/raft/link"
)

// Status is the reply to QUOLIST STATUS. The JSON names in this file are stable.
type Status struct {
	// Healthy means that every shard has a leader, and that all its replicas
	// are in place, up and caught up.
	Healthy bool `json:"healthy"`
	// FailuresTolerated is how many more nodes may fail, whichever they are,
	// with every shard keeping its majority.
	FailuresTolerated int           `json:"failures_tolerated"`
	Cluster           string        `json:"cluster"`
	MapVersion        uint64        `json:"map_version"`
	Problems          []string      `json:"problems"`
	Nodes             []NodeStatus  `json:"nodes"`
	Shards            []ShardStatus `json:"shards"`
	// ReshardStalled says why slots that are to move do not.
	ReshardStalled string `json:"reshard_stalled,omitempty"`
}

// NodeStatus describes a node, as seen from the process that was asked.
type NodeStatus struct {
	Name       string    `json:"name"`
	ID         link.ID   `json:"id"`
	ClientAddr string    `json:"client_addr"`
	PeerAddr   string    `json:"peer_addr"`
	Zone       string    `json:"zone"`
	State      NodeState `json:"state"`
	Up         bool      `json:"up"`
	Version    string    `json:"version"`
	Replicas   int       `json:"replicas"`
	Leaders    int       `json:"leaders"`
	UsedMemory int64     `json:"used_memory"`
	MaxMemory  int64     `json:"max_memory"`
}

// ShardStatus describes one group. Shard 0 is the control group.
type ShardStatus struct {
	ID        slot.Shard      `json:"id"`
	Leader    string          `json:"leader"` // a node's name; empty if there is none
	Preferred string          `json:"preferred_leader"`
	Term      uint64          `json:"term"`
	Slots     string          `json:"slots"`
	Incoming  Ranges          `json:"incoming_slots"` // still to move here
	Leaving   bool            `json:"leaving"`
	Moving    bool            `json:"moving"`
	Keys      int             `json:"keys"`
	Bytes     int64           `json:"bytes"`
	Waiters   int             `json:"waiters"`
	Sessions  int             `json:"sessions"` // routers attached, or gone but not yet expired
	Replicas  []ReplicaStatus `json:"replicas"`
}

// ReplicaStatus describes one copy of a shard.
type ReplicaStatus struct {
	Node          string `json:"node"`
	Voter         bool   `json:"voter"`
	Up            bool   `json:"up"`
	CaughtUp      bool   `json:"caught_up"`
	Lag           uint64 `json:"lag"` // committed entries that it has not stored
	Applied       uint64 `json:"applied"`
	SnapshotIndex uint64 `json:"snapshot_index"`
}

// Location is the reply to QUOLIST LOCATE.
type Location struct {
	Slot     slot.Slot  `json:"slot"`
	Shard    slot.Shard `json:"shard"`
	Leader   string     `json:"leader"`
	Replicas []string   `json:"replicas"`
}

// Verification is the reply to QUOLIST VERIFY.
type Verification struct {
	OK     bool          `json:"ok"`
	Shards []ShardHashes `json:"shards"`
}

// ShardHashes compares a shard's replicas at one log index.
type ShardHashes struct {
	ID       slot.Shard    `json:"id"`
	OK       bool          `json:"ok"` // every replica answered, with the same hash
	Index    uint64        `json:"index"`
	Error    string        `json:"error,omitempty"`
	Replicas []ReplicaHash `json:"replicas"`
}

// ReplicaHash is one replica's state hash, or why there is none.
type ReplicaHash struct {
	Node  string `json:"node"`
	Hash  string `json:"hash,omitempty"`
	Error string `json:"error,omitempty"`
}

// Plan is the reply to a command that changes placement.
type Plan struct {
	// MapVersion is the first version that contains the change; 0 in a dry run.
	MapVersion uint64   `json:"map_version"`
	Moves      []Move   `json:"moves"`
	Warnings   []string `json:"warnings"`

	// A command that reshards lists all resharding that is unfinished.
	Slots         []SlotMove   `json:"slots,omitempty"`
	RemovedShards []slot.Shard `json:"removed_shards,omitempty"`
}

// SlotMove is the slots that a Plan takes from one shard to another.
type SlotMove struct {
	From  slot.Shard `json:"from"`
	To    slot.Shard `json:"to"`
	Slots Ranges     `json:"slots"`
}

// Move is what a Plan does to one shard. Nodes are given by name.
type Move struct {
	Shard  slot.Shard `json:"shard"`
	Add    []string   `json:"add,omitempty"`
	Remove []string   `json:"remove,omitempty"`
	Leader string     `json:"leader,omitempty"`
}
