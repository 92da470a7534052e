package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"quolist/bench/load"
	"quolist/test/proc"
)

// warmup lets connections, sessions and the backlog settle before a measurement.
const warmup = 500 * time.Millisecond

// sample is one run of one side.
type sample struct {
	load.Result
	processes []process
	cpu       []time.Duration // used by each process during the measured time
}

// outcome holds a row's samples, one for each round.
type outcome struct {
	row
	ours, theirs []sample
}

// driver applies a load to a side's servers.
type driver func(load.Options) (load.Result, error)

func compare(ctx context.Context, r row, s settings) (outcome, error) {
	drive := func(o load.Options) (load.Result, error) { return load.Run(ctx, r.workload, o) }
	if r.latency {
		top, err := measure(r.baseline, drive, s)
		if err != nil {
			return outcome{}, err
		}
		drive = func(o load.Options) (load.Result, error) {
			return load.RunOpenLoop(ctx, openLoopConnections, top.Rate()/2, o)
		}
	}

	o := outcome{row: r}
	type turn struct {
		side    side
		samples *[]sample
	}
	turns := []turn{{r.subject(), &o.ours}, {r.baseline, &o.theirs}}
	if s.alone {
		turns = turns[:1]
	}
	for round := range s.rounds {
		for _, turn := range turns {
			got, err := measure(turn.side, drive, s)
			if err != nil {
				return outcome{}, err
			}
			*turn.samples = append(*turn.samples, got)
			fmt.Fprintf(os.Stderr, "%s, round %d, %s: %.1f %s\n", r.name, round+1, turn.side.name, r.figure(got), r.unit())
		}
		slices.Reverse(turns)
	}
	return o, nil
}

// measure starts a side's servers, drives them once and removes them.
func measure(side side, drive driver, s settings) (got sample, err error) {
	syscall.Sync() // or this run would pay for deleting the last one's files
	err = proc.Within(s.dir, func(t proc.T) {
		var options load.Options
		options, got.processes = side.start(t)
		options.Warmup, options.Duration = warmup, s.duration
		if s.cpu {
			got.processes = append(got.processes, process{name: "load", pid: os.Getpid()})
			got.cpu = make([]time.Duration, len(got.processes))
			options.Mark = func() {
				for i, p := range got.processes {
					used, err := proc.CPU(p.pid)
					if err != nil {
						t.Errorf("CPU time of %s: %v", p.name, err)
					}
					got.cpu[i] = used - got.cpu[i] // the second mark leaves the difference
				}
			}
		}
		var profiles errgroup.Group
		for _, p := range got.processes {
			if s.profiles != "" && p.http != "" {
				profiles.Go(func() error { return saveProfile(s.profiles, p.http, s.duration) })
			}
		}
		defer func() {
			if err := profiles.Wait(); err != nil {
				t.Errorf("%s: %v", side.name, err)
			}
		}()
		var err error
		if got.Result, err = drive(options); err != nil {
			t.Errorf("%s: %v", side.name, err)
		} else if got.Count == 0 {
			t.Errorf("%s completed nothing in %v", side.name, s.duration)
		}
	})
	return got, err
}
