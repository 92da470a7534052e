package control

import (
	"cmp"
	"slices"

	"quolist/node/cluster"
	"quolist/raft/link"
)

// placer chooses each shard's Target and Preferred, moving as little as it can.
// In order of importance: enough replicas, on active nodes, on nodes that are
// up, in different zones, evenly spread.
type placer struct {
	m    *cluster.Map
	up   func(link.ID) bool
	load map[link.ID]int // targets that include the node
}

// place updates m. A node that is down keeps its replicas, but is given more
// only if no other node can take them.
func place(m *cluster.Map, up func(link.ID) bool) {
	p := placer{m: m, up: up, load: map[link.ID]int{}}
	before := m.Clone()
	for _, s := range m.Shards {
		for _, id := range s.Target {
			p.load[id]++
		}
	}
	for i := range m.Shards {
		p.resize(&m.Shards[i])
	}
	for p.improve() {
	}
	for i := range m.Shards {
		s := &m.Shards[i]
		slices.Sort(s.Target)
		if !slices.Equal(s.Target, before.Shards[i].Target) {
			s.Epoch++
			s.Moving = true
			s.Replicas = append(s.Replicas, without(s.Target, s.Replicas...)...)
		}
	}
	p.spreadLeaders()
}

func without(ids []link.ID, unwanted ...link.ID) []link.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id link.ID) bool { return slices.Contains(unwanted, id) })
}

func (p *placer) active(id link.ID) bool { return p.m.Node(id).State == cluster.Active }

func staying(n *cluster.Node) bool { return n.State == cluster.Active || n.State == cluster.Draining }

// zoneMates counts the other members of s in id's zone.
func (p *placer) zoneMates(s *cluster.Shard, id, ignore link.ID) (mates int) {
	zone := p.m.Node(id).Zone
	for _, other := range s.Target {
		if zone != "" && other != id && other != ignore && p.m.Node(other).Zone == zone {
			mates++
		}
	}
	return mates
}

// better orders nodes by how well they suit s, best first.
func (p *placer) better(s *cluster.Shard) func(a, b link.ID) int {
	return func(a, b link.ID) int {
		return cmp.Or(
			trueFirst(p.active(a), p.active(b)),
			trueFirst(p.up(a), p.up(b)),
			cmp.Compare(p.zoneMates(s, a, ""), p.zoneMates(s, b, "")),
			cmp.Compare(p.load[a], p.load[b]),
		)
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// spare lists the nodes that could be added to s.
func (p *placer) spare(s *cluster.Shard) (ids []link.ID) {
	for _, n := range p.m.Nodes {
		if staying(&n) && !slices.Contains(s.Target, n.ID) {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (p *placer) add(s *cluster.Shard, id link.ID) {
	s.Target = append(s.Target, id)
	p.load[id]++
}

func (p *placer) remove(s *cluster.Shard, id link.ID) {
	s.Target = without(s.Target, id)
	p.load[id]--
}

// resize takes leaving nodes out of s and brings it to the wanted size.
func (p *placer) resize(s *cluster.Shard) {
	for _, id := range s.Target {
		if !staying(p.m.Node(id)) {
			p.remove(s, id)
		}
	}
	for len(s.Target) > p.m.Settings.Replicas {
		p.remove(s, slices.MaxFunc(s.Target, p.better(s)))
	}
	for len(s.Target) < p.m.Settings.Replicas && len(p.spare(s)) > 0 {
		p.add(s, slices.MinFunc(p.spare(s), p.better(s)))
	}
}

// improve makes the one swap that gains most, and reports whether there was
// one. Every swap lowers (replicas on draining nodes, pairs sharing a zone, sum
// of squared loads) in dictionary order, so repeating it ends.
func (p *placer) improve() bool {
	var (
		best     [3]int
		shard    *cluster.Shard
		from, to link.ID
	)
	for i := range p.m.Shards {
		s := &p.m.Shards[i]
		for _, in := range p.spare(s) {
			if !p.active(in) || !p.up(in) {
				continue
			}
			for _, out := range s.Target {
				gain := [3]int{
					trueFirst(p.active(out), true),
					p.zoneMates(s, out, "") - p.zoneMates(s, in, out),
					p.load[out] - p.load[in] - 1,
				}
				if slices.Compare(gain[:], best[:]) > 0 {
					best, shard, from, to = gain, s, out, in
				}
			}
		}
	}
	if shard != nil {
		p.remove(shard, from)
		p.add(shard, to)
	}
	return shard != nil
}

// spreadLeaders evens out the data shards' leaders, then fits the control
// group's in among them. It ignores who is up: a preference is acted on only
// while its node is healthy, and should be ready for that node's return.
func (p *placer) spreadLeaders() {
	led := map[link.ID]int{}
	for _, shards := range [][]cluster.Shard{p.m.Shards[1:], p.m.Shards} {
		clear(led)
		for _, s := range shards {
			if slices.Contains(p.leaders(&s), s.Preferred) {
				led[s.Preferred]++
			}
		}
		for i := range shards {
			if s := &shards[i]; !slices.Contains(p.leaders(s), s.Preferred) {
				s.Preferred = slices.MinFunc(p.leaders(s), func(a, b link.ID) int { return led[a] - led[b] })
				led[s.Preferred]++
			}
		}
		for slices.ContainsFunc(p.m.Nodes, func(n cluster.Node) bool {
			return p.shed(shards, led, n.ID, led[n.ID]-2, map[link.ID]bool{n.ID: true})
		}) {
		}
	}
}

// leaders lists the members of s that may lead it.
func (p *placer) leaders(s *cluster.Shard) []link.ID {
	if ids := slices.DeleteFunc(slices.Clone(s.Target), func(id link.ID) bool { return !p.active(id) }); len(ids) > 0 {
		return ids
	}
	return s.Target
}

// shed passes one leadership from a node to one that has at most limit, if
// need be along a chain of nodes that each pass one on.
func (p *placer) shed(shards []cluster.Shard, led map[link.ID]int, from link.ID, limit int, seen map[link.ID]bool) bool {
	for _, chain := range []bool{false, true} {
		for i := range shards {
			s := &shards[i]
			if s.Preferred != from {
				continue
			}
			for _, to := range p.leaders(s) {
				if seen[to] {
					continue
				}
				seen[to] = chain
				if led[to] <= limit || chain && p.shed(shards, led, to, limit, seen) {
					s.Preferred = to
					led[from]--
					led[to]++
					return true
				}
			}
		}
	}
	return false
}
