package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow between collections by a quarter, or by minGrowth if that is
// more. Go's default of doubling would collect a small heap constantly and give
// a large backlog twice its memory. Backlogs are pointer-free chunks, which cost
// little to mark, so collecting them more often is cheap.
const (
	minGrowth  = 64 << 20
	minPercent = 25
	// The runtime multiplies the percentage into its own smallest heap.
	runtimeMinHeap = 4 << 20
)

func gcPercent(live uint64) int {
	return int(max(minPercent, 100*minGrowth/max(live, runtimeMinHeap)))
}

// PaceGC adjusts the collector after each cycle from now on, unless GOGC is set.
func PaceGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// Large enough to have an allocation of its own, so it dies in the next cycle.
	runtime.AddCleanup(new([64]byte), func(struct{}) { PaceGC() }, struct{}{})
}
