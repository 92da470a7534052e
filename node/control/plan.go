package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"quolist/node/cluster"
	"quolist/raft/link"
)

func majority(voters int) int { return voters/2 + 1 }

func names(m *cluster.Map, ids []link.ID) (names []string) {
	for _, id := range ids {
		names = append(names, m.NameOf(id))
	}
	return names
}

// plan describes the change from one map to the next. It refuses a change that
// a shard has no majority to carry out, or would be left without one by.
func plan(from, to *cluster.Map, seen survey) (cluster.Plan, error) {
	p := cluster.Plan{Moves: []cluster.Move{}, Warnings: []string{}}
	for _, s := range to.Shards {
		was := cmp.Or(from.Shard(s.ID), new(cluster.Shard))
		move := cluster.Move{
			Shard:  s.ID,
			Add:    names(from, without(s.Target, was.Target...)),
			Remove: names(from, without(was.Target, s.Target...)),
		}
		if s.Preferred != was.Preferred {
			move.Leader = to.NameOf(s.Preferred)
		}
		if s.Epoch != was.Epoch {
			if err := checkQuorum(from, &s, seen); err != nil {
				return p, err
			}
			if len(s.Target) < min(len(was.Target), to.Settings.Replicas) {
				p.Warnings = append(p.Warnings, fmt.Sprintf("shard %d will have %d of %d replicas until another node joins",
					s.ID, len(s.Target), to.Settings.Replicas))
			}
		}
		if s.Epoch != was.Epoch || move.Leader != "" {
			p.Moves = append(p.Moves, move)
		}
	}
	for _, n := range to.Nodes {
		if n.State == cluster.Draining && slices.ContainsFunc(to.Shards, func(s cluster.Shard) bool { return slices.Contains(s.Target, n.ID) }) {
			p.Warnings = append(p.Warnings, n.Name+" keeps the replicas that no other node can take")
		}
	}
	return p, nil
}

func noLeader(m *cluster.Map, s *cluster.Shard, what string) error {
	return fmt.Errorf("shard %d has no leader to move its %s; nothing was changed; restore a majority of %s first",
		s.ID, what, strings.Join(names(m, s.Replicas), ", "))
}

func checkQuorum(m *cluster.Map, s *cluster.Shard, seen survey) error {
	if was := m.Shard(s.ID); was != nil && seen.led(s.ID) != nil {
		return noLeader(m, was, "replicas")
	}
	down := slices.DeleteFunc(slices.Clone(s.Target), seen.fit)
	if healthy, needed := len(s.Target)-len(down), majority(len(s.Target)); healthy < needed {
		name := m.NameOf(down[0])
		return fmt.Errorf("shard %d would have %d healthy voters but needs %d; nothing was changed; "+
			"restore %s or run \"quolistctl node remove %s\" first", s.ID, healthy, needed, name, name)
	}
	return nil
}

// checkSpare returns nil if every shard that has a copy on the named node has
// a leader and a live majority elsewhere. A leader holds every committed entry,
// so nothing is lost with that copy.
func checkSpare(m *cluster.Map, name string, seen survey) error {
	n := m.Named(name)
	if n == nil {
		return fmt.Errorf("the cluster has no node named %q", name)
	}
	for i, s := range m.Shards {
		if i > 0 && !slices.Contains(s.Replicas, n.ID) {
			continue // the control group is needed in any case, to admit the new id
		}
		leader, group := seen.leader(s.ID)
		voters, live := 0, 0
		for _, member := range group.Members {
			if member.Voter {
				voters++
				if member.ID != n.ID && seen.fit(member.ID) && (member.Live || member.ID == leader) {
					live++
				}
			}
		}
		if leader == n.ID || live < majority(voters) {
			return fmt.Errorf("shard %d has no working majority without %s", s.ID, name)
		}
	}
	return nil
}
