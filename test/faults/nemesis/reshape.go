package nemesis

import (
	"quolist/engine/slot"
	"quolist/test/cluster"
)

// Each of these faults leaves the cluster with as many nodes and shards as it had,
// and every shard with slots.

// interrupt kills or isolates a node in the middle of a change, and repairs it.
func (s *Stage) interrupt(m *cluster.Member) {
	s.Hold(0, 40)
	if s.Random.IntN(2) == 0 {
		s.Kill(m)
		s.Hold(0, 1000)
		m.Start()
		return
	}
	s.isolate(m)
	s.Hold(600, 1500)
	s.Heal()
}

func (s *Stage) change(format string, args ...any) {
	s.Notef(format, args...)
	s.Change(format, args...)
}

func (s *Stage) dataShards() []cluster.Shard { return s.Status().Shards[1:] }

func joinAndRemove(s *Stage) {
	nodes, shards, victim := len(s.Nodes), len(s.dataShards()), s.SomeLeader()
	guest := s.AddNode()
	s.Notef("%s joins", guest.Name)
	guest.Start()
	s.WaitStatus(guest.Name+" to be admitted", func(status cluster.Status) bool { return len(status.Nodes) > nodes })
	s.interrupt(victim)
	s.WaitSettled(nodes+1, shards)

	s.Notef("remove %s", guest.Name)
	s.Remove(guest)
	if s.Random.IntN(2) == 0 {
		s.Hold(0, 100)
		s.Kill(guest)
	} else {
		s.interrupt(pick(s, s.Others(guest)))
	}
	s.WaitSettled(nodes, shards)
	s.Forget(guest)
}

// swap has two shards exchange all their slots, and so every key that is in use.
func (s *Stage) swap() {
	shards := s.dataShards()
	order := s.Random.Perm(len(shards))
	one, other := shards[order[0]], shards[order[1]]
	s.change("SLOT MOVE %s %d", one.Slots, other.ID)
	s.change("SLOT MOVE %s %d", other.Slots, one.ID)
}

func moveSlots(s *Stage) {
	shards := len(s.dataShards())
	for range 3 {
		s.swap()
		s.WaitSettled(len(s.Nodes), shards)
		s.Hold(0, 200)
	}
	victim := s.SomeLeader()
	s.swap()
	s.interrupt(victim)
	s.WaitSettled(len(s.Nodes), shards)
}

// killInSlotMove kills the coordinator's node at each step of a move in turn.
func killInSlotMove(s *Stage) {
	shards := s.dataShards()
	for _, point := range []string{"slots-copied", "slots-held"} {
		// A transfer also keeps the leadership from spreading elsewhere meanwhile.
		m, order := pick(s, s.Nodes), s.Random.Perm(len(shards))
		from, to := shards[order[0]], shards[order[1]]
		s.change("TRANSFER-LEADER %d %s", slot.Control, m.Name)
		s.crashAt(m, point, func() { s.change("SLOT MOVE %s %d", from.Slots, to.ID) })
		s.Hold(0, 500)
		m.Start()
		s.WaitSettled(len(s.Nodes), len(shards))
		s.change("SLOT MOVE %s %d", from.Slots, from.ID)
		s.WaitSettled(len(s.Nodes), len(shards))
	}
}

func addAndRemoveShard(s *Stage) {
	shards, victim := s.dataShards(), s.SomeLeader()
	s.change("SHARD ADD 1")
	s.interrupt(victim)
	s.WaitSettled(len(s.Nodes), len(shards)+1)

	victim = s.SomeLeader()
	s.change("SHARD REMOVE %d", pick(s, shards).ID)
	s.Hold(0, 2500) // so that the moves, or else the removal, are hit
	s.interrupt(victim)
	s.WaitSettled(len(s.Nodes), len(shards))
}
