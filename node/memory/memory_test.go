package memory

import (
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/test/proc"
)

func TestFullNodeStopsOnlyItsShards(t *testing.T) {
	log, view := slog.New(slog.DiscardHandler), new(cluster.View)
	view.Publish(&cluster.Map{Shards: []cluster.Shard{{ID: 1, Target: []link.ID{"a", "b"}}, {ID: 2, Target: []link.ID{"a"}}}})
	start := func(id link.ID) (*Guard, string) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		g := NewGuard(link.New(link.Config{Self: id, Listener: l, Log: log}), view, log)
		g.mesh.Start()
		t.Cleanup(g.mesh.Close)
		return g, l.Addr().String()
	}
	await := func(g *Guard, shard slot.Shard, want bool) {
		t.Helper()
		proc.Eventually(t, "the news", func() error {
			if g.Full(shard) != want {
				return fmt.Errorf("Full(%d) is not %v", shard, want)
			}
			return nil
		})
	}
	a, addr := start("a")
	b, _ := start("b")
	var used atomic.Int64
	used.Store(100)
	go b.Watch(t.Context(), 100, used.Load)
	await(b, 1, true)

	b.mesh.SetPeers(map[link.ID]string{"a": addr})
	await(a, 1, true)
	await(a, 2, false)
	used.Store(99)
	await(a, 1, false)
	used.Store(101)
	await(a, 1, true)
	b.mesh.Close()
	await(a, 1, false)
}

var garbage []byte

func TestIdleProcessReleasesItsGarbage(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	garbage = make([]byte, 2*worthReleasing)
	garbage = nil
	ticks := make(chan time.Time, 2) // the first tick sees the allocation, and the second none
	ticks <- time.Time{}
	ticks <- time.Time{}
	close(ticks)
	before := unusedHeap()
	if releaseWhenIdle(ticks); before < worthReleasing || unusedHeap() >= worthReleasing {
		t.Errorf("%d bytes were unused, and %d still are", before, unusedHeap())
	}
}

func TestCollectorFollowsTheHeap(t *testing.T) {
	paceGC()
	await := func(least, most uint64) {
		t.Helper()
		proc.Eventually(t, "the collector's pace", func() error {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			if metrics.Read(percent); percent[0].Value.Uint64() < least || percent[0].Value.Uint64() > most {
				return fmt.Errorf("GOGC is %d", percent[0].Value.Uint64())
			}
			return nil
		})
	}
	backlog := make([]byte, 300<<20) // never touched, so never resident
	await(15, 16)
	longer := make([]byte, 900<<20)
	await(9, 10)
	runtime.KeepAlive(longer)
	runtime.KeepAlive(backlog)
	await(300, 1200)
}
