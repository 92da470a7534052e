package faults

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"quolist/test/faults/load"
	"quolist/test/faults/nemesis"
	"quolist/test/proc"
)

// witness collects the failures of a run instead of failing the test.
type witness struct {
	*testing.T
	failures []string
	cleanups []func()
}

func (w *witness) Errorf(format string, args ...any) {
	w.failures = append(w.failures, fmt.Sprintf(format, args...))
}

func (w *witness) Fatalf(format string, args ...any) {
	w.Errorf(format, args...)
	runtime.Goexit()
}

func (w *witness) Cleanup(f func()) { w.cleanups = append(w.cleanups, f) }

// watch returns the failures of a run, its cleanups included.
func watch(t *testing.T, run func(proc.T)) string {
	w, over := &witness{T: t}, make(chan struct{})
	go func() {
		defer close(over)
		defer func() {
			for _, cleanup := range slices.Backward(w.cleanups) {
				cleanup()
			}
		}()
		run(w)
	}()
	<-over
	return strings.Join(w.failures, "\n")
}

// runsToCatch allows for runs in which the mutant does no harm: the batch that is
// applied twice may be an empty pop. Most runs catch it, so all miss less than
// once in a million.
const runsToCatch = 20

func TestHarnessCatchesAMissingSafeguard(t *testing.T) {
	t.Parallel()
	for _, mutant := range []struct{ without, faults, evidence string }{
		// Unsynced writes reach the disk out of order, so the nodes may well find
		// their own logs damaged before a client can miss anything.
		{"fsync", "transfer-leaders power-cut", "is lost|stale value|cannot rebuild from peers"},
		{"duplicate-check", strings.Repeat("kill-before-reply ", 4), "is duplicated"},
		{"read-check", "isolate-frozen-leader", "stale value"},
	} {
		t.Run(mutant.without, func(t *testing.T) {
			t.Parallel()
			seed, evidence := proc.Seed(t), regexp.MustCompile(mutant.evidence)
			for run := range uint64(runsToCatch) {
				plan := Plan{
					Seed: seed + run, Without: mutant.without, Faults: nemesis.Named(t, strings.Fields(mutant.faults)...),
					Workloads: []load.Workload{&load.Ledger{}, &load.Counters{}},
				}
				failures := watch(t, func(t proc.T) { plan.Run(t, &Totals{}) })
				if t.Logf("run %d: %.500q", run, failures); evidence.MatchString(failures) {
					return
				}
			}
			t.Errorf("no run failed with %q", evidence)
		})
	}
}
