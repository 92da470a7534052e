package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// tolerance is how much faster than its job a time may grow over a tenfold step
// before it is marked. It leaves room for noise, logarithms and cache misses.
const tolerance = 2.5

// result is a job's time for one round, at each size.
type result struct {
	job
	quolist, redis [3]time.Duration
}

const layout = "%-24s %6v %9v %9v %9v %7v %5v %1v  %v\n"

func printHeader(w io.Writer) {
	fmt.Fprintf(w, layout, "job", "n", "at n", "at 10n", "at 100n", "growth", "need", "", "Redis's time over quolist's")
}

func (r result) print(w io.Writer) {
	var ratios strings.Builder
	for i, took := range r.redis {
		if took > 0 {
			fmt.Fprintf(&ratios, "%6.2f", float64(took)/float64(r.quolist[i]))
		}
	}
	mark := ""
	if r.outgrows() {
		mark = "!"
	}
	growth := fmt.Sprintf("%.1f", float64(r.quolist[2])/float64(r.quolist[0]))
	fmt.Fprintf(w, layout, r.name, r.size, short(r.quolist[0]), short(r.quolist[1]), short(r.quolist[2]),
		growth, r.needs*r.needs, mark, ratios.String())
}

// outgrows looks at each step, since a fixed cost can hide growth in the first.
func (r result) outgrows() bool {
	most := tolerance * float64(r.needs)
	return float64(r.quolist[1]) > most*float64(r.quolist[0]) || float64(r.quolist[2]) > most*float64(r.quolist[1])
}

// short keeps three digits.
func short(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit)
}

func printList(w io.Writer, jobs []job) {
	for _, j := range jobs {
		fmt.Fprintf(w, "%-24s %6d  %s\n", j.name, j.size, j.run)
	}
}
