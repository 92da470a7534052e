package cluster

import (
	"slices"

	"quolist/test/client"
	"quolist/test/proc"
)

// Forget drops a node that the cluster has removed, so that StartAll does not bring
// it back. AddNode gives out its name again if it was the last one added.
func (c *Cluster) Forget(m *Member) {
	c.t.Helper()
	m.check()
	m.Wipe()
	same := func(other *Member) bool { return other == m }
	c.Nodes = slices.DeleteFunc(c.Nodes, same)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = slices.DeleteFunc(c.members, same)
}

// Change makes a QUOLIST request, such as "SHARD ADD 1", until it is accepted. It
// does not wait for the moves that follow.
func (c *Cluster) Change(format string, args ...any) {
	c.t.Helper()
	request := client.Line("QUOLIST "+format, args...)
	proc.Eventually(c.t, "the cluster to accept "+format, func() error {
		_, err := client.Once(c.reachable()[0].Addr, proc.Patience, request...)
		return err
	})
}

// Remove has the cluster remove a node, which exits by itself once it is out.
func (c *Cluster) Remove(m *Member) {
	c.t.Helper()
	c.Change("NODE REMOVE %s", m.Name)
	m.mayEnd = true
}

// WaitSettled waits until every node reports a healthy cluster of the given numbers
// of nodes and data shards, with no slot still to move.
func (c *Cluster) WaitSettled(nodes, shards int) {
	c.t.Helper()
	settled := func(s Status) bool {
		return s.Healthy && len(s.Nodes) == nodes && len(s.Shards) == shards+1 &&
			!slices.ContainsFunc(s.Shards, func(s Shard) bool { return s.Incoming != "" || s.Leaving })
	}
	c.WaitStatus("the cluster to settle", func(s Status) bool {
		return !slices.ContainsFunc(s.Nodes, func(n Node) bool {
			own, err := StatusAt(n.ClientAddr)
			return err != nil || !settled(own)
		}) && settled(s)
	})
}
