package raft

import (
	"testing"
	"time"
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
		}
		if second != c.after || trend.shorten.Load() != c.shorten || trend.gentle.Load() != c.gentle {
			t.Errorf("%+v: compacted after %d s, shorten %v, gentle %v", c, second, trend.shorten.Load(), trend.gentle.Load())
		}
	}
}
