package nemesis

import (
	"quolist/test/cluster"
	"quolist/test/faults/history"
)

// isolate cuts the members off from the rest.
func (s *Stage) isolate(side ...*cluster.Member) {
	s.Excuse(history.CutOff, side...)
	for _, m := range side {
		s.Notef("isolate %s", m.Name)
	}
	s.Isolate(side...)
}

func isolateLeader(s *Stage) {
	s.isolate(s.SomeLeader(), pick(s, s.Routers))
	s.Hold(2600, 3500)
}

// isolateFrozenLeader is a paused machine whose network comes back late. It wakes
// up deposed, with clients to answer and no way to know.
func isolateFrozenLeader(s *Stage) {
	m := s.DataLeader()
	s.Freeze(m)
	s.isolate(m)
	s.Hold(1500, 2000)
	s.Notef("thaw %s", m.Name)
	m.Thaw()
	s.Hold(500, 700)
}

func isolateAll(s *Stage) {
	s.Excuse(history.CutOff, s.Members()...)
	for _, m := range s.Nodes {
		s.isolate(m)
	}
	s.Hold(2600, 3500)
}

// isolateForLong outlasts the time for which gossip remembers a dead member.
func isolateForLong(s *Stage) {
	s.isolate(s.SomeLeader(), pick(s, s.Routers))
	s.Hold(40000, 41000)
}

func cutInbound(s *Stage) {
	s.cutOneWay(func(victim, other *cluster.Member) { s.Cut(other, victim) })
}

func cutOutbound(s *Stage) { s.cutOneWay(s.Cut) }

func (s *Stage) cutOneWay(cut func(victim, other *cluster.Member)) {
	victim := s.SomeLeader()
	s.Excuse(history.CutOff, victim)
	for _, other := range s.Members() {
		if other != victim {
			cut(victim, other)
		}
	}
	s.Hold(2600, 3200)
}

// cutTwoNodes leaves a majority within everyone's reach.
func cutTwoNodes(s *Stage) {
	leader := s.SomeLeader()
	s.separate(leader, pick(s, s.Others(leader)))
}

func cutRouterFromLeader(s *Stage) { s.separate(s.DataLeader(), pick(s, s.Routers)) }

func (s *Stage) separate(a, b *cluster.Member) {
	s.Excuse(history.Unlinked, a, b)
	s.Notef("separate %s and %s", a.Name, b.Name)
	s.Separate(a, b)
	s.Hold(2600, 3200)
}

// flap cuts a node off for about as long as it takes to notice, repeatedly.
func flap(s *Stage) {
	m := s.SomeLeader()
	for range 5 {
		s.isolate(m)
		s.Hold(200, 900)
		s.Heal()
		s.Hold(20, 300)
	}
}
