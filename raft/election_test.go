package raft

import (
	"errors"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/vfs"
)

func TestFailover(t *testing.T) {
	for name, fault := range map[string]func(*cluster, *node){
		"killed":      func(c *cluster, n *node) { c.kill(n) },
		"partitioned": func(c *cluster, n *node) { c.net.Isolate(n.id) },
		"handed over": func(c *cluster, n *node) { n.host.Handover(c.t.Context()) },
		"dropped":     func(c *cluster, n *node) { c.must(n.host.Drop(0)) },
		"removed":     func(c *cluster, n *node) { c.must(n.replica(0).Remove(c.t.Context(), n.id)) },
		"disk stuck":  func(_ *cluster, n *node) { n.disk.Set(stuck); n.replica(0).propose([]byte("x")) },
		"disk full":   func(_ *cluster, n *node) { n.disk.Set(vfs.Condition{Full: true}); n.replica(0).propose([]byte("x")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, options{nodes: 3, groups: 1})
			c.write(0, "before")
			c.converge(0)
			old := c.leader(0)
			r := old.replica(0)
			defer old.disk.Set(vfs.Condition{})
			c.promptly("failover", func() {
				fault(c, old)
				if heir := c.leader(0, c.others(old)...).replica(0); !heir.commit([]byte("after")) || !heir.has("before") {
					t.Errorf("the new leader has %q", heir.all())
				}
				c.eventually("the old reign to end", func() bool { return !r.Status().Leading })
			})
		})
	}
}

func TestLongestLogIsNominated(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	old := c.leader(0)
	behind, ahead := c.others(old)[0], c.others(old)[1]
	c.kill(behind)
	c.write(0, "x")
	c.kill(old)
	c.start(behind)
	c.promptly("failover", func() { c.leader(0, ahead) })
}

func TestFlappingFollowerDisturbsNobody(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	r, flapping := leader.replica(0), c.others(leader)[0]
	before := r.Status().Term
	reigns, _ := r.counts()

	c.net.Isolate(flapping.id)
	c.eventually("the leader to be missed", func() bool { return flapping.replica(0).Status().Leader == "" })
	c.net.Heal()
	for range 5 {
		c.write(0, "x")
		c.converge(0)
		flapping.mesh.Conn(leader.id).Close()
	}
	c.kill(flapping)
	c.write(0, "y")
	c.start(flapping)
	c.promptly("catching up", func() { c.converge(0) })
	if now, _ := r.counts(); now != reigns || r.Status().Term != before {
		t.Errorf("%d reigns became %d, and term %d became %d", reigns, now, before, r.Status().Term)
	}
}

func TestLeaderResumesWhenItsMajorityReturns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	leader := c.leader(0)
	c.kill(c.others(leader)...)
	c.promptly("giving up", func() {
		c.eventually("Follow", func() bool { return !leader.replica(0).Status().Leading })
	})
	c.start(c.others(leader)[0])
	c.promptly("resuming", func() { c.write(0, "x") })
}

// TimeoutNow alone would leave both waiting for hashicorp/raft's timer.
func TestCandidatesThatLostAreNominatedAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	old := c.leader(0)
	for _, n := range c.others(old) {
		n.host.leaving.Store(true) // its requests for votes go nowhere
	}
	c.kill(old)
	for _, n := range c.others(old) {
		_, err := step[hraft.TimeoutNowResponse](n.replica(0).core.Load(), &hraft.TimeoutNowRequest{RPCHeader: header("")})
		c.must(err)
	}
	c.never("a leader among leaving nodes", 100*time.Millisecond, func() bool { return reigning(0, c.nodes) != nil })
	for _, n := range c.others(old) {
		n.host.leaving.Store(false)
	}
	c.promptly("the election", func() { c.leader(0) })
}

// A candidate's poll or nomination can arrive after it has won.
func TestStaleRequestsFromTheWinnerStartNoElection(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	term, follower := leader.replica(0).Status().Term, c.others(leader)[0].replica(0).core.Load()
	if s, err := follower.onPoll(leader.id, poll{Term: term}); err != nil || s.Leaderless {
		t.Errorf("poll: %+v, %v", s, err)
	}
	if _, err := follower.onNomination(leader.id, nomination{Term: term}); !errors.Is(err, errDeclined) {
		t.Errorf("nomination: %v", err)
	}
}

func TestElectionOnSlowDisksIsNotRestarted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	old := c.leader(0)
	term := old.replica(0).Status().Term
	for _, n := range c.others(old) {
		n.disk.Set(vfs.Condition{SyncDelay: 2 * electionLull})
	}
	c.kill(old)
	if got := c.leader(0).replica(0).Status().Term; got > term+3 {
		t.Errorf("term went from %d to %d", term, got)
	}
}

