package raft

import (
	"testing"
	"time"

	"quolist/raft/vfs"
)

func TestLogIsShortenedWhenThereIsTime(t *testing.T) {
	const mib = 1 << 20
	budget := logBudget{most: 1500 * mib, short: 128 * mib, live: 1024 * mib}
	for _, c := range []struct {
		name            string
		from, perSecond int64
		after           int // seconds
		shorten, gentle bool
	}{
		{"idle", 1000 * mib, 0, 2, true, false},
		{"trickle", 1000 * mib, mib / 2, 2, true, true},
		{"steady", 128 * mib, 4 * mib, 64, true, true},
		{"fast", 0, 100 * mib, 16, false, true},
		{"flood", 1000 * mib, 2000 * mib, 1, false, false},
	} {
		var trend logTrend
		second := 0
		for !trend.overBudget(c.from+int64(second)*c.perSecond, budget, time.Unix(int64(second), 0)) && second < 1000 {
			second++
			trend.begun.Store(c.from + int64(second)*c.perSecond)
		}
		if second != c.after || trend.shorten.Load() != c.shorten || trend.gentle.Load() != c.gentle {
			t.Errorf("%+v: compacted after %d s, shorten %v, gentle %v", c, second, trend.shorten.Load(), trend.gentle.Load())
		}
	}
}

func TestSnapshotHurriesAsTheDataTurnsOver(t *testing.T) {
	const mib = 1 << 20
	budget := logBudget{most: 1500 * mib, short: 128 * mib, live: 1024 * mib}
	var trend logTrend
	trend.begun.Store(500 * mib)
	for _, step := range []struct {
		size   int64
		gentle bool
	}{{600 * mib, true}, {700 * mib, false}} {
		if trend.overBudget(step.size, budget, time.Unix(1, 0)); trend.gentle.Load() != step.gentle {
			t.Errorf("with a log of %d MiB, gentle is %v", step.size/mib, !step.gentle)
		}
	}
}

func TestLogIsNotShortenedWithoutRoom(t *testing.T) {
	n := newCluster(t, options{nodes: 1, groups: 1}).nodes[0]
	if !n.host.hasRoom(logBudget{live: 1 << 10}) || n.host.hasRoom(logBudget{live: 1 << 60}) {
		t.Error("room does not depend on the data's size")
	}
	if n.disk.Set(vfs.Condition{Full: true}); n.host.hasRoom(logBudget{}) {
		t.Error("a full disk has room")
	}
	n.disk.Set(vfs.Condition{})
}
