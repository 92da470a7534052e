package raft

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

// hashicorp/raft's follower commits up to the end of its own log, however
// little of that the leader's request has matched.
func TestFollowerDoesNotCommitAStaleSuffix(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.write(0, "first")
	c.converge(0)
	old := c.leader(0)
	stale := old.replica(0)
	shared := stale.Status()
	c.net.Isolate(old.id)
	stale.core.Load().raft.ApplyLog(hraft.Log{Data: []byte("stale")}, 0)
	c.eventually("a stale suffix", func() bool { return stale.Status().Last > shared.Last })
	heir := c.leader(0, c.others(old)...).replica(0)
	heir.commit([]byte("second"))

	// The leader's own appends wait while the old leader is not a member.
	c.must(heir.Remove(t.Context(), old.id))
	c.eventually("its last try", func() bool {
		core := heir.core.Load()
		f := core.engage(old.id, core.leading())
		core.disengage(f)
		core.mu.Lock()
		defer core.mu.Unlock()
		return f.busy == 0 && core.host.mesh.Conn(old.id) == nil
	})
	c.net.Heal()
	s := heir.Status()
	probe := &hraft.AppendEntriesRequest{Term: s.Term, PrevLogEntry: shared.Last, PrevLogTerm: shared.Term, LeaderCommitIndex: s.Commit}
	var response hraft.AppendEntriesResponse
	c.eventually("an accepted append", func() bool {
		return transport{heir.core.Load()}.AppendEntries(hraft.ServerID(old.id), "", probe, &response) == nil && response.Success
	})
	c.must(heir.AddLearner(t.Context(), old.id))
	c.eventually("the leader's entries", func() bool { return stale.has("second") || stale.has("stale") })
	if stale.has("stale") {
		t.Errorf("entries: %q", stale.all())
	}
}

// hashicorp/raft refuses a candidate that its own configuration lacks, though
// the group may have no other way to a majority.
func TestVoterThatMissedAPromotionVotesForTheNewVoter(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 4, founders: 3, groups: 1})
	c.converge(0)
	old, added := c.leader(0), c.nodes[3]
	oldest, behind := c.others(old)[0], c.others(old)[1]
	r := old.replica(0)
	c.must(r.AddLearner(t.Context(), added.id))
	c.converge(0)
	c.kill(oldest)
	c.must(r.Promote(t.Context(), added.id))
	c.converge(0)
	c.kill(behind)
	last := r.Status().Last
	r.core.Load().raft.ApplyLog(hraft.Log{Data: []byte("x")}, 0)
	c.eventually("the longest log", func() bool { return added.replica(0).Status().Last > last })
	c.kill(old)
	c.start(oldest)
	c.start(behind)
	c.promptly("the election", func() { c.leader(0) })
}

// After a failed append hashicorp/raft would wait longer each time, up to ten
// seconds, and heartbeats would not reset that.
func TestAppendWaitsForAFollowerInsteadOfFailing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	r, down := leader.replica(0), c.others(leader)[0]
	c.kill(down)
	s, result := r.Status(), make(chan error, 1)
	go func() {
		probe := &hraft.AppendEntriesRequest{Term: s.Term, PrevLogEntry: s.Last, PrevLogTerm: s.Term}
		result <- transport{r.core.Load()}.AppendEntries(hraft.ServerID(down.id), "", probe, new(hraft.AppendEntriesResponse))
	}()
	c.never("an answer", 2*lastRetry, func() bool { return len(result) > 0 })
	c.start(down)
	c.must(<-result)
}

// A change of members that cannot commit has a future that Shutdown leaves hanging.
func TestStoppingEndsAChangeOfMembers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	r, result := leader.replica(0), make(chan error, 1)
	disk := c.others(leader)[0].disk
	disk.Set(stuck)
	defer disk.Set(vfs.Condition{})
	go func() { result <- r.AddLearner(t.Context(), "absent") }()
	c.eventually("the change to be logged", func() bool { return len(r.Status().Members) == 3 })
	c.must(leader.host.Drop(0))
	if err := <-result; !errors.Is(err, ErrStopped) && !errors.Is(err, ErrNotLeader) {
		t.Errorf("AddLearner: %v", err)
	}
}

// hashicorp/raft panics if it cannot store a term.
func TestTermWaitsForAFullDisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	old := c.leader(0)
	full, heir := c.others(old)[0], c.others(old)[1]
	term := full.replica(0).Status().Term
	full.disk.Set(vfs.Condition{Full: true})
	c.must(old.replica(0).Transfer(t.Context(), heir.id))
	c.eventually("an unfit disk", func() bool { return full.host.Fit() != nil })
	if got := full.replica(0).Status().Term; got != term {
		t.Errorf("in term %d, which is not on the disk", got)
	}
	full.disk.Set(vfs.Condition{})
	c.write(0, "x")
	c.converge(0)
}

func TestReignBeginsAfterEarlierEntriesAreApplied(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, groups: 1})
	c.converge(0)
	old := c.leader(0)
	heir := c.others(old)[0]
	r, gate := heir.replica(0), make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	r.update(func() { r.gate = gate })
	c.write(0, "x")
	c.must(old.replica(0).Transfer(t.Context(), heir.id))
	c.never("a reign", 100*time.Millisecond, func() bool { return r.Status().Leading })
	open()
	if !c.leader(0, heir).replica(0).has("x") {
		t.Errorf("entries: %q", r.all())
	}
}

// hashicorp/raft would install a snapshot again and again if the log were
// compacted past it on the way.
func TestLogIsKeptWhileASnapshotIsBeingSent(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	r, behind := leader.replica(0), c.others(leader)[0]
	c.kill(behind)
	c.outrun(leader)
	c.net.Isolate(behind.id)
	c.start(behind)
	behind.disk.Set(stuck)
	c.net.Heal()
	c.eventually("the install to start", func() bool {
		return r.core.Load().releasable(math.MaxUint64) == r.Status().SnapshotIndex-1
	})
	c.fill(3)
	c.must(r.Snapshot())
	behind.disk.Set(vfs.Condition{})
	c.converge(0)
	if _, restores := behind.replica(0).counts(); restores != 1 {
		t.Errorf("%d installs", restores)
	}
}

// The heartbeat fast path can stamp an entry with another leader's term, and
// pipelining makes a backlog crawl.
func TestTransportDeclinesTheFastPathAndPipelining(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, groups: 1})
	c.converge(0)
	follower := transport{c.others(c.leader(0))[0].replica(0).core.Load()}
	var called atomic.Bool
	follower.SetHeartbeatHandler(func(hraft.RPC) { called.Store(true) })
	before := follower.raft.LastContact()
	leader := c.leader(0).replica(0)
	c.must(transport{leader.core.Load()}.AppendEntries(hraft.ServerID(follower.self), "",
		&hraft.AppendEntriesRequest{Term: leader.Status().Term}, new(hraft.AppendEntriesResponse)))
	c.eventually("the heartbeat", func() bool { return follower.raft.LastContact().After(before) })
	if called.Load() {
		t.Error("a heartbeat took the fast path")
	}
	if _, err := follower.AppendEntriesPipeline("", ""); !errors.Is(err, hraft.ErrPipelineReplicationNotSupported) {
		t.Errorf("pipelining: %v", err)
	}
}
