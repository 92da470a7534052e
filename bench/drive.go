package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"quolist/node/load"
	"quolist/test/client"
)

// warmup lets connections, sessions and the backlog settle before a measurement.
const warmup = 400 * time.Millisecond

// settleTime keeps the last turn's end out of a latency figure. A virtual machine
// returns freed memory to its host two seconds later, and its disk stalls meanwhile.
const settleTime = 3 * time.Second

// openLoopConnections is as many as the workload that sets the loop's rate has.
const openLoopConnections = 50

// rate measures a workload's thousands of operations or jobs a second.
func rate(start starter, w load.Workload) probe {
	return func(l *lab) sample {
		result, cpu := drive(l, start(l), func(o load.Options) (load.Result, error) { return load.Run(l.ctx, w, o) })
		return sample{figure: result.Rate() / 1000, cpu: cpu}
	}
}

// openLoop measures latency at one rate. It serves one row.
type openLoop struct {
	share     float64 // of the rate that the durable Redis reaches with as many connections
	perSecond float64 // found on first use
}

// p99 measures milliseconds, for as long as during takes if there is one.
func (loop *openLoop) p99(start starter, during func(servers) error) probe {
	return func(l *lab) sample {
		if loop.perSecond == 0 {
			top := afresh(rate(startRedis, load.Push(openLoopConnections, 1, elementSize, 16)))(l)
			loop.perSecond = top.figure * 1000 * loop.share
		}
		s := start(l)
		time.Sleep(min(settleTime, 2*l.duration))
		if during != nil {
			s.options.During = func() error { return during(s) }
		}
		r, cpu := drive(l, s, func(o load.Options) (load.Result, error) {
			return load.RunOpenLoop(l.ctx, openLoopConnections, loop.perSecond, o)
		})
		return sample{figure: milliseconds(r.Latency.P99), cpu: cpu, late: r.Late.P99, note: fmt.Sprintf(
			" (%.0f a second for %.1f s; median %v, worst %v; sent late by a median of %v, p99 %v)",
			loop.perSecond, r.Elapsed.Seconds(), r.Latency.P50, r.Latency.Max, r.Late.P50, r.Late.P99)}
	}
}

// snapshot makes all nodes snapshot at once, as their equal logs make them do.
func snapshot(s servers) error {
	var nodes errgroup.Group
	for _, addr := range s.options.Addrs {
		nodes.Go(func() error {
			_, err := client.Once(addr, 5*time.Minute, "QUOLIST", "SNAPSHOT")
			return err
		})
	}
	return nodes.Wait()
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// drive applies a load to the servers, taking profiles and CPU times if asked to.
func drive(l *lab, s servers, apply func(load.Options) (load.Result, error)) (load.Result, []usage) {
	options := s.options
	options.Warmup, options.Duration = min(warmup, l.duration), l.duration
	var processes []process
	if l.cpu {
		processes = append(slices.Clone(s.processes), process{name: "load", pid: os.Getpid()})
	}
	used := make([]time.Duration, len(processes))
	options.Mark = func() {
		for i, p := range processes {
			used[i] = p.cpu(l) - used[i] // the second mark leaves the difference
		}
	}
	var profiles errgroup.Group
	for _, p := range s.processes {
		if l.profiles != "" && p.http != "" {
			profiles.Go(func() error { return saveProfile(l.profiles, p, l.duration) })
		}
	}
	result, err := apply(options)
	l.check(cmp.Or(err, profiles.Wait()))
	if result.Count == 0 {
		l.Fatalf("nothing was completed in %v", result.Elapsed)
	}

	if s.kept {
		s.waitIdle(l)
	}

	var cpu []usage
	for i, p := range processes {
		cpu = append(cpu, usage{p.name, used[i].Seconds() * 1e6 / float64(result.Count)})
		// Which follower a majority relies on varies, so the busier one goes first.
		if i > 0 && cpu[i-1].process == p.name && cpu[i-1].microseconds < cpu[i].microseconds {
			cpu[i-1], cpu[i] = cpu[i], cpu[i-1]
		}
	}
	return result, cpu
}
