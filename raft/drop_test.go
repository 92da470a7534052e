package raft

import (
	"syscall"
	"testing"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

// moveAway gives group 0, whose only voter is from, to another node.
func (c *cluster) moveAway(from, to *node) {
	c.t.Helper()
	ctx, r := c.t.Context(), c.leader(0, from).replica(0)
	c.must(r.AddLearner(ctx, to.id))
	c.converge(0)
	c.must(r.Promote(ctx, to.id))
	c.converge(0)
	c.must(r.Transfer(ctx, to.id))
	c.must(c.leader(0, to).replica(0).Remove(ctx, from.id))
}

// readmit starts a replica of group 0 that waits to be added.
func (c *cluster) readmit(n *node) replica {
	c.t.Helper()
	j := newJournal(c.t)
	g, err := n.host.Start(0, j, nil)
	c.must(err)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.replicas[0] = replica{g, j}
	return n.replicas[0]
}

// A replica that catches up passes through old configurations, in which it
// votes and may even be the only voter.
func TestReturningReplicaAbstainsUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, founders: 1, groups: 1})
	first, second := c.nodes[0], c.nodes[1]
	c.write(0, "x")
	c.moveAway(first, second)
	c.must(first.host.Drop(0))
	leader := second.replica(0)
	c.write(0, "y")
	c.net.Isolate(first.id)

	r, term := c.readmit(first), leader.Status().Term
	core := r.core.Load()
	if v, _ := core.onVote("stale", ballot{term, position{1, 1}, true}); v.Granted {
		t.Error("voted for a log that lacks entries which it had acknowledged")
	}
	founding := new(hraft.Log)
	c.must(leader.store.GetLog(1, founding))
	<-core.offer(second.id, appendRequest{call: 1, term: term, entries: []*hraft.Log{founding}})
	c.eventually("the leader to be missed", core.leaderless)
	_, err := step[hraft.TimeoutNowResponse](core, &hraft.TimeoutNowRequest{RPCHeader: header("")}) // as its last-resort timer would
	c.must(err)
	c.never("a second leader", 2*firstVoterGrace, func() bool { return core.leading() != 0 })

	c.net.Heal()
	c.eventually("a learner", func() bool { return leader.AddLearner(t.Context(), first.id) == nil })
	c.converge(0)
	c.moveAway(second, first)
	if !r.commit([]byte("z")) || !r.has("y") {
		t.Errorf("entries: %q", r.all())
	}
}

func TestFailedDropIsFinishedBeforeTheReplicaReturns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, founders: 1, groups: 1})
	first, second := c.nodes[0], c.nodes[1]
	c.write(0, "x")
	c.moveAway(first, second)
	first.host.config.FS = fullForSnapshots{first.disk}
	if first.host.Drop(0) == nil {
		t.Fatal("the drop succeeded")
	}
	first.host.config.FS = first.disk

	c.readmit(first)
	c.moveAway(second, first)
	c.write(0, "y")
	c.kill(c.nodes...)
	c.start(first)
	c.eventually("the entries", func() bool { return first.replica(0).has("x") && first.replica(0).has("y") })
}

// fullForSnapshots has room only in files that exist, such as the log's.
type fullForSnapshots struct{ vfs.FS }

func (fullForSnapshots) Create(string) (vfs.File, error) { return nil, syscall.ENOSPC }
