package cluster

import (
	"bytes"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/raft/link"
)

func twoShards(id string, version uint64) *Map {
	return &Map{ID: id, Version: version, Shards: []Shard{
		{ID: 0, Target: []link.ID{"a"}},
		{ID: 1, Slots: Ranges{{0, 99}, {200, 200}}},
		{ID: 5, Slots: Ranges{{100, 199}, {201, slot.Count - 1}}},
	}}
}

func TestOwnerSurvivesEncoding(t *testing.T) {
	m, err := Decode(twoShards("c", 1).Encode())
	if err != nil {
		t.Fatal(err)
	}
	for s, want := range map[slot.Slot]slot.Shard{0: 1, 99: 1, 100: 5, 200: 1, 201: 5, slot.Count - 1: 5} {
		if got := m.Owner(s); got != want {
			t.Errorf("Owner(%d) = %d, want %d", s, got, want)
		}
	}
}

func TestDecodeRefusesUnusableMaps(t *testing.T) {
	good := string(twoShards("c", 1).Encode())
	for _, change := range [][2]string{
		{"0-99", "0-100"}, {"0-99", "1-99"}, {"16383", "16384"}, {"0-99", "99-0"}, {`"version":1`, `"version":0`}, {good, "null"}, {good, "{"},
	} {
		if _, err := Decode([]byte(strings.Replace(good, change[0], change[1], 1))); err == nil {
			t.Errorf("accepted a map with %s", change[1])
		}
	}
}

func TestRangesOf(t *testing.T) {
	set := slot.Founding(4, 4)
	set.Add(0)
	if got := RangesOf(set).String(); got != "0,12288-16383" {
		t.Errorf("got %s", got)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	m := twoShards("c", 1)
	c := m.Clone()
	if !bytes.Equal(c.Encode(), m.Encode()) {
		t.Fatal("the clone differs")
	}
	c.Shards[0].Target[0], c.Shards[1].Slots[0].Last = "b", 3
	if !bytes.Equal(m.Encode(), twoShards("c", 1).Encode()) {
		t.Error("editing the clone changed the original")
	}
}

func TestViewKeepsTheNewestOfOneCluster(t *testing.T) {
	var v View
	for _, step := range []struct {
		m    *Map
		kept bool
	}{{twoShards("c", 2), true}, {twoShards("c", 1), false}, {twoShards("c", 2), false}, {twoShards("other", 9), false}, {twoShards("c", 3), true}} {
		changed, signalled := v.Changed(), false
		v.Publish(step.m)
		select {
		case <-changed:
			signalled = true
		default:
		}
		if kept := v.Load() == step.m; kept != step.kept || signalled != step.kept {
			t.Errorf("%s version %d: kept %v, signalled %v", step.m.ID, step.m.Version, kept, signalled)
		}
	}
}
