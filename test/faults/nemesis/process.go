package nemesis

import (
	"errors"
	"fmt"
	"time"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/faults/history"
	"quolist/test/proc"
)

// Holds that are to test a failover last longer than the 2.5 s after which a
// router gives up, at least now and then: a shorter one would hide a failover
// that never happened.

func killLeader(s *Stage) {
	s.Kill(s.SomeLeader())
	s.Hold(0, 3000)
}

func killRouter(s *Stage) {
	s.Kill(pick(s, s.Routers))
	s.Hold(0, 500)
}

func killMajority(s *Stage) {
	first := s.SomeLeader()
	s.Kill(first)
	s.Hold(0, 300)
	s.Excuse(history.CutOff, s.Members()...)
	s.Kill(s.Others(first)[:len(s.Nodes)/2]...)
	s.Hold(0, 3500)
}

func powerCut(s *Stage) { s.dies(s.KillAll, s.Members()...) }

func terminate(s *Stage) {
	m := pick(s, []*cluster.Member{s.SomeLeader(), s.SomeLeader(), pick(s, s.Routers)})
	s.Excuse(history.CutOff, m)
	s.Notef("terminate %s", m.Name)
	m.Terminate()
	s.Hold(0, 500)
}

func transferLeaders(s *Stage) {
	for range 10 {
		shard, to := pick(s, s.Status().Shards).ID, pick(s, s.Nodes)
		s.Notef("%s is to lead shard %d", to.Name, shard)
		s.Transfer(shard, to)
		s.Hold(0, 50)
	}
}

func freezeLeader(s *Stage) {
	s.Freeze(s.SomeLeader())
	s.Hold(300, 3000)
}

func freezeRouter(s *Stage) {
	s.Freeze(pick(s, s.Routers))
	s.Hold(300, 2000)
}

func freezePastSession(s *Stage) {
	s.Freeze(s.SomeLeader())
	s.Freeze(pick(s, s.Routers))
	s.Hold(6500, 7000)
}

func killAtStep(s *Stage) {
	step := pick(s, []string{"txn-received", "txn-held", "txn-planned", "txn-committed", "txn-applied"})
	s.killAt(step, slot.Control)
}

func killBeforeReply(s *Stage) { s.killAt("applied-before-reply", pick(s, s.Status().Shards[1:]).ID) }

// killAt kills a shard's leader at a point that only leaders reach.
func (s *Stage) killAt(point string, shard slot.Shard) {
	m := s.Leader(shard)
	s.crashAt(m, point, func() {
		s.waitReached(m, point, func() {
			// Leaders may still be spreading out after the last fault.
			request(m, "QUOLIST", "TRANSFER-LEADER", fmt.Sprint(shard), m.Name)
		})
	})
	s.Hold(0, 500)
}

// crashAt has a member die at the point, which provoke leads it to.
func (s *Stage) crashAt(m *cluster.Member, point string, provoke func()) {
	s.Notef("%s will die at %s", m.Name, point)
	s.dies(func() {
		m.CrashAt(point)
		provoke()
		m.WaitExit()
	}, m)
}

// freezeAt has a member stop for a while at the point, which provoke leads it to.
func (s *Stage) freezeAt(m *cluster.Member, point string, provoke func()) {
	s.Notef("%s will freeze at %s", m.Name, point)
	s.Excuse(history.Away, m)
	m.FreezeAt(point)
	s.Later(m.Thaw)
	provoke()
	s.waitReached(m, point, func() {})
	s.Hold(700, 1500)
}

func (s *Stage) waitReached(m *cluster.Member, point string, nudge func()) {
	proc.Eventually(s.T, m.Name+" to reach "+point, func() error {
		if m.Reached(point) {
			return nil
		}
		nudge()
		return errors.New("it has not")
	})
}

// request sends a command to a process that may stop before it answers.
func request(m *cluster.Member, args ...string) {
	_, _ = client.Once(m.Addr, 500*time.Millisecond, args...) // The caller waits for the effect.
}

func killInSnapshot(s *Stage) {
	m := s.SomeLeader()
	s.crashAt(m, "snapshot-write", func() { request(m, "QUOLIST", "SNAPSHOT") })
}

func freezeInSnapshot(s *Stage) {
	m := s.SomeLeader()
	s.freezeAt(m, "snapshot-write", func() { request(m, "QUOLIST", "SNAPSHOT") })
}

// leaveBehind kills a node and trims the others' logs, so that it will need
// their snapshots.
func (s *Stage) leaveBehind() *cluster.Member {
	m := s.SomeLeader()
	s.Kill(m)
	s.Hold(700, 1000)
	for _, other := range s.Others(m) {
		other.Snapshot()
	}
	return m
}

func killInInstall(s *Stage) {
	m := s.leaveBehind()
	s.crashAt(m, "snapshot-install", m.Start)
}

func freezeInInstall(s *Stage) {
	m := s.leaveBehind()
	s.freezeAt(m, "snapshot-install", m.Start)
}

// stepClocks throws clocks hours each way, and moves leaders among them.
func stepClocks(s *Stage) {
	for range 3 {
		for _, m := range s.Members() {
			offset := time.Duration(s.Random.IntN(49)-24) * time.Hour
			s.Notef("%s is off by %v", m.Name, offset)
			m.SetClock(offset)
		}
		s.Transfer(pick(s, s.Status().Shards).ID, pick(s, s.Nodes))
	}
}
