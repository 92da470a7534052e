package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/proc"
)

// Status is the report of "quolistctl --json status". It is declared apart from
// the server's own type so that renaming a published field breaks tests.
type Status struct {
	Healthy           bool    `json:"healthy"`
	FailuresTolerated int     `json:"failures_tolerated"`
	Nodes             []Node  `json:"nodes"`
	Shards            []Shard `json:"shards"` // the control group first
}

// Node is one node in a Status.
type Node struct {
	Name       string `json:"name"`
	ID         string `json:"id"`
	ClientAddr string `json:"client_addr"`
	Up         bool   `json:"up"`
}

// Shard is one Raft group in a Status.
type Shard struct {
	ID        slot.Shard `json:"id"`
	Leader    string     `json:"leader"`
	Preferred string     `json:"preferred_leader"`
	Sessions  int        `json:"sessions"`
	Term      uint64     `json:"term"`
	Slots     string     `json:"slots"`
	Incoming  string     `json:"incoming_slots"`
	Leaving   bool       `json:"leaving"`
	Replicas  []Replica  `json:"replicas"`
}

// Replica is one copy of a Shard.
type Replica struct {
	Node          string `json:"node"`
	Voter         bool   `json:"voter"`
	Up            bool   `json:"up"`
	Lag           uint64 `json:"lag"`
	Applied       uint64 `json:"applied"`
	SnapshotIndex uint64 `json:"snapshot_index"`
}

// Shard returns the group with the given id, or the zero Shard.
func (s Status) Shard(id slot.Shard) Shard {
	if i := slices.IndexFunc(s.Shards, func(shard Shard) bool { return shard.ID == id }); i >= 0 {
		return s.Shards[i]
	}
	return Shard{}
}

// Replica returns the copy on the given node, or the zero Replica.
func (s Shard) Replica(node *Member) Replica {
	if i := slices.IndexFunc(s.Replicas, func(r Replica) bool { return r.Node == node.Name }); i >= 0 {
		return s.Replicas[i]
	}
	return Replica{}
}

// Owns reports whether the key's slot is among the shard's.
func (s Shard) Owns(key string) bool {
	wanted := int(slot.Of([]byte(key)))
	for span := range strings.SplitSeq(s.Slots, ",") {
		var first, last int
		n, _ := fmt.Sscanf(span, "%d-%d", &first, &last) // a lone slot has no second number
		if n > 0 && first <= wanted && wanted <= max(first, last) {
			return true
		}
	}
	return false
}

// Key returns a key on the shard: prefix and a number, with no hash tag.
func (s Shard) Key(prefix string) string {
	for i := range 100 * slot.Count {
		if key := prefix + ":" + strconv.Itoa(i); s.Owns(key) {
			return key
		}
	}
	panic(fmt.Sprintf("no key with prefix %q is on shard %d (slots %q)", prefix, s.ID, s.Slots))
}

// StatusAt asks the process with the given client address for its report.
func StatusAt(addr string) (Status, error) {
	var status Status
	r, err := client.Once(addr, 5*time.Second, "QUOLIST", "STATUS")
	if err == nil {
		err = json.Unmarshal([]byte(r.Text), &status)
	}
	return status, err
}

// reachable returns the nodes that are running and not frozen.
func (c *Cluster) reachable() []*Member {
	c.t.Helper()
	for _, m := range c.Members() {
		m.check()
	}
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(m *Member) bool { return !m.Running() || m.frozen })
}

// WaitStatus waits until some node gives a report that satisfies ok.
func (c *Cluster) WaitStatus(what string, ok func(Status) bool) Status {
	c.t.Helper()
	var status Status
	proc.Eventually(c.t, what, func() error {
		err := errors.New("no node is running")
		for _, m := range c.reachable() {
			if status, err = StatusAt(m.Addr); err == nil {
				if ok(status) {
					return nil
				}
				err = fmt.Errorf("%s reports %+v", m.Name, status)
			}
		}
		return err
	})
	return status
}

// Status returns a node's current report.
func (c *Cluster) Status() Status {
	c.t.Helper()
	return c.WaitStatus("a status report", func(s Status) bool { return len(s.Shards) > 0 })
}

