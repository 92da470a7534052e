// Package cluster describes a cluster: its nodes, where each shard's replicas
// and slots are, and its settings. Routers and nodes share these types.
//
// Invariant: a published Map never changes, and each Version of a cluster has
// one content, because only the control group makes new versions. A process
// may hold an old version, so a shard checks for itself that it owns a slot.
package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"quolist/engine/slot"
	"quolist/raft/link"
)

// Map is one version of the cluster's membership, placement and settings.
type Map struct {
	ID             string    `json:"id"`
	Version        uint64    `json:"version"` // 1 when founded
	FoundingShards int       `json:"founding_shards"`
	Nodes          []Node    `json:"nodes"`
	Shards         []Shard   `json:"shards"`            // by ID, so the control group is first
	Retired        []link.ID `json:"retired,omitempty"` // former nodes, which may never return
	Settings       Settings  `json:"settings"`
	Users          []User    `json:"users,omitempty"` // by name

	// LastShard is the highest id given out since the founding. Ids are never reused.
	LastShard slot.Shard `json:"last_shard,omitempty"`
	// Restore names the last restore, for a client that missed how it ended.
	Restore string `json:"restore,omitempty"`

	index  sync.Once
	owners []slot.Shard
}

// NodeState says whether a node should hold replicas.
type NodeState string

// A leaving or replaced node stays in the map until no group includes it.
const (
	Active   NodeState = "active"
	Draining NodeState = "draining" // leads nothing; keeps only replicas that no other node can take
	Leaving  NodeState = "leaving"
	Replaced NodeState = "replaced" // leaving, and another node now has its name
)

// Node is one data directory and the process that last ran on it.
type Node struct {
	ID         link.ID   `json:"id"`
	Name       string    `json:"name"`
	PeerAddr   string    `json:"peer_addr"`
	ClientAddr string    `json:"client_addr"`
	Zone       string    `json:"zone,omitempty"`
	Boot       uint64    `json:"boot"` // counts starts; orders the node's addresses without a clock
	State      NodeState `json:"state"`
}

// Shard is one Raft group.
type Shard struct {
	ID    slot.Shard `json:"id"`
	Slots Ranges     `json:"slots,omitempty"`

	// Incoming are the slots of other shards that are to move here.
	Incoming Ranges `json:"incoming,omitempty"`
	// Leaving says that the shard is to be removed once it has no slots.
	Leaving bool `json:"leaving,omitempty"`

	// Replicas are the nodes that run the group: Target, and during a move
	// every node that may still be in the Raft configuration.
	Replicas []link.ID `json:"replicas"`
	// Target is the set of voters that the group's leader works towards.
	Target []link.ID `json:"target"`
	// Epoch counts changes of Target.
	Epoch uint64 `json:"epoch"`
	// Moving holds until the leader has reported reaching this Epoch's Target.
	Moving bool `json:"moving,omitempty"`
	// Preferred is the member of Target that should lead when it is healthy.
	Preferred link.ID `json:"preferred"`
	// Founders is the first Raft configuration. It is forgotten before any
	// founder may drop the group, so none can found it a second time.
	Founders []link.ID `json:"founders,omitempty"`
}

// Settings are the cluster-wide choices that an operator can change.
type Settings struct {
	// DropUnconfirmed drops the popped elements that a lost router had not
	// confirmed delivering, instead of putting them back.
	DropUnconfirmed bool `json:"drop_unconfirmed"`
	// Replicas is how many copies of each group to keep, given enough nodes.
	Replicas int `json:"replicas"`
}

// Owner returns the shard that owns s.
func (m *Map) Owner(s slot.Slot) slot.Shard {
	m.index.Do(m.indexOwners)
	return m.owners[s]
}

func (m *Map) indexOwners() {
	m.owners = make([]slot.Shard, slot.Count)
	for _, shard := range m.Shards {
		for s := range shard.Slots.All() {
			m.owners[s] = shard.ID
		}
	}
}

// NewestShard returns the highest id that a shard has ever had.
func (m *Map) NewestShard() slot.Shard { return max(m.LastShard, slot.Shard(m.FoundingShards)) }

// Removed reports whether a shard is gone, as opposed to being newer than m.
func (m *Map) Removed(id slot.Shard) bool { return id <= m.NewestShard() && m.Shard(id) == nil }

// Resharding reports whether any slot is to move or any shard to be removed.
func (m *Map) Resharding() bool {
	return slices.ContainsFunc(m.Shards, func(s Shard) bool { return s.Leaving || len(s.Incoming) > 0 })
}

// Node returns the node with the given id, or nil.
func (m *Map) Node(id link.ID) *Node {
	return find(m.Nodes, func(n Node) bool { return n.ID == id })
}

// Named returns the node that now has the given name, or nil.
func (m *Map) Named(name string) *Node {
	return find(m.Nodes, func(n Node) bool { return n.Name == name && n.State != Replaced })
}

// Shard returns the shard with the given id, or nil.
func (m *Map) Shard(id slot.Shard) *Shard {
	return find(m.Shards, func(s Shard) bool { return s.ID == id })
}

func find[T any](list []T, match func(T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return &list[i]
	}
	return nil
}

// NameOf returns what to call a node in front of an operator.
func (m *Map) NameOf(id link.ID) string {
	switch n := m.Node(id); {
	case n == nil:
		return string(id)
	case n.State == Replaced:
		return n.Name + "(old)"
	default:
		return n.Name
	}
}

// Clone returns a deep copy, which may be edited until it is published.
func (m *Map) Clone() *Map {
	c := &Map{
		ID: m.ID, Version: m.Version, FoundingShards: m.FoundingShards, Settings: m.Settings,
		LastShard: m.LastShard, Restore: m.Restore,
		Nodes: slices.Clone(m.Nodes), Shards: slices.Clone(m.Shards), Retired: slices.Clone(m.Retired), Users: slices.Clone(m.Users),
	}
	for i := range c.Shards {
		s := &c.Shards[i]
		s.Slots, s.Incoming = slices.Clone(s.Slots), slices.Clone(s.Incoming)
		s.Replicas, s.Target, s.Founders = slices.Clone(s.Replicas), slices.Clone(s.Target), slices.Clone(s.Founders)
	}
	return c
}

// Encode returns the map as JSON. Equal maps give equal bytes.
func (m *Map) Encode() []byte {
	data, err := json.Marshal(m)
	if err != nil {
		panic(err) // every field has a JSON form
	}
	return data
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*Map, error) {
	m := new(Map)
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("cluster map: %w", err)
	}
	return m, nil
}

// UnmarshalJSON refuses a map that its users could not index safely, wherever
// in a message or file it is found.
func (m *Map) UnmarshalJSON(data []byte) error {
	type fields Map
	if err := json.Unmarshal(data, (*fields)(m)); err != nil {
		return err
	}
	if m.ID == "" || m.Version == 0 || len(m.Shards) == 0 || m.Shards[0].ID != slot.Control {
		return errors.New("no id, version or control group")
	}
	var owned slot.Set
	for _, shard := range m.Shards[1:] {
		for s := range shard.Slots.All() {
			if owned.Has(s) {
				return fmt.Errorf("slot %d has two owners", s)
			}
			owned.Add(s)
		}
	}
	if n := slot.Count - owned.Len(); n > 0 {
		return fmt.Errorf("%d slots have no owner", n)
	}
	return nil
}
