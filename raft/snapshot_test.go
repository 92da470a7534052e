package raft

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

func TestInstallReplacesAStaleLogThatReachesPastIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.write(0, "first")
	c.converge(0)
	old := c.leader(0)
	stale := old.replica(0)
	c.net.Isolate(old.id)
	// A reign has few entries in flight, so the long tail is made behind its back.
	core := stale.core.Load()
	for range 50 {
		core.raft.ApplyLog(hraft.Log{Data: []byte("stale")}, 0)
	}
	heir := c.leader(0, c.others(old)...)
	c.eventually("the old reign to end", func() bool { return !stale.Status().Leading })
	c.outrun(heir)
	if base, last := c.leader(0).replica(0).Status().SnapshotIndex, stale.Status().Last; base >= last {
		t.Fatalf("the stale log ends at %d, before the snapshot at %d", last, base)
	}
	c.net.Heal()
	c.converge(0)
	c.write(0, "fourth")
	c.converge(0)
	if _, restores := stale.counts(); restores != 1 || stale.has("stale") {
		t.Errorf("%d installs; entries %q", restores, stale.all())
	}
	c.kill(old)
	c.start(old)
	c.converge(0)
}

// The power fails after each of the disk operations of an install in turn.
func TestPowerCutDuringInstall(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	victim := c.others(leader)[0]
	for steps, finished := 0, false; !finished; steps++ {
		c.kill(victim)
		c.outrun(leader)
		c.net.Isolate(victim.id)
		c.start(victim)
		victim.disk.CutAfter(steps)
		c.net.Heal()
		c.eventually("the cut or the end", func() bool {
			member := leader.replica(0).core.Load().member(victim.id)
			finished = member.Live && member.Match == leader.replica(0).Status().Last
			return finished || victim.disk.Off()
		})
	}
	c.converge(0)
}

// outrun makes the leader's log start after what a dead follower needs next.
func (c *cluster) outrun(leader *node) {
	c.t.Helper()
	c.fill(3)
	c.eventually("a trimmed log", func() bool {
		c.must(leader.replica(0).Snapshot())
		first, err := leader.replica(0).store.FirstIndex()
		return err == nil && first == 0
	})
}

func TestAppendBelowTheSnapshotIsAccepted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 2, groups: 1})
	c.write(0, "x", "y")
	c.converge(0)
	leader := c.leader(0)
	r := c.others(leader)[0].replica(0)
	c.must(r.Snapshot())
	s := r.Status()
	repeated := appendRequest{call: 1, term: s.Term, previous: position{s.Term, s.Last - 1},
		entries: []*hraft.Log{{Index: s.Last, Term: s.Term, Data: []byte("y")}}}
	d := debt{core: r.core.Load()}
	if d.resolve(<-d.core.offer(leader.id, repeated)); d.reply.verdict != accepted {
		t.Errorf("reply: %+v", d.reply)
	}
}

func TestLogStaysNearItsBudgetDespiteAnIdleGroup(t *testing.T) {
	t.Parallel()
	const budget = 128 << 10
	c := newCluster(t, options{nodes: 3, groups: 2, logBytes: budget})
	c.write(1, "idle")
	for _, n := range c.nodes {
		r := n.replica(0)
		r.update(func() { r.forgetful = true })
	}
	leader := c.leader(0).replica(0)
	for i := range 100 {
		leader.propose(make([]byte, 8<<10))
		leader.awaitForgotten(i + 1)
	}
	for _, n := range c.nodes {
		c.eventually("a small log", func() bool { return n.host.wal.Size() <= budget && n.replica(1).Status().SnapshotIndex > 0 })
	}
	c.kill(c.nodes...)
	for _, n := range c.nodes {
		c.start(n)
	}
	if !c.leader(1).replica(1).has("idle") {
		t.Error("the idle group's entry was lost")
	}
}

func TestLogStaysBoundedDespiteAGroupWithoutAMajority(t *testing.T) {
	t.Parallel()
	const budget = 128 << 10
	c := newCluster(t, options{nodes: 2, groups: 2, logBytes: budget})
	n, other := c.nodes[0], c.nodes[1]
	c.write(1, "kept")
	c.converge(0)
	c.converge(1)
	c.must(c.leader(0).replica(0).Transfer(t.Context(), n.id))
	c.must(c.leader(0, n).replica(0).Remove(t.Context(), other.id))
	c.kill(c.nodes...)
	c.start(n) // Group 1 cannot learn what is committed, and so cannot take a snapshot.

	r := c.leader(0, n).replica(0)
	r.update(func() { r.forgetful = true })
	for i := range 100 {
		r.propose(make([]byte, 16<<10))
		r.awaitForgotten(i + 1)
	}
	c.eventually("a small log", func() bool { return n.host.wal.Size() <= followerAllowance*budget })
	c.kill(n)
	c.start(n)
	c.start(other)
	c.converge(1)
	if _, restores := n.replica(1).counts(); restores != 0 || !n.replica(1).has("kept") {
		t.Errorf("%d installs; entries %q", restores, n.replica(1).all())
	}
}