// WaitHealthy waits until every shard has a leader and all replicas caught up.
func (c *Cluster) WaitHealthy() Status {
	c.t.Helper()
	return c.WaitStatus("a healthy cluster", func(s Status) bool { return s.Healthy })
}

// WaitSpread waits until the cluster is healthy and each leader is where the
// cluster wants it, after which there is no reason for an election.
func (c *Cluster) WaitSpread() Status {
	c.t.Helper()
	return c.WaitStatus("leaders in their places", func(s Status) bool {
		return s.Healthy && !slices.ContainsFunc(s.Shards, func(shard Shard) bool { return shard.Leader != shard.Preferred })
	})
}

// WaitReplaced waits until the cluster is healthy with a new id for m.
func (c *Cluster) WaitReplaced(m *Member, before Status) {
	c.t.Helper()
	id := func(s Status) string {
		if i := slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Name == m.Name }); i >= 0 {
			return s.Nodes[i].ID
		}
		return ""
	}
	c.WaitStatus("a new id for "+m.Name, func(s Status) bool {
		return s.Healthy && len(s.Nodes) == len(before.Nodes) && id(s) != id(before)
	})
}

// Key returns a key on the given shard. Data shards are numbered from 1.
func (c *Cluster) Key(shard slot.Shard, prefix string) string {
	c.t.Helper()
	return c.Status().Shard(shard).Key(prefix)
}

// Keys returns one key on each data shard, in order of shard.
func (c *Cluster) Keys(prefix string) []string {
	c.t.Helper()
	var keys []string
	for _, shard := range c.Status().Shards[1:] {
		keys = append(keys, shard.Key(prefix))
	}
	return keys
}

// ShardOf returns the shard that owns key.
func (c *Cluster) ShardOf(key string) slot.Shard {
	c.t.Helper()
	shards := c.Status().Shards
	i := slices.IndexFunc(shards, func(s Shard) bool { return s.Owns(key) })
	if i < 0 {
		c.t.Fatalf("no shard owns %q: %+v", key, shards)
	}
	return shards[i].ID
}

// Leader waits until the shard is led by a node that is running and not frozen.
func (c *Cluster) Leader(shard slot.Shard) *Member {
	c.t.Helper()
	status := c.WaitStatus(fmt.Sprintf("a leader of shard %d", shard), func(s Status) bool {
		return slices.ContainsFunc(c.reachable(), func(m *Member) bool { return m.Name == s.Shard(shard).Leader })
	})
	return c.Node(status.Shard(shard).Leader)
}

// LeaderOf returns the leader of the shard that owns key.
func (c *Cluster) LeaderOf(key string) *Member {
	c.t.Helper()
	return c.Leader(c.ShardOf(key))
}

// Transfer makes a node the shard's leader.
func (c *Cluster) Transfer(shard slot.Shard, to *Member) {
	c.t.Helper()
	proc.Eventually(c.t, fmt.Sprintf("%s to lead shard %d", to.Name, shard), func() error {
		if c.Leader(shard) == to {
			return nil
		}
		_, err := client.Once(to.Addr, proc.Patience, "QUOLIST", "TRANSFER-LEADER", fmt.Sprint(shard), to.Name)
		return err
	})
}

// Snapshot makes the node snapshot all its replicas and trim its log.
func (m *Member) Snapshot() {
	m.cluster.t.Helper()
	if _, err := client.Once(m.Addr, proc.Patience, "QUOLIST", "SNAPSHOT"); err != nil {
		m.cluster.t.Fatalf("%s: %v", m.Name, err)
	}
}

// Ctl runs quolistctl against the process, and returns all that it printed and
// its exit status.
func (m *Member) Ctl(args ...string) (output string, exit int) {
	t := m.cluster.t
	t.Helper()
	cmd := Command(t, "quolistctl", append([]string{"--addr", m.Addr}, args...)...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// Verify waits for health, then fails the test unless the replicas of every
// shard hold identical state.
func (c *Cluster) Verify() {
	c.t.Helper()
	c.WaitHealthy()
	if output, exit := c.reachable()[0].Ctl("shard", "verify"); exit != 0 {
		c.t.Fatalf("quolistctl shard verify exited with %d:\n%s", exit, output)
	}
}
