package control

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"quolist/node/cluster"
	"quolist/raft/link"
)

func allUp(link.ID) bool { return true }

// node makes a node from "name" or "name@zone". Its id is its name.
func node(spec string) cluster.Node {
	name, zone, _ := strings.Cut(spec, "@")
	return cluster.Node{ID: link.ID(name), Name: name, Zone: zone, Boot: 1}
}

func founded(shards int, specs string) *cluster.Map {
	var nodes []cluster.Node
	for spec := range strings.FieldsSeq(specs) {
		nodes = append(nodes, node(spec))
	}
	return Found("c", nodes, shards, 3)
}

func mustEdit(t *testing.T, m *cluster.Map, e Edit, up func(link.ID) bool) {
	t.Helper()
	if err := e.apply(m, up); err != nil {
		t.Fatal(err)
	}
}

func settleAll(m *cluster.Map) {
	for _, s := range m.Shards {
		settle(m, s.ID, s.Epoch)
	}
}

func shares(m *cluster.Map) (replicas, leaders map[link.ID]int) {
	replicas, leaders = map[link.ID]int{}, map[link.ID]int{}
	for _, n := range m.Nodes {
		replicas[n.ID], leaders[n.ID] = 0, 0
	}
	for _, s := range m.Shards {
		leaders[s.Preferred]++
		for _, id := range s.Target {
			replicas[id]++
		}
	}
	return replicas, leaders
}

func spread(counts map[link.ID]int) int {
	values := slices.Collect(maps.Values(counts))
	return slices.Max(values) - slices.Min(values)
}

func TestPlacementStaysEvenAsNodesComeAndGo(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := founded(1+random.IntN(12), "n")
		for step := range 20 {
			e := Edit{Op: opJoin, Node: node(fmt.Sprint("n", step))}
			if len(m.Nodes) > 1 && random.IntN(3) == 0 {
				e = Edit{Op: Remove, Name: m.Nodes[random.IntN(len(m.Nodes))].Name}
			}
			mustEdit(t, m, e, allUp)
			settleAll(m)
			if replicas, leaders := shares(m); spread(replicas) > 1 || spread(leaders) > 1 {
				t.Fatalf("seed %d step %d: replicas %v, leaders %v", seed, step, replicas, leaders)
			}
			for _, s := range m.Shards {
				if len(slices.Compact(slices.Clone(s.Target))) != min(3, len(m.Nodes)) || !slices.Contains(s.Target, s.Preferred) {
					t.Fatalf("seed %d step %d: %+v", seed, step, s)
				}
			}
			before := m.Encode()
			if mustEdit(t, m, Edit{Op: Rebalance}, allUp); !bytes.Equal(before, m.Encode()) {
				t.Fatalf("seed %d step %d: rebalancing changed a balanced map", seed, step)
			}
		}
	}
}

func TestEveryFounderLeadsADataShard(t *testing.T) {
	m := founded(4, "a b c")
	m.Shards = m.Shards[1:]
	if _, leaders := shares(m); spread(leaders) > 1 {
		t.Errorf("leaders %v", leaders)
	}
}

func TestJoinMovesOnlyTheNewShare(t *testing.T) {
	m := founded(7, "a b c")
	mustEdit(t, m, Edit{Op: opJoin, Node: node("d")}, allUp)
	moving := 0
	for _, s := range m.Shards {
		if s.Moving {
			moving++
			if len(s.Replicas) != 4 {
				t.Errorf("shard %d runs on %v while it moves", s.ID, s.Replicas)
			}
		}
	}
	if moving != 6 {
		t.Errorf("%d of 8 groups move, want 6", moving)
	}
}

func TestZonesBeatEvenness(t *testing.T) {
	m := founded(8, "a@x b@x c@x d@y")
	mustEdit(t, m, Edit{Op: opJoin, Node: node("e@z")}, allUp)
	for _, s := range m.Shards {
		if !slices.Contains(s.Target, "d") || !slices.Contains(s.Target, "e") {
			t.Errorf("shard %d is on %v", s.ID, s.Target)
		}
	}
	if replicas, _ := shares(m); replicas["a"] != 3 || replicas["b"] != 3 {
		t.Errorf("zone x is uneven: %v", replicas)
	}
}

func TestDownNodeIsGivenNothing(t *testing.T) {
	m := founded(4, "a b c d e")
	before, _ := shares(m)
	mustEdit(t, m, Edit{Op: Drain, Name: "a"}, func(id link.ID) bool { return id != "b" })
	if after, _ := shares(m); after["b"] > before["b"] {
		t.Errorf("replicas went from %v to %v", before, after)
	}
}

func TestDrain(t *testing.T) {
	for nodes, keeps := range map[string]int{"a b c": 5, "a b c d": 0} {
		m := founded(4, nodes)
		mustEdit(t, m, Edit{Op: Drain, Name: "a"}, allUp)
		if replicas, leaders := shares(m); replicas["a"] != keeps || leaders["a"] != 0 {
			t.Errorf("%s, drained: replicas %v, leaders %v", nodes, replicas, leaders)
		}
		mustEdit(t, m, Edit{Op: Undrain, Name: "a"}, allUp)
		if replicas, leaders := shares(m); spread(replicas) > 1 || spread(leaders) > 1 {
			t.Errorf("%s, undrained: replicas %v, leaders %v", nodes, replicas, leaders)
		}
	}
}
