// Package faults runs workloads on a real cluster while faults are done to it,
// and checks that the promises held.
//
// A seed fixes the faults, their victims' roles, their lengths, and what each
// client sends. It cannot fix how the kernel schedules processes, so a replay
// tells the same story without being the same run; the saved history is the
// evidence. docs/testing.md says how to use and extend the harness.
package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"quolist/test/cluster"
	"quolist/test/faults/history"
	"quolist/test/faults/load"
	"quolist/test/faults/nemesis"
	"quolist/test/proc"
)

// Plan describes one run.
type Plan struct {
	Seed      uint64
	Nodes     int // 3 if zero
	Faults    []nemesis.Fault
	Workloads []load.Workload // load.All if nil
	// Without names a safeguard to take out of every process.
	Without string
}

const (
	// calm is how long the load runs undisturbed before each fault.
	calm = 200 * time.Millisecond
	// shownViolations is how many of one check's violations are printed.
	shownViolations = 5
)

// Random returns a plan that follows from the seed alone.
func Random(seed uint64) Plan {
	random := rand.New(rand.NewPCG(seed, 0))
	plan := Plan{Seed: seed, Nodes: 3}
	for _, i := range random.Perm(len(nemesis.All))[:12] {
		plan.Faults = append(plan.Faults, nemesis.All[i])
	}
	return plan
}

// Run carries out the plan, adds to the totals, and fails t if a promise broke.
func (p Plan) Run(t proc.T, totals *Totals) {
	t.Helper()
	c := cluster.Start(t, cluster.Options{Nodes: p.Nodes, Routers: 2, Faults: true, Partitions: true})
	if p.Without != "" {
		for _, m := range c.Members() {
			m.RemoveSafeguard(p.Without)
		}
	}
	h := history.New()
	env := load.NewEnv(c, h, p.Seed)
	longestPause := watchPauses(h)
	t.Cleanup(func() {
		if pause := longestPause(); t.Failed() {
			t.Logf("the test itself, which carries the peer traffic, was held up for at most %v", pause)
			p.save(t, c, h)
		}
		env.Abandon()
	})
	if p.Workloads == nil {
		p.Workloads = load.All()
	}
	for _, w := range p.Workloads {
		w.Start(env)
	}
	for i, fault := range p.Faults {
		time.Sleep(calm)
		fault.Inject(t, c, h, rand.New(rand.NewPCG(p.Seed, uint64(i+1))))
		totals.addFault(fault.Name)
	}
	time.Sleep(calm)
	env.Stop()
	quiesce(c)

	report := func(violations []error) {
		totals.Violations += len(violations)
		for i, err := range violations {
			if i == shownViolations {
				t.Errorf("and %d more", len(violations)-i)
				break
			}
			t.Errorf("%v", err)
		}
	}
	for _, w := range p.Workloads {
		report(w.Check(env))
	}
	report(h.Check())
	totals.addHistory(h)
	c.Verify()
}

// quiesce returns once nothing that the clients left behind can still happen.
func quiesce(c *cluster.Cluster) {
	members := c.Members()
	c.WaitStatus("the sessions of dead routers to end", func(s cluster.Status) bool {
		return s.Healthy && !slices.ContainsFunc(s.Shards, func(shard cluster.Shard) bool { return shard.Sessions != len(members) })
	})
	// A write flushes out what its router had sent before. A second one follows
	// the router's word that nobody took the results.
	keys := c.Keys("fence")
	for _, m := range members {
		conn := m.Connect()
		for range 2 {
			conn.Pipeline(append([]string{"DEL"}, keys...))
			for _, key := range keys {
				conn.Do("DEL %s", key)
			}
		}
	}
}

// watchPauses notes in the history whenever this process is kept from running, so
// that a starved machine can be told from a bug. It excuses nothing. The function
// that it returns stops it.
func watchPauses(h *history.History) (longest func() time.Duration) {
	const tick, notable = 50 * time.Millisecond, 250 * time.Millisecond
	result := make(chan time.Duration)
	go func() {
		for worst := time.Duration(0); ; {
			start := h.Now()
			select {
			case result <- worst:
				return
			case <-time.After(tick):
			}
			pause := (h.Now() - start - tick).Round(time.Millisecond)
			if worst = max(worst, pause); pause > notable {
				h.Note(h.FaultAt(start), fmt.Sprint("the test itself was held up for ", pause))
			}
		}
	}()
	return func() time.Duration { return <-result }
}

func (p Plan) save(t proc.T, c *cluster.Cluster, h *history.History) {
	var text bytes.Buffer
	if _, err := h.WriteTo(&text); err != nil {
		t.Errorf("%v", err)
	}
	c.Save("history.txt", text.Bytes())
	c.Save("seed.txt", fmt.Appendf(nil, "%d\n", p.Seed))
}