func TestLogIsKeptForALiveFollower(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	slow := c.others(leader)[0]
	slow.disk.Set(stuck)
	c.fill(40)
	c.must(leader.replica(0).Snapshot())
	slow.disk.Set(vfs.Condition{})
	c.converge(0)
	if _, restores := slow.replica(0).counts(); restores != 0 {
		t.Error("a live follower was sent a snapshot")
	}
}

func TestSnapshotSucceedsOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 1, groups: 1})
	c.write(0, "x")
	n := c.nodes[0]
	n.disk.Set(vfs.Condition{Full: true})
	if n.replica(0).Snapshot() == nil {
		t.Error("took a snapshot on a full disk")
	}
	n.disk.Set(vfs.Condition{})
	c.must(n.replica(0).Snapshot())
	if s := n.replica(0).Status(); s.SnapshotIndex != s.Applied {
		t.Errorf("status: %+v", s)
	}
}

func TestCompactionResumesOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	const budget = 128 << 10
	c := newCluster(t, options{nodes: 1, groups: 1, logBytes: budget})
	n := c.leader(0)
	r := n.replica(0)
	r.storage.Lock()
	c.fill(80)
	r.update(func() { r.entries = nil })
	n.disk.Set(vfs.Condition{Full: true})
	r.storage.Unlock()
	c.never("a snapshot", 3*tickInterval, func() bool { return r.Status().SnapshotIndex > 0 })
	n.disk.Set(vfs.Condition{})
	c.eventually("a small log", func() bool { return n.host.wal.Size() <= budget })
}

func TestInstallResumesOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	c := newCluster(t, options{nodes: 3, groups: 1})
	c.converge(0)
	leader := c.leader(0)
	full := c.others(leader)[0]
	c.kill(full)
	c.outrun(leader)
	c.net.Isolate(full.id)
	c.start(full)
	full.disk.Set(vfs.Condition{Full: true})
	c.net.Heal()
	r := full.replica(0)
	c.eventually("the leader's offer", func() bool { return r.Status().Leader == leader.id })
	c.never("an install", 2*lastRetry, func() bool { return r.Status().SnapshotIndex > 0 })
	full.disk.Set(vfs.Condition{})
	c.converge(0)
}

func TestMissingStateIsDamage(t *testing.T) {
	for _, lost := range []string{"snapshots", "log"} {
		t.Run(lost, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, options{nodes: 1, groups: 1})
			n := c.leader(0)
			c.outrun(n)
			c.kill(n)
			c.must(os.RemoveAll(filepath.Join(n.dir, lost)))
			if err := c.boot(n); !errors.Is(err, vfs.ErrDamaged) {
				t.Errorf("start: %v", err)
			}
		})
	}
}

func TestDamageAtRunTimeStopsTheReplica(t *testing.T) {
	for _, files := range []string{"log/*", "snapshots/0/*"} {
		t.Run(filepath.Dir(files), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, options{nodes: 3, groups: 1})
			c.converge(0)
			leader := c.leader(0)
			behind, r := c.others(leader)[0], leader.replica(0)
			c.kill(behind)
			if c.fill(60); files != "log/*" {
				c.outrun(leader)
			}
			paths, err := filepath.Glob(filepath.Join(leader.dir, files))
			c.must(err)
			for _, path := range paths {
				if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil && filepath.Base(path) != "current" {
					_, err = f.WriteAt(make([]byte, 16<<10), 8<<10)
					c.must(errors.Join(err, f.Close()))
				}
			}
			c.start(behind)
			select {
			case err := <-leader.host.Damaged():
				if !errors.Is(err, vfs.ErrDamaged) {
					t.Errorf("reported %v", err)
				}
			case <-time.After(patience):
				t.Fatal("no damage was reported")
			}
			if _, err := r.core.Load().onVote(behind.id, ballot{100, position{100, 100}, true}); err == nil {
				t.Error("a damaged replica answered a candidate")
			}
			c.promptly("failover", func() { c.leader(0, c.others(leader)...) })
			c.kill(leader)
			c.converge(0)
		})
	}
}
