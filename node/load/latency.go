package load

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Latency sums up a set of durations, each to three significant digits.
type Latency struct{ P50, P99, P999, Max time.Duration }

// longest is the most that a histogram tells apart.
const longest = time.Hour

// histogram takes the same memory however long a run is.
type histogram struct {
	mu     sync.Mutex
	counts *hdrhistogram.Histogram // of microseconds
}

func newHistogram() *histogram {
	return &histogram{counts: hdrhistogram.New(1, longest.Microseconds(), 3)}
}

func (h *histogram) add(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.counts.RecordValue(min(max(d, 0), longest).Microseconds()) // fails only out of range
}

func (h *histogram) latency() Latency {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := func(percentile float64) time.Duration {
		return time.Duration(h.counts.ValueAtPercentile(percentile)) * time.Microsecond
	}
	return Latency{P50: at(50), P99: at(99), P999: at(99.9), Max: at(100)}
}
