package faults

import (
	"testing"

	"quolist/test/faults/load"
	"quolist/test/faults/nemesis"
	"quolist/test/proc"
)

func TestEveryJobEndsDoneOrDeadLettered(t *testing.T) {
	t.Parallel()
	faults := nemesis.Named(t, "kill-leader", "kill-router", "kill-at-step", "step-clocks", "kill-majority", "power-cut", "kill-leader")
	var totals Totals
	Plan{Seed: proc.Seed(t), Faults: faults, Workloads: []load.Workload{&load.Jobs{}}}.Run(t, &totals)
	t.Logf("\n%s", &totals)
}
