package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go's default of doubling the heap between collections would collect a small heap
// constantly and give a large backlog twice its memory. A collection costs in
// proportion to the memory that holds pointers, and backlogs hold next to none. So
// the heap may grow by a tenth, or by up to a quarter if that much of it holds
// pointers, and always by minGrowth.
const (
	minGrowth = 48 << 20
	// The runtime multiplies the percentage into its own smallest heap.
	runtimeMinHeap = 4 << 20
)

func gcPercent(live, scanned uint64) int {
	growth := max(minGrowth, live/10, min(scanned, live/4))
	return int(100 * growth / max(live, runtimeMinHeap))
}

// A node is idle while it allocates less than idleBytes in idleTime. It then returns
// its unused memory to the system, if that is worth a collection.
const (
	idleTime       = time.Second
	idleBytes      = 1 << 20
	worthReleasing = 16 << 20
)

// ManageHeap paces the collector, and returns unused memory whenever the process is
// idle, for the rest of its life. It does nothing if GOGC is set.
func ManageHeap() {
	if os.Getenv("GOGC") == "" {
		paceGC()
		go releaseWhenIdle(time.Tick(idleTime))
	}
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func liveHeap() uint64 { return readMetric("/gc/heap/live:bytes") }

// paceGC adjusts the collector now and after each cycle.
func paceGC() {
	debug.SetGCPercent(gcPercent(liveHeap(), readMetric("/gc/scan/heap:bytes")))
	// Large enough to have an allocation of its own, so it dies in the next cycle.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceGC() }, struct{}{})
}

// unusedHeap is the resident memory that the last collection did not find in use.
func unusedHeap() uint64 {
	held := readMetric("/memory/classes/heap/objects:bytes") + readMetric("/memory/classes/heap/free:bytes")
	return held - min(held, liveHeap())
}

// releaseWhenIdle exists because the runtime keeps the heap's headroom resident, and
// an idle process goes minutes without a collection.
func releaseWhenIdle(ticks <-chan time.Time) {
	var before uint64
	for range ticks {
		allocated := readMetric("/gc/heap/allocs:bytes")
		if allocated-before < idleBytes && unusedHeap() >= worthReleasing {
			debug.FreeOSMemory()
		}
		before = allocated
	}
}
