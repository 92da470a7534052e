package nemesis

import (
	"cmp"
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

func powerCut(s *Stage) {
	s.Excuse(history.Lost, s.Members()...)
	s.KillAll()
}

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
	s.arm(m, history.Lost, point)
	proc.Eventually(s.T, m.Name+" to reach "+point, func() error {
		if m.Reached(point) {
			return nil
		}
		// Leaders may still be spreading out after the last fault.
		_, err := client.Once(m.Addr, time.Second, "QUOLIST", "TRANSFER-LEADER", fmt.Sprint(shard), m.Name)
		return cmp.Or(err, errNotReached)
	})
	m.WaitExit()
	s.Hold(0, 500)
}

var errNotReached = errors.New("it has not")

// arm has a member that is Lost die at the point, and one that is Away freeze.
func (s *Stage) arm(m *cluster.Member, fate history.Severity, point string) {
	s.Excuse(fate, m)
	s.Notef("%s will stop at %s", m.Name, point)
	if fate == history.Lost {
		m.CrashAt(point)
	} else {
		m.FreezeAt(point)
		s.Later(m.Thaw)
	}
}

func (s *Stage) waitReached(m *cluster.Member, point string) {
	proc.Eventually(s.T, m.Name+" to reach "+point, func() error {
		if !m.Reached(point) {
			return errNotReached
		}
		return nil
	})
	s.Hold(700, 1500)
}

// requestSnapshot does not wait for the answer, which may never come.
func (s *Stage) requestSnapshot(m *cluster.Member) {
	go func() { _, _ = client.Once(m.Addr, proc.Patience, "QUOLIST", "SNAPSHOT") }()
}

func killInSnapshot(s *Stage) {
	m := s.SomeLeader()
	s.arm(m, history.Lost, "snapshot-write")
	s.requestSnapshot(m)
	m.WaitExit()
}

func freezeInSnapshot(s *Stage) {
	m := s.SomeLeader()
	s.arm(m, history.Away, "snapshot-write")
	s.requestSnapshot(m)
	s.waitReached(m, "snapshot-write")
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
	s.arm(m, history.Lost, "snapshot-install")
	m.Start()
	m.WaitExit()
}

func freezeInInstall(s *Stage) {
	m := s.leaveBehind()
	s.arm(m, history.Away, "snapshot-install")
	m.Start()
	s.waitReached(m, "snapshot-install")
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
