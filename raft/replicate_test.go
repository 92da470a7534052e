package raft

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

var stuck = vfs.Condition{SyncDelay: time.Hour}

func TestFoundersLeadFirstAndReplicateInOrder(t *testing.T) {
	t.Parallel()
	start := time.Now()
	c := newCluster(t, options{nodes: 3, groups: 3})
	var want [][]byte
	for i := range 100 {
		want = append(want, fmt.Append(nil, i))
	}
	c.promptly("a cold start", func() { c.leader(0); c.leader(1); c.leader(2) })
	punctual := time.Since(start) < firstVoterGrace
	for id := range GroupID(3) {
		leader := c.leader(id)
		if punctual && leader != c.nodes[id] {
			t.Errorf("%s leads group %d", leader.id, id)
		}
		leader.replica(id).propose(want...)
	}
	for id := range GroupID(3) {
		for _, n := range c.nodes {
			c.eventually("all entries", func() bool { return slices.EqualFunc(n.replica(id).all(), want, bytes.Equal) })
		}
	}
}

func TestCommitWaitsForAMajorityOfDisks(t *testing.T) {
	for name, tc := range map[string]struct {
		nodes int
		stuck func(c *cluster, leader *node) []*node
	}{
		"leader":     {3, func(_ *cluster, leader *node) []*node { return []*node{leader} }},
		"followers":  {3, (*cluster).others},
		"sole voter": {1, func(c *cluster, _ *node) []*node { return c.nodes }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, options{nodes: tc.nodes, groups: 1})
			c.converge(0)
			leader := c.leader(0)
			for _, n := range tc.stuck(c, leader) {
				n.disk.Set(stuck)
			}
			r := leader.replica(0)
			before := r.Status().Last
			r.propose([]byte("x"))
			for _, n := range c.others(leader) {
				c.eventually("replication to overlap the sync", func() bool { return n.replica(0).Status().Last > before })
			}
			if !r.confirm() {
				t.Error("a read was not confirmed without the disk")
			}
			c.never("a commit", 150*time.Millisecond, func() bool { return r.Status().Commit > before })
			for _, n := range c.nodes {
				n.disk.Set(vfs.Condition{})
			}
			c.eventually("the commit", func() bool { return r.has("x") })
		})
	}
}

func TestEntriesLargerThanAnAppend(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1, bare: true})
	c.converge(0)
	leader := c.leader(0)
	down := c.others(leader)[0]
	c.kill(down)
	for i, size := range []int{maxAppendBytes / 2, maxAppendBytes + 1, 1} {
		c.write(0, string(bytes.Repeat([]byte{byte(i)}, size)))
	}
	c.start(down)
	c.promptly("catching up", func() { c.converge(0) })
}

func TestBlockedApplyHoldsUpNoOtherGroupAndCausesNoElection(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 4})
	c.converge(0)
	c.converge(3)
	leader := c.leader(0)
	term := leader.replica(0).Status().Term
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	block := func(n *node) { n.replica(0).update(func() { n.replica(0).gate = gate }) }

	// Enough entries fill hashicorp/raft's queue and stop the follower's loop.
	block(c.others(leader)[0])
	for i := range 200 {
		c.write(0, fmt.Sprint(i))
	}
	block(leader)
	leader.replica(0).propose([]byte("held"))
	c.kill(c.others(leader)[1])
	c.write(3, "other group")
	c.never("an election", time.Second, func() bool { return leader.replica(0).Status().Term != term })
	open()
	c.converge(0)
	if !leader.replica(0).has("held") {
		t.Error("the held entry was lost")
	}
}

func TestProposalOfAnEndedTermBecomesANoOp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 1, groups: 1})
	r := c.leader(0).replica(0)
	stale := hraft.Log{Data: []byte("stale"), Extensions: termTag(r.Status().Term - 1)}
	c.must(r.core.Load().raft.ApplyLog(stale, 0).Error())
	c.write(0, "fresh")
	if r.has("stale") {
		t.Error("the stale proposal was applied")
	}
}

func TestDeposedLeaderNeitherCommitsNorConfirms(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	old := c.leader(0)
	if !old.replica(0).confirm() || c.others(old)[0].replica(0).confirm() {
		t.Fatal("the leader, and only it, should confirm")
	}
	c.net.Isolate(old.id)
	old.replica(0).propose([]byte("lost"), []byte("lost too"))
	if old.replica(0).confirm() {
		t.Error("confirmed without a majority")
	}
	c.promptly("failover", func() { c.leader(0, c.others(old)...).replica(0).commit([]byte("kept")) })
	c.net.Heal()
	c.converge(0)
	if r := old.replica(0); r.has("lost") || !r.has("kept") {
		t.Errorf("entries: %q", r.all())
	}
}

func TestConfirmIgnoresEarlierAnswersAndLearners(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, founders: 2, groups: 1})
	leader, learner := c.leader(0), c.nodes[2]
	voter := c.others(leader)[0]
	r := leader.replica(0)
	c.must(r.AddLearner(t.Context(), learner.id))
	c.converge(0)
	c.net.Isolate(voter.id)

	result := make(chan bool, 1)
	earlier, term := leader.host.calls.Load(), r.Status().Term
	r.Confirm(func(ok bool) { result <- ok })
	c.eventually("the result", func() bool {
		for call := earlier; call <= leader.host.calls.Load(); call++ {
			leader.host.onTermReply(leader.mesh.Conn(learner.id), termCheck{0, call, term}.encode())
		}
		if conn := leader.mesh.Conn(voter.id); conn != nil {
			leader.host.onTermReply(conn, termCheck{0, earlier, term}.encode())
		}
		return len(result) > 0
	})
	if <-result {
		t.Error("confirmed")
	}
}

