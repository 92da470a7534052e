package load

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"time"

	"quolist/test/faults/history"
)

// Counters hunts for stale reads. Every process has a client for each shard that
// does nothing but read a counter, so a deposed leader is asked at once.
type Counters struct {
	keys []string
	ops  journal[*history.Op]
}

// Start implements Workload.
func (w *Counters) Start(e *Env) {
	w.keys = e.Cluster.Keys("counter")
	for _, m := range e.members {
		e.LoopOn(m, 20*time.Millisecond, func(c *history.Client, random *rand.Rand) {
			w.ops.add(c.Do(history.Args("INCR", pick(random, w.keys...))))
		})
		for _, key := range w.keys {
			e.LoopOn(m, 30*time.Millisecond, func(c *history.Client, _ *rand.Rand) {
				w.ops.add(c.Do(history.Args("GET", key)))
			})
		}
	}
}

// Check implements Workload.
func (w *Counters) Check(e *Env) (violations []error) {
	c := e.Client(e.members[0])
	defer c.Close()
	for _, key := range w.keys {
		ops := slices.DeleteFunc(slices.Clone(w.ops.records), func(op *history.Op) bool { return op.Commands[0][1] != key })
		violations = append(violations, checkCounter(ops, c.Do(history.Args("GET", key)))...)
	}
	return violations
}

func checkCounter(ops []*history.Op, final *history.Op) (violations []error) {
	value := func(op *history.Op) int {
		n, _ := strconv.Atoi(op.Reply.Text) // null is zero
		return n
	}
	possible := 0
	for _, op := range ops {
		possible += count(op.Name() == "INCR" && op.Outcome != history.Refused)
	}
	if value(final) > possible {
		violations = append(violations, fmt.Errorf("%d increments were sent, so one is duplicated: %s", possible, final))
	}

	ops = slices.DeleteFunc(append(ops, final), failed)
	slices.SortFunc(ops, func(a, b *history.Op) int { return cmp.Compare(a.Return, b.Return) })
	highest := slices.Clone(ops) // of those that had returned by then
	for i, op := range ops {
		if i > 0 && value(highest[i-1]) > value(op) {
			highest[i] = highest[i-1]
		}
		before := sort.Search(i, func(j int) bool { return ops[j].Return >= op.Call })
		if before > 0 && value(op) < value(highest[before-1])+count(op.Name() == "INCR") {
			violations = append(violations, fmt.Errorf("stale value: %s, after %s", op, highest[before-1]))
		}
	}
	return violations
}