func TestTransferToADeadOrUnfitPeerLeavesTheReignAlone(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	r, target := leader.replica(0), c.others(leader)[0]
	reigns, _ := r.counts()

	target.disk.Set(vfs.Condition{SyncFails: true})
	c.write(0, "x")
	c.eventually("an unfit disk", func() bool { return target.host.Fit() != nil })
	if r.Transfer(t.Context(), target.id) == nil {
		t.Error("transferred to an unfit node")
	}
	c.kill(target)
	c.eventually("the link to end", func() bool { return leader.mesh.Conn(target.id) == nil })
	if err := r.Transfer(t.Context(), target.id); !errors.Is(err, ErrLagging) {
		t.Errorf("transfer to a dead node: %v", err)
	}
	if now, _ := r.counts(); now != reigns || !r.commit([]byte("y")) {
		t.Error("the reign was disturbed")
	}
}

func TestVoteIsStoredWholeAndSurvivesPowerCut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	voter := c.nodes[0]
	c.kill(c.others(voter)...)
	granted := func(candidate link.ID, term uint64, last position) bool {
		v, err := voter.replica(0).core.Load().onVote(candidate, ballot{term, last, true})
		c.must(err)
		return v.Granted
	}
	ahead := position{Term: 50, Index: 50}
	if !granted("b", 100, ahead) {
		t.Fatal("no vote for a good candidate")
	}
	// The first half of a vote for someone else, in a later term.
	c.must((&logStore{Store: voter.replica(0).store, core: voter.replica(0).core.Load()}).SetUint64([]byte(voteTerm), 101))
	c.kill(voter)
	c.start(voter)
	if granted("c", 100, ahead) {
		t.Error("voted twice in one term")
	}
	if granted("b", 101, position{}) {
		t.Error("voted for an empty log")
	}
}

func TestChoose(t *testing.T) {
	ready := func(index uint64, change func(*standing)) standing {
		s := standing{Term: 2, Last: position{2, index}, Leaderless: true, Fit: true, Eligible: true}
		if change != nil {
			change(&s)
		}
		return s
	}
	unfit := func(s *standing) { s.Fit, s.Eligible = false, false }
	leaving := func(s *standing) { s.Eligible = false }
	type poll = map[link.ID]standing
	for name, tc := range map[string]struct {
		standings poll
		want      link.ID
	}{
		"first among equals":   {poll{"b": ready(5, nil), "c": ready(5, nil)}, "b"},
		"longest log":          {poll{"b": ready(5, nil), "c": ready(6, nil)}, "c"},
		"later term":           {poll{"b": ready(9, nil), "c": ready(6, func(s *standing) { s.Last.Term = 3 })}, "c"},
		"alone":                {poll{"b": ready(5, nil)}, ""},
		"other has a leader":   {poll{"b": ready(5, nil), "c": ready(5, func(s *standing) { s.Leaderless = false })}, ""},
		"election in progress": {poll{"b": ready(5, nil), "c": ready(5, func(s *standing) { s.Electing = true })}, ""},
		"healthy leader":       {poll{"a": {Leading: true}, "b": ready(5, nil), "c": ready(5, nil)}, ""},
		"unfit one is ahead":   {poll{"a": ready(9, unfit), "b": ready(5, nil), "c": ready(5, nil)}, "b"},
		"unfit one is needed":  {poll{"a": ready(5, unfit), "b": ready(5, nil)}, ""},
		"leaving one votes":    {poll{"a": ready(5, leaving), "b": ready(5, nil)}, "b"},
		"leaving one is ahead": {poll{"a": ready(6, leaving), "b": ready(5, nil)}, ""},
	} {
		if got, _ := choose([]link.ID{"a", "b", "c"}, tc.standings); got != tc.want {
			t.Errorf("%s: chose %q, want %q", name, got, tc.want)
		}
	}
}

func TestGrowFromOneVoterAndShrinkAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, founders: 1, groups: 1})
	ctx, first, last := t.Context(), c.nodes[0], c.nodes[2]
	c.write(0, "x")
	r := first.replica(0)
	c.must(r.Snapshot())
	c.kill(last)
	for _, n := range c.others(first) {
		c.must(r.AddLearner(ctx, n.id))
	}
	c.must(r.Snapshot()) // right after a change of members
	if err := r.Promote(ctx, last.id); !errors.Is(err, ErrLagging) {
		t.Errorf("promoting a dead learner: %v", err)
	}
	c.start(last)
	c.converge(0)
	if r.Transfer(ctx, last.id) == nil {
		t.Error("transferred to a learner")
	}
	for _, n := range c.others(first) {
		c.must(r.Promote(ctx, n.id))
	}
	c.converge(0)
	c.must(r.Transfer(ctx, last.id))
	if err := r.Remove(ctx, last.id); !errors.Is(err, ErrNotLeader) {
		t.Errorf("a follower's Remove: %v", err)
	}
	for _, n := range c.others(last) {
		c.must(c.leader(0, last).replica(0).Remove(ctx, n.id))
		c.must(n.host.Drop(0))
		c.kill(n)
	}
	c.write(0, "y")
	if !last.replica(0).has("x") {
		t.Error("the first entry was lost")
	}
	c.groups = 0
	if c.start(first); len(first.host.Stored()) != 0 {
		t.Errorf("still stored after Drop: %v", first.host.Stored())
	}
}
