package control

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
)

// Limits on the shape of a cluster.
const (
	MaxShards   = 256
	MaxReplicas = 9
)

// Found returns the first map of a cluster.
func Found(id string, nodes []cluster.Node, shards, replicas int) *cluster.Map {
	m := &cluster.Map{
		ID: id, Version: 1, FoundingShards: shards,
		Nodes: slices.Clone(nodes), Settings: cluster.Settings{Replicas: replicas},
	}
	for i := range m.Nodes {
		m.Nodes[i].State = cluster.Active
	}
	for id := range slot.Shard(shards + 1) {
		m.Shards = append(m.Shards, cluster.Shard{ID: id, Slots: cluster.RangesOf(slot.Founding(id, shards))})
	}
	place(m, func(link.ID) bool { return true })
	nameFounders(m.Shards)
	return m
}

// Op names an edit of the map.
type Op string

// Each edit may be repeated, so a request whose fate is unknown is sent again.
const (
	opSync    Op = "sync"   // changes nothing; returns a current map
	opJoin    Op = "join"   // Node
	opSettle  Op = "settle" // Shard, Epoch
	opPrefer  Op = "prefer" // Shard, Name
	Drain     Op = "drain"  // Name
	Undrain   Op = "undrain"
	Remove    Op = "remove"
	Rebalance Op = "rebalance"
	Set       Op = "set" // Name, Value

	opAddShards  Op = "add-shards"    // Shard, the last id to add
	RemoveShards Op = "remove-shards" // Shards
	MoveSlots    Op = "move-slots"    // Slots, Shard
)

// Edit asks the control group's leader for a change to the map.
type Edit struct {
	Op     Op             `json:"op"`
	Node   cluster.Node   `json:"node,omitzero"`
	Name   string         `json:"name,omitempty"`
	Value  string         `json:"value,omitempty"`
	Shard  slot.Shard     `json:"shard,omitempty"`
	Shards []slot.Shard   `json:"shards,omitempty"`
	Slots  cluster.Ranges `json:"slots,omitempty"`
	Epoch  uint64         `json:"epoch,omitempty"`
	DryRun bool           `json:"dry_run,omitempty"`

	Users cluster.UserChange `json:"users,omitzero"`
}

// apply changes m, or says why not.
func (e Edit) apply(m *cluster.Map, up func(link.ID) bool) error {
	var err error
	switch e.Op {
	case opSync:
		return nil
	case opUsers:
		return e.Users.Apply(m)
	case opSettle:
		settle(m, e.Shard, e.Epoch)
		return nil
	case opPrefer:
		return prefer(m, e.Shard, e.Name)
	case opAddShards:
		return addShards(m, e.Shard, up)
	case RemoveShards:
		return removeShards(m, e.Shards)
	case MoveSlots:
		return moveSlots(m, e.Slots, e.Shard)
	case opJoin:
		err = join(m, e.Node, up)
	case Drain:
		err = setState(m, e.Name, cluster.Draining)
	case Undrain:
		err = setState(m, e.Name, cluster.Active)
	case Remove:
		err = setState(m, e.Name, cluster.Leaving)
	case Set:
		replicas := m.Settings.Replicas
		if err = set(&m.Settings, e.Name, e.Value); m.Settings.Replicas == replicas {
			return err
		}
	case Rebalance:
	default:
		err = fmt.Errorf("the control group's leader does not know the operation %q", e.Op)
	}
	if err == nil {
		place(m, up)
		retire(m)
	}
	return err
}

// join admits a node, or records its new addresses. A new id under a known
// name is a node that lost its disk, unless the name's holder is running.
func join(m *cluster.Map, n cluster.Node, up func(link.ID) bool) error {
	if known := m.Node(n.ID); known != nil {
		if n.Boot > known.Boot {
			n.State = known.State
			*known = n
		}
		return nil
	}
	if slices.Contains(m.Retired, n.ID) {
		return ErrRemoved
	}
	if old := m.Named(n.Name); old != nil {
		if up(old.ID) {
			return fmt.Errorf("a node named %q is already running at %s; stop it or choose another --name", n.Name, old.PeerAddr)
		}
		old.State = cluster.Replaced
	}
	n.State = cluster.Active
	m.Nodes = append(m.Nodes, n)
	return nil
}

// ErrRemoved means that the cluster has retired this node's id.
var ErrRemoved = errors.New("this node was removed from its cluster; to join again, start it with an empty data directory")

func settle(m *cluster.Map, id slot.Shard, epoch uint64) {
	if s := m.Shard(id); s != nil && s.Moving && s.Epoch == epoch {
		s.Replicas, s.Moving, s.Founders = slices.Clone(s.Target), false, nil
		retire(m)
	}
}

// retire forgets the leaving nodes that no group needs any more.
func retire(m *cluster.Map) {
	m.Nodes = slices.DeleteFunc(m.Nodes, func(n cluster.Node) bool {
		if staying(&n) || slices.ContainsFunc(m.Shards, func(s cluster.Shard) bool { return slices.Contains(s.Replicas, n.ID) }) {
			return false
		}
		m.Retired = append(m.Retired, n.ID)
		return true
	})
}

func nodeNamed(m *cluster.Map, name string) (*cluster.Node, error) {
	if n := m.Named(name); n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("there is no node named %q; \"quolistctl node list\" shows the names", name)
}

func shardNumbered(m *cluster.Map, id slot.Shard) (*cluster.Shard, error) {
	if s := m.Shard(id); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("there is no shard %d; \"quolistctl shard list\" shows the ids", id)
}

func prefer(m *cluster.Map, id slot.Shard, name string) error {
	s, err := shardNumbered(m, id)
	if err != nil {
		return err
	}
	n, err := nodeNamed(m, name)
	switch {
	case err != nil:
		return err
	case !slices.Contains(s.Target, n.ID):
		return fmt.Errorf("%s is not one of shard %d's replicas", name, id)
	case n.State != cluster.Active:
		return fmt.Errorf("%s is %s; run \"quolistctl node undrain %s\" first", name, n.State, name)
	}
	s.Preferred = n.ID
	return nil
}

func setState(m *cluster.Map, name string, state cluster.NodeState) error {
	n, err := nodeNamed(m, name)
	if err != nil {
		return err
	}
	n.State = state
	if !slices.ContainsFunc(m.Nodes, func(n cluster.Node) bool { return n.State == cluster.Active }) {
		return fmt.Errorf("%s is the last active node; nothing was changed; add or undrain another node first", name)
	}
	return nil
}

// Settings returns the cluster's settings as an operator names and writes them.
func Settings(m *cluster.Map) map[string]string {
	pops := "put-back"
	if m.Settings.DropUnconfirmed {
		pops = "drop"
	}
	return map[string]string{"unconfirmed-pops": pops, "replicas": strconv.Itoa(m.Settings.Replicas)}
}

func set(s *cluster.Settings, name, value string) error {
	switch name {
	case "unconfirmed-pops":
		if value != "put-back" && value != "drop" {
			return fmt.Errorf("unconfirmed-pops must be put-back or drop, not %q", value)
		}
		s.DropUnconfirmed = value == "drop"
	case "replicas":
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > MaxReplicas {
			return fmt.Errorf("replicas must be a number from 1 to %d, not %q", MaxReplicas, value)
		}
		s.Replicas = n
	default:
		return UnknownSetting(name)
	}
	return nil
}

// UnknownSetting returns the error for a name that is not a setting.
func UnknownSetting(name string) error {
	return fmt.Errorf("there is no setting %q; \"quolistctl config get\" lists them", name)
}
