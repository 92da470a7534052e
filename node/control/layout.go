package control

import (
	"errors"
	"fmt"
	"slices"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
)

// layout is a map's slots in a form that is easy to edit: which shard has each,
// and which is to have it.
type layout struct{ owner, wanted [slot.Count]slot.Shard }

func layoutOf(m *cluster.Map) *layout {
	l := new(layout)
	for _, s := range m.Shards {
		for at := range s.Slots.All() {
			l.owner[at] = s.ID
		}
	}
	l.wanted = l.owner
	for _, s := range m.Shards {
		for at := range s.Incoming.All() {
			l.wanted[at] = s.ID
		}
	}
	return l
}

func (l *layout) store(m *cluster.Map) {
	owned, incoming := map[slot.Shard]cluster.Ranges{}, map[slot.Shard]cluster.Ranges{}
	for at := range slot.Slot(slot.Count) {
		owner, wanted := l.owner[at], l.wanted[at]
		if owned[owner] = owned[owner].With(at); wanted != owner {
			incoming[wanted] = incoming[wanted].With(at)
		}
	}
	for i := range m.Shards {
		s := &m.Shards[i]
		s.Slots, s.Incoming = owned[s.ID], incoming[s.ID]
	}
}

// level has the fullest donors give slots to the emptiest receivers, until they
// are even or, with drain, until the donors have none. No other slot moves.
func (l *layout) level(donors, receivers []slot.Shard, drain bool) {
	has, quota := map[slot.Shard]int{}, map[slot.Shard]int{}
	for _, id := range l.wanted {
		has[id]++
		quota[id]++
	}
	byQuota := func(a, b slot.Shard) int { return quota[a] - quota[b] }
	for {
		from, to := slices.MaxFunc(donors, byQuota), slices.MinFunc(receivers, byQuota)
		if quota[from] == 0 || !drain && quota[from]-quota[to] <= 1 {
			break
		}
		quota[from]--
		quota[to]++
	}
	// Filling one receiver after another keeps the ranges long.
	for at, from := range l.wanted {
		if has[from] > quota[from] {
			for has[receivers[0]] == quota[receivers[0]] {
				receivers = receivers[1:]
			}
			l.wanted[at] = receivers[0]
			has[from]--
			has[receivers[0]]++
		}
	}
}

// keepers lists the data shards that are not being removed.
func keepers(m *cluster.Map) (ids []slot.Shard) {
	for _, s := range m.Shards[1:] {
		if !s.Leaving {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// addShards founds shards until last is the newest id, and gives them their share.
func addShards(m *cluster.Map, last slot.Shard, up func(link.ID) bool) error {
	first, old, donors := m.NewestShard()+1, len(m.Shards), keepers(m)
	if last < first {
		return nil
	}
	if total := old + int(last-first); total > MaxShards {
		return fmt.Errorf("that makes %d shards, and a cluster has at most %d; nothing was changed", total, MaxShards)
	}
	var added []slot.Shard
	for id := first; id <= last; id++ {
		m.Shards, added = append(m.Shards, cluster.Shard{ID: id}), append(added, id)
	}
	m.LastShard = last
	place(m, up)
	nameFounders(m.Shards[old:])
	l := layoutOf(m)
	l.level(donors, added, false)
	l.store(m)
	return nil
}

// nameFounders makes the targets of new shards their first Raft configurations.
func nameFounders(shards []cluster.Shard) {
	for i := range shards {
		s := &shards[i]
		s.Moving = false
		s.Founders = append([]link.ID{s.Preferred}, without(s.Target, s.Preferred)...)
	}
}

func dataShard(m *cluster.Map, id slot.Shard) (*cluster.Shard, error) {
	if id == slot.Control {
		return nil, errors.New("shard 0 is the control group, which has no slots and cannot be removed")
	}
	return shardNumbered(m, id)
}

func removeShards(m *cluster.Map, ids []slot.Shard) error {
	for _, id := range ids {
		s, err := dataShard(m, id)
		if err != nil {
			return err
		}
		s.Leaving = true
	}
	receivers := keepers(m)
	if len(ids) == 0 || len(receivers) == 0 {
		return errors.New("a cluster needs at least one data shard; nothing was changed; run \"quolistctl shard add\" first")
	}
	l := layoutOf(m)
	l.level(ids, receivers, true)
	l.store(m)
	return nil
}

// moveSlots records where slots belong. Naming their owner calls off a move.
func moveSlots(m *cluster.Map, slots cluster.Ranges, to slot.Shard) error {
	s, err := dataShard(m, to)
	if err != nil {
		return err
	}
	if s.Leaving {
		return fmt.Errorf("shard %d is being removed; nothing was changed; choose another", to)
	}
	l := layoutOf(m)
	for at := range slots.All() {
		l.wanted[at] = to
	}
	l.store(m)
	return nil
}

// planSlots adds all unfinished resharding to a plan. It refuses to start a move
// that a shard has no majority to carry out.
func planSlots(p *cluster.Plan, from, to *cluster.Map, seen survey) error {
	was, l := layoutOf(from), layoutOf(to)
	moves := map[[2]slot.Shard]int{}
	for at := range slot.Slot(slot.Count) {
		pair := [2]slot.Shard{l.owner[at], l.wanted[at]}
		if pair[0] == pair[1] {
			continue
		}
		if _, listed := moves[pair]; !listed {
			moves[pair] = len(p.Slots)
			p.Slots = append(p.Slots, cluster.SlotMove{From: pair[0], To: pair[1]})
		}
		move := &p.Slots[moves[pair]]
		move.Slots = move.Slots.With(at)
		for _, id := range pair {
			if s := from.Shard(id); s != nil && was.wanted[at] != l.wanted[at] && seen.led(id) != nil {
				return noLeader(from, s, "slots")
			}
		}
	}
	for _, s := range to.Shards {
		if s.Leaving {
			p.RemovedShards = append(p.RemovedShards, s.ID)
		}
	}
	return nil
}
