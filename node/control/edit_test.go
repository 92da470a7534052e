package control

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft"
	"quolist/raft/link"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one containing %q", err, text)
	}
}

func TestStateTakesOnlyTheNextVersion(t *testing.T) {
	var view, restoredView cluster.View
	state, m := NewState(&view), founded(2, "a")
	for _, step := range []struct {
		version uint64
		takes   bool
	}{{3, false}, {2, true}, {2, false}, {3, true}} {
		m.Version = step.version
		if took := len(state.Apply(encodeEntry(m))) > 0; took != step.takes {
			t.Errorf("version %d took effect: %v", step.version, took)
		}
	}
	state.Apply(barrierEntry)
	restored := NewState(&restoredView)
	if err := restored.Restore(state.Snapshot()); err != nil {
		t.Fatal(err)
	}
	if view.Load().Version != 3 || restoredView.Load().Version != 3 || !bytes.Equal(restored.Snapshot(), state.Snapshot()) {
		t.Error("the restored state differs")
	}
	wantError(t, restored.Restore([]byte{stateFormat + 1, '{', '}'}), "upgrade")
}

func TestWipedNodeReplacesItsOldID(t *testing.T) {
	m := founded(4, "a b c")
	rejoin := Edit{Op: opJoin, Node: cluster.Node{ID: "c2", Name: "c", Boot: 1}}
	wantError(t, rejoin.apply(m.Clone(), allUp), "already running")

	mustEdit(t, m, rejoin, func(id link.ID) bool { return id != "c" })
	settle(m, 0, m.Shards[0].Epoch-1)
	for _, s := range m.Shards {
		if !slices.Equal(s.Target, []link.ID{"a", "b", "c2"}) || len(s.Replicas) != 4 || s.Founders == nil {
			t.Fatalf("while moving: %+v", s)
		}
	}
	settleAll(m)
	if m.Node("c") != nil || m.Named("c").ID != "c2" || m.Shards[0].Founders != nil {
		t.Errorf("after moving: %s", m.Encode())
	}
	if err := join(m, node("c"), allUp); !errors.Is(err, ErrRemoved) {
		t.Errorf("the old id came back: %v", err)
	}
}

func TestOnlyALaterRunChangesAnAddress(t *testing.T) {
	m := founded(1, "a b")
	mustEdit(t, m, Edit{Op: Drain, Name: "a"}, allUp)
	mustEdit(t, m, Edit{Op: opJoin, Node: cluster.Node{ID: "a", Name: "a", Boot: 3, PeerAddr: "new"}}, allUp)
	mustEdit(t, m, Edit{Op: opJoin, Node: cluster.Node{ID: "a", Name: "a", Boot: 2, PeerAddr: "old"}}, allUp)
	if a := m.Node("a"); a.PeerAddr != "new" || a.State != cluster.Draining {
		t.Errorf("got %+v", a)
	}
}

func TestRefusedEdits(t *testing.T) {
	for want, e := range map[string]Edit{
		"last active node": {Op: Remove, Name: "a"},
		"no node named":    {Op: Drain, Name: "z"},
		"no shard 9":       {Op: opPrefer, Shard: 9, Name: "a"},
		"no setting":       {Op: Set, Name: "colour", Value: "red"},
		"from 1 to 9":      {Op: Set, Name: "replicas", Value: "0"},
		"put-back or drop": {Op: Set, Name: "unconfirmed-pops", Value: "yes"},
	} {
		wantError(t, e.apply(founded(1, "a"), allUp), want)
	}
}

// surveyOf returns what the nodes would report if only those given were up.
func surveyOf(m *cluster.Map, up ...link.ID) survey {
	seen := survey{}
	for _, id := range up {
		seen[id] = report{Groups: map[slot.Shard]groupReport{}}
	}
	for _, s := range m.Shards {
		live := without(s.Replicas, without(s.Replicas, up...)...)
		var members []raft.Member
		for _, id := range s.Replicas {
			isLive := slices.Contains(live, id)
			members = append(members, raft.Member{ID: id, Voter: true, Live: isLive, CaughtUp: isLive})
		}
		for i, id := range live {
			seen[id].Groups[s.ID] = groupReport{Status: raft.Status{Term: 2, Leading: i == 0 && len(live) >= majority(len(members)), Members: members}}
		}
	}
	return seen
}

