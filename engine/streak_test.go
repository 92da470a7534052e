package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Pushes in one run may be joined, and those in runs of their own never are.
func TestPipelinedPushesActAsSingleOnes(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		pipelined, single := newBench(t), newBench(t)
		both := func(line string) {
			pipelined.do(line)
			single.do(line)
		}
		both("setup: SET text x; QPOLICY SET capped MAX-LENGTH 7")
		for round := range 30 {
			for waiter := range random.IntN(3) {
				both(fmt.Sprintf("waiter%d-%d: BLPOP awaited 0", round, waiter))
			}
			var pushes []string
			for range 1 + random.IntN(3) {
				name := []string{"LPUSH", "RPUSH", "RPUSHX"}[random.IntN(3)]
				key := []string{"plain", "awaited", "capped", "text"}[random.IntN(4)]
				for range 1 + random.IntN(5) {
					pushes = append(pushes, name+" "+key+strings.Repeat(fmt.Sprint(" e", random.Int()), 1+random.IntN(2)))
				}
			}
			pipelined.do("producer: " + strings.Join(pushes, "; "))
			for _, push := range pushes {
				single.do("producer: " + push)
			}
			both("reader: LPOP plain 99; LPOP awaited 99; LPOP capped 3")
			if got, want := repliesByClient(pipelined), repliesByClient(single); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q\ngave %q\nwant %q", seed, pushes, got, want)
			}
		}
		if got, want := pipelined.shard.Stats(), single.shard.Stats(); got.Pushed != want.Pushed || got.Refused != want.Refused {
			t.Errorf("seed %d: the counters are %+v, want %+v", seed, got, want)
		}
	}
}

func repliesByClient(b *bench) (replies []string) {
	outcomes := b.take()
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return strings.Compare(a.client, b.client) })
	for _, o := range outcomes {
		for _, reply := range o.replies() {
			replies = append(replies, o.client+": "+string(reply.Raw))
		}
	}
	return replies
}
