package faults

import (
	"strings"
	"testing"

	"quolist/test/faults/nemesis"
	"quolist/test/proc"
)

// No outage is excused here, so no client may see an error, a loss or a repeat.
func TestGrowingAndShrinkingGoesUnnoticed(t *testing.T) {
	t.Parallel()
	reshape := func(s *nemesis.Stage) {
		ctl := func(line string) {
			s.Notef("%s", line)
			if output, exit := s.Routers[0].Ctl(strings.Fields(line + " --yes")...); exit != 0 {
				t.Fatalf("quolistctl %s exited with %d:\n%s", line, exit, output)
			}
		}
		for _, nodes := range []int{3, 5} {
			s.AddNode().Start()
			s.AddNode().Start()
			s.WaitSettled(nodes, 4)
		}
		ctl("shard add --count 4")
		s.WaitSettled(5, 8)
		for _, name := range []string{"n2", "n4"} {
			m := s.Node(name)
			ctl("node remove " + name)
			m.WaitExit()
			s.Forget(m)
		}
		ctl("shard remove 1 2 4 6 7")
		s.WaitSettled(3, 3)
	}
	var totals Totals
	Plan{Seed: proc.Seed(t), Nodes: 1, Faults: []nemesis.Fault{{Name: "reshape", Do: reshape}}}.Run(t, &totals)
	t.Logf("\n%s", &totals)
}
