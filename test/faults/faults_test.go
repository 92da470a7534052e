package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"quolist/test/faults/nemesis"
	"quolist/test/proc"
)

var (
	soak = flag.Duration("soak", 0, "how long TestSoak goes on")
	only = flag.String("faults", "", "comma-separated faults for TestSoak, instead of random ones")
)

// schedules has every fault once, in runs of about equal length.
var schedules = [][2]string{
	{"long-partition", "isolate-for-long"},
	{"partitions", "isolate-leader isolate-frozen-leader isolate-all cut-inbound cut-outbound " +
		"cut-two-nodes cut-router-from-leader flap"},
	{"processes", "kill-router kill-leader kill-majority kill-at-step kill-before-reply power-cut terminate " +
		"kill-in-snapshot freeze-in-snapshot kill-in-install freeze-in-install " +
		"freeze-past-session freeze-leader freeze-router transfer-leaders"},
	{"reshaping", "join-and-remove move-slots kill-in-slot-move add-and-remove-shard"},
	{"disks", "flip-vote flip-log truncate-log truncate-vote flip-snapshot truncate-snapshot " +
		"damage-deciding-voter wipe-deciding-voter all-disks-full disk-full fsync-error slow-disk step-clocks"},
}

func TestEveryFault(t *testing.T) {
	t.Parallel()
	scheduled := map[string]bool{}
	for _, schedule := range schedules {
		faults := nemesis.Named(t, strings.Fields(schedule[1])...)
		for _, fault := range faults {
			scheduled[fault.Name] = true
		}
		t.Run(schedule[0], func(t *testing.T) {
			t.Parallel()
			var totals Totals
			Plan{Seed: proc.Seed(t), Faults: faults}.Run(t, &totals)
			t.Logf("\n%s", &totals)
		})
	}
	for _, fault := range nemesis.All {
		if !scheduled[fault.Name] {
			t.Errorf("%s is in no schedule", fault.Name)
		}
	}
}

// TestSoak runs random plans for the time given by -soak, starting at TEST_SEED
// if that is set. It goes on after a failure.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("needs -soak; see make soak")
	}
	seed := uint64(rand.Uint32())
	if os.Getenv("TEST_SEED") != "" {
		seed = proc.Seed(t)
	}
	var totals Totals
	start, failures := time.Now(), 0
	for ; time.Since(start) < *soak; seed++ {
		plan := Random(seed)
		if *only != "" {
			plan.Faults = nemesis.Named(t, strings.Split(*only, ",")...)
		}
		if !t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { plan.Run(t, &totals) }) {
			failures++
			fmt.Printf("replay with: TEST_SEED=%d go test ./test/faults -v -run Soak -soak 1s -faults '%s'\n", seed, *only)
		}
	}
	fmt.Printf("%s, %d failed runs, in %v\n", &totals, failures, time.Since(start).Round(time.Second))
}
