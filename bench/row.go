package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"quolist/test/proc"
)

// row compares one figure between two sides.
type row struct {
	name, summary string
	unit          string
	ours, theirs  side
	target        target
	rounds        int // unless -rounds is given
}

// cpuOnly reports whether the row has no baseline, and is there for its CPU times.
func (r row) cpuOnly() bool { return r.theirs.measure == nil }

// target bounds the ratio of our figure to theirs.
type target struct {
	ratio   float64
	ceiling bool
}

func atLeast(ratio float64) target { return target{ratio, false} }
func atMost(ratio float64) target  { return target{ratio, true} }

func (t target) met(ratio float64) bool {
	if t.ceiling {
		return ratio <= t.ratio
	}
	return ratio >= t.ratio
}

func (t target) String() string {
	if t.ceiling {
		return fmt.Sprintf("≤ %g", t.ratio)
	}
	return fmt.Sprintf("≥ %g", t.ratio)
}

// side is one of the two things that a row compares.
type side struct {
	name    string
	measure probe
}

// limit is the baseline of a row whose target is absolute.
func limit(figure float64) side {
	return side{"limit", func(*lab) sample { return sample{figure: figure} }}
}

// probe takes one sample, or fails the lab.
type probe func(*lab) sample

// sample is one turn of one side.
type sample struct {
	figure float64 // in the row's unit
	note   string  // what else a reader of the progress lines should know
	cpu    []usage // with -cpu

	// late is the p99 of how far an open loop fell behind its own timetable.
	late time.Duration
}

// usage is a process's CPU time for one operation.
type usage struct {
	process      string
	microseconds float64
}

// lab is what a probe works in. What it starts there lasts until the row ends.
type lab struct {
	proc.T
	settings
	ctx context.Context
}

// scaled applies -scale to a size.
func (l *lab) scaled(n int) int { return max(int(float64(n)*l.scale), 1) }

func (l *lab) check(err error) {
	if err != nil {
		l.Fatalf("%v", err)
	}
}

// afresh removes whatever p starts as soon as it has its sample.
func afresh(p probe) probe {
	return func(l *lab) (got sample) {
		l.check(proc.Within(l.dir, func(t proc.T) { got = p(&lab{t, l.settings, l.ctx}) }))
		syscall.Sync() // or the next turn would pay for deleting this one's files
		return got
	}
}

// kept starts its servers on first use, and afterwards returns them once idle.
// It serves one row, and not from within afresh.
func kept(start starter) starter {
	var s *servers
	return func(l *lab) servers {
		if s == nil {
			s = new(start(l))
		} else if s.cluster != nil {
			*s = describe(s.cluster) // nodes may have been restarted
		}
		s.kept = true
		s.waitIdle(l)
		return *s
	}
}

// outcome holds a row's samples, one for each round.
type outcome struct {
	row
	ourSamples, theirSamples []sample
}

func compare(ctx context.Context, r row, s settings) (outcome, error) {
	o := outcome{row: r}
	type turn struct {
		side
		samples *[]sample
	}
	turns := []turn{{r.ours, &o.ourSamples}, {r.theirs, &o.theirSamples}}
	if s.alone || r.cpuOnly() {
		turns = turns[:1]
	}

	err := proc.Within(s.dir, func(t proc.T) {
		l := &lab{t, s, ctx}
		for round := range cmp.Or(s.rounds, r.rounds) {
			for _, turn := range turns {
				l.check(ctx.Err())
				got := turn.measure(l)
				*turn.samples = append(*turn.samples, got)
				fmt.Fprintf(os.Stderr, "%s, round %d, %s: %s %s%s\n", r.name, round+1, turn.name, number(got.figure), r.unit, got.note)
			}
			slices.Reverse(turns)
		}
	})
	return o, err
}
