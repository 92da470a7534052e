package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"quolist/test/faults/history"
)

// Totals add up runs. The zero value is ready for use, by one run at a time.
type Totals struct {
	Runs       int
	Outcomes   [history.Unanswered + 1]int // of operations
	Violations int

	faults map[string]faultTotal
}

type faultTotal struct {
	count int
	stall time.Duration
}

func (t *Totals) addFault(name string) {
	if t.faults == nil {
		t.faults = map[string]faultTotal{}
	}
	t.faults[name] = faultTotal{t.faults[name].count + 1, t.faults[name].stall}
}

func (t *Totals) addHistory(h *history.History) {
	t.Runs++
	for _, op := range h.Ops() {
		t.Outcomes[op.Outcome]++
	}
	for name, stall := range h.Stalls() {
		if total, ok := t.faults[name]; ok {
			t.faults[name] = faultTotal{total.count, max(total.stall, stall)}
		}
	}
}

// String lists each kind of fault with the longest stall that it caused on a
// process that still had a majority.
func (t *Totals) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\ttimes\tlongest stall")
	faults, ops := 0, 0
	for _, name := range slices.Sorted(maps.Keys(t.faults)) {
		total := t.faults[name]
		faults += total.count
		fmt.Fprintf(table, "%s\t%d\t%v\n", name, total.count, total.stall.Round(time.Millisecond))
	}
	table.Flush()
	var outcomes []string
	for outcome, n := range t.Outcomes {
		ops += n
		outcomes = append(outcomes, fmt.Sprintf("%d %s", n, history.Outcome(outcome)))
	}
	fmt.Fprintf(&text, "%d runs, %d faults, %d operations (%s), %d violations",
		t.Runs, faults, ops, strings.Join(outcomes, ", "), t.Violations)
	return text.String()
}