func TestOnlyAnotherVoterInTheReignsTermVouches(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 4, founders: 3, groups: 1})
	leader, learner := c.leader(0), c.nodes[3]
	voter, r := c.others(leader)[0], leader.replica(0)
	c.must(r.AddLearner(t.Context(), learner.id))
	c.converge(0)
	reign, term := r.Group.reign.Load().Reign, voter.host.Term(0)
	if !r.Vouched(reign, voter.id, term) {
		t.Fatalf("a voter in term %d does not vouch for reign %v", term, reign)
	}
	for name, vouched := range map[string]bool{
		"the leader itself":  r.Vouched(reign, leader.id, term),
		"a learner":          r.Vouched(reign, learner.id, term),
		"a later term":       r.Vouched(reign, voter.id, term+1),
		"no replica":         r.Vouched(reign, voter.id, voter.host.Term(1)),
		"an earlier reign's": r.Vouched(Reign{term, reign.Index - 1}, voter.id, term),
	} {
		if vouched {
			t.Errorf("%s vouches", name)
		}
	}

	c.must(r.Promote(t.Context(), learner.id))
	if r.Vouched(reign, voter.id, term) {
		t.Error("two voters of four vouch")
	}
}

// Writers run while nodes lose power, are cut off, snapshot and hand over.
func TestAcknowledgedEntriesSurviveFaults(t *testing.T) {
	t.Parallel()
	const groups = 3
	c := newCluster(t, options{nodes: 3, groups: groups, logBytes: 128 << 10})
	var (
		writers sync.WaitGroup
		stop    atomic.Bool
		total   atomic.Int64
		acked   [groups][]string
	)
	defer writers.Wait()
	defer stop.Store(true)
	for id := range GroupID(groups) {
		writers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				entry := fmt.Sprintf("%-500d", i)
				if n := reigning(id, c.nodes); n == nil {
					wakeup.Sleep(t.Context(), time.Millisecond)
				} else if r := n.replica(id); r.Group != nil && r.commit([]byte(entry)) {
					acked[id] = append(acked[id], entry)
					total.Add(1)
				}
			}
		})
	}
	progress := func() {
		goal := total.Load() + 60
		c.eventually("progress", func() bool { return total.Load() > goal })
	}
	random := rand.New(rand.NewPCG(1, c.boots))
	for round := range 10 {
		progress()
		n, id := c.nodes[random.IntN(3)], random.Uint32N(groups)
		switch round % 5 {
		case 0, 3:
			c.kill(c.nodes...)
			for _, n := range c.nodes {
				c.start(n)
			}
		case 1:
			c.kill(n)
			progress()
			for id := range GroupID(groups) {
				_ = c.others(n)[0].replica(id).Snapshot() // any outcome must be safe
				_ = c.others(n)[1].replica(id).Snapshot()
			}
			c.start(n)
		case 2:
			_ = c.leader(id).replica(id).Transfer(t.Context(), n.id)
		case 4:
			c.net.Isolate(n.id)
			c.leader(id, c.others(n)...)
			c.net.Heal()
		}
	}
	progress()
	stop.Store(true)
	writers.Wait()
	for id := range GroupID(groups) {
		c.converge(id)
		rest := acked[id]
		for _, e := range c.nodes[0].replica(id).all() {
			if len(rest) > 0 && rest[0] == string(e) {
				rest = rest[1:]
			}
		}
		if len(rest) > 0 {
			t.Errorf("group %d lost or reordered acknowledged entry %.8s", id, rest[0])
		}
	}
}

// An operation is one round: an entry committed in each group.
func BenchmarkRound(b *testing.B) {
	for _, tc := range []struct {
		name         string
		groups, size int
		together     bool
	}{
		{"1group", 1, 100, true},
		{"4groups/one-leader", 4, 100, true},
		{"4groups/spread", 4, 100, false},
		{"4groups/spread/64KiB", 4, 64 << 10, false},
	} {
		b.Run(tc.name, func(b *testing.B) {
			c := newCluster(b, options{nodes: 3, groups: tc.groups, bare: true})
			var leaders []replica
			for id := range GroupID(tc.groups) {
				leader := c.leader(id)
				if tc.together {
					c.converge(id)
					c.must(leader.replica(id).Transfer(b.Context(), c.nodes[0].id))
					leader = c.leader(id, c.nodes[0])
				}
				leaders = append(leaders, leader.replica(id))
			}
			for _, n := range c.nodes {
				for _, r := range n.replicas {
					r.update(func() { r.forgetful = true })
				}
			}
			entry := make([]byte, tc.size)
			b.ReportAllocs()
			c.syncs.Store(0)
			for round := 1; b.Loop(); round++ {
				for _, r := range leaders {
					r.propose(entry)
				}
				for _, r := range leaders {
					r.awaitForgotten(round)
				}
			}
			b.ReportMetric(float64(c.syncs.Load())/float64(b.N), "syncs/op")
		})
	}
}

func BenchmarkConfirm(b *testing.B) {
	r := newCluster(b, options{nodes: 3, groups: 1, bare: true}).leader(0).replica(0)
	for b.Loop() {
		if !r.confirm() {
			b.Fatal("not confirmed")
		}
	}
}