func TestPlanRefusesToCostAMajority(t *testing.T) {
	from := founded(2, "a b c")
	removing := func(name string, up ...link.ID) (cluster.Plan, error) {
		to := from.Clone()
		mustEdit(t, to, Edit{Op: Remove, Name: name}, allUp)
		return plan(from, to, surveyOf(from, up...))
	}
	_, err := removing("a", "a", "b")
	wantError(t, err, `would have 1 healthy voters but needs 2; nothing was changed; restore c or run "quolistctl node remove c" first`)
	_, err = removing("c", "a")
	wantError(t, err, "has no leader")
	if p, err := removing("c", "a", "b"); err != nil || len(p.Moves) != 3 || len(p.Warnings) != 3 {
		t.Errorf("removing the dead node: %+v, %v", p, err)
	}
}

func TestCheckSpare(t *testing.T) {
	m := founded(2, "a b c")
	if err := checkSpare(m, "c", surveyOf(m, "a", "b")); err != nil {
		t.Error(err)
	}
	wantError(t, checkSpare(m, "c", surveyOf(m, "a")), "no working majority")
	wantError(t, checkSpare(m, "c", surveyOf(m, "a", "c")), "no working majority")
}

func TestStatusCountsFailuresTolerated(t *testing.T) {
	m := founded(2, "a b c")
	for _, c := range []struct {
		up        []link.ID
		healthy   bool
		tolerated int
		problem   string
	}{
		{[]link.ID{"a", "b", "c"}, true, 1, ""},
		{[]link.ID{"a", "b"}, false, 0, "shard 1 has 2 of 3 replicas"},
		{[]link.ID{"a"}, false, 0, "shard 1 has no leader"},
	} {
		s := surveyOf(m, c.up...).status(m)
		if s.Healthy != c.healthy || s.FailuresTolerated != c.tolerated || !strings.Contains(strings.Join(s.Problems, "\n"), c.problem) {
			t.Errorf("with %v up: %+v", c.up, s)
		}
	}
}

func TestNextStep(t *testing.T) {
	// "a" leads. A member is a ready voter unless marked: ? learner, ! not keeping up.
	for _, c := range []struct{ members, target, want string }{
		{"a b c", "a b c", "arrived "},
		{"a b c!", "a b c", "arrived "},
		{"a", "a b c", "add learner b"},
		{"a b?! c?!", "a b c", "wait "},
		{"a b?! c?", "a b c", "promote c"},
		{"a b c d?!", "a b d", "wait "},
		{"a b c d", "a b d", "remove c"},
		{"a b c d?", "a b c", "remove d"},
		{"a b c d", "b c d", "transfer leadership b"},
		{"a b c d", "c d", "remove b"},
		{"a b c! d e", "a d e", "remove c"},
		{"a b c!", "a c", "wait "},
		{"a b c!", "a b", "remove c"},
	} {
		var members []raft.Member
		for spec := range strings.FieldsSeq(c.members) {
			ready := !strings.Contains(spec, "!")
			members = append(members, raft.Member{ID: link.ID(spec[:1]), Voter: !strings.Contains(spec, "?"), Live: ready, CaughtUp: ready})
		}
		var placed cluster.Shard
		for id := range strings.FieldsSeq(c.target) {
			placed.Target = append(placed.Target, link.ID(id))
		}
		if act, id := nextStep("a", members, &placed); string(act)+" "+string(id) != c.want {
			t.Errorf("%s towards %s: %s %s, want %s", c.members, c.target, act, id, c.want)
		}
	}
}
