package control

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
)

func everyoneUp(link.ID) bool { return true }

func threeNodes(shards int) *cluster.Map {
	return Found("c", []cluster.Node{{ID: "a", Name: "a"}, {ID: "b", Name: "b"}, {ID: "c", Name: "c"}}, shards, 3)
}

// carryOut does what the resharder would, and returns how many slots moved.
func carryOut(m *cluster.Map) (moved int) {
	for _, s := range m.Shards {
		moved += s.Incoming.Len()
	}
	l := layoutOf(m)
	l.owner = l.wanted
	l.store(m)
	m.Shards = slices.DeleteFunc(m.Shards, func(s cluster.Shard) bool { return s.Leaving })
	return moved
}

func TestReshardingIsEvenRepeatableAndMovesTheLeast(t *testing.T) {
	random, m := rand.New(rand.NewPCG(1, 1)), threeNodes(4)
	for range 60 {
		before := m.Clone()
		e := Edit{Op: opAddShards, Shard: m.NewestShard() + 1 + slot.Shard(random.IntN(3))}
		if ids := keepers(m); len(ids) > 2 && random.IntN(2) == 0 {
			random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
			e = Edit{Op: RemoveShards, Shards: ids[:2]}
		}
		if err := e.apply(m, everyoneUp); err != nil {
			t.Fatal(err)
		}
		again := m.Clone()
		if err := e.apply(again, everyoneUp); err != nil || !bytes.Equal(again.Encode(), m.Encode()) {
			t.Fatalf("repeating %+v changed the map, or gave %v", e, err)
		}
		moved, needed := carryOut(m), 0
		var counts []int
		for _, s := range m.Shards[1:] {
			if counts = append(counts, s.Slots.Len()); before.Shard(s.ID) == nil {
				needed += s.Slots.Len()
			}
		}
		for _, id := range e.Shards {
			needed += before.Shard(id).Slots.Len()
		}
		if _, err := cluster.Decode(m.Encode()); err != nil || moved != needed || slices.Max(counts)-slices.Min(counts) > 1 {
			t.Fatalf("%+v moved %d slots instead of %d, leaving %v; %v", e, moved, needed, counts, err)
		}
	}
}

func TestNamingTheOwnerCallsOffAMove(t *testing.T) {
	m, slots := threeNodes(4), cluster.Ranges{{First: 5, Last: 9}}
	for _, step := range []struct {
		to      slot.Shard
		pending bool
	}{{2, true}, {1, false}} {
		if err := moveSlots(m, slots, step.to); err != nil || m.Resharding() != step.pending {
			t.Fatalf("after a move to %d: %v, %s", step.to, err, m.Encode())
		}
	}
}

func TestReshardingRefusals(t *testing.T) {
	leaving, one := threeNodes(2), cluster.Ranges{{}}
	if err := removeShards(leaving, []slot.Shard{2}); err != nil {
		t.Fatal(err)
	}
	for text, e := range map[string]Edit{
		"at least one data shard": {Op: RemoveShards, Shards: []slot.Shard{1}},
		"control group":           {Op: RemoveShards, Shards: []slot.Shard{0}},
		"no shard 3":              {Op: MoveSlots, Slots: one, Shard: 3},
		"being removed":           {Op: MoveSlots, Slots: one, Shard: 2},
		"at most 256":             {Op: opAddShards, Shard: MaxShards + 1},
	} {
		if err := e.apply(leaving.Clone(), everyoneUp); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%+v: got %v, want %q", e, err, text)
		}
	}
	if err := planSlots(new(cluster.Plan), threeNodes(2), leaving, survey{}); err == nil || !strings.Contains(err.Error(), "no leader") {
		t.Errorf("a move between shards without leaders: got %v", err)
	}
}
