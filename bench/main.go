// Command bench measures quolist beside an equally durable Redis.
//
// Each row of its table compares two sides. They run in turn and swap order each
// round, so that drift in the machine's speed falls on both. Servers are started
// afresh for each turn, so that none pays for another's backlog, snapshots or log
// rewrites. Those that are slow to fill last for a row, and are idle between turns.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings are the flags.
type settings struct {
	duration time.Duration
	rounds   int
	scale    float64
	plot     string
	dir      string
	profiles string
	cpu      bool
	alone    bool
}

func main() {
	var s settings
	patterns := flag.String("workloads", "*", "comma-separated names or glob patterns; see -list")
	list := flag.Bool("list", false, "describe the workloads and exit")
	seconds := flag.Float64("seconds", 1.5, "measured time of each run")
	flag.IntVar(&s.rounds, "rounds", 0, "runs of each side (default 5, and 3 for workloads with much data)")
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the numbers of elements, lists and parked clients; the targets are for 1")
	flag.StringVar(&s.plot, "plot", "", "an SVG file in which to draw the ratios")
	flag.StringVar(&s.dir, "dir", "bin", "where the servers keep their data; it should be on a real disk")
	flag.StringVar(&s.profiles, "profiles", "", "a directory in which to save the nodes' CPU profiles")
	flag.BoolVar(&s.cpu, "cpu", false, "also report each process's CPU time per operation, and run the roles-* workloads")
	flag.BoolVar(&s.alone, "alone", false, "leave out the baselines")
	flag.Parse()
	s.duration = time.Duration(*seconds * float64(time.Second))

	// With more, the load's idle threads spin on cores that the servers need.
	runtime.GOMAXPROCS(max(runtime.NumCPU()/2, 1))

	rows, err := choose(*patterns, s.cpu || *list)
	if err == nil && (s.duration <= 0 || s.rounds < 0 || s.scale <= 0 || flag.NArg() > 0) {
		err = errors.New("-seconds, -rounds and -scale must be positive, and there are no other arguments")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if *list {
		printList(os.Stdout, rows)
		return
	}
	if err := run(rows, s); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(patterns string, cpu bool) ([]row, error) {
	var chosen []row
	for pattern := range strings.SplitSeq(patterns, ",") {
		matches := slices.DeleteFunc(table(), func(r row) bool {
			match, _ := path.Match(pattern, r.name) // a malformed pattern matches nothing
			return !match || r.cpuOnly() && !cpu
		})
		if len(matches) == 0 {
			return nil, fmt.Errorf("no workload matches %q; see -list and -cpu", pattern)
		}
		chosen = append(chosen, matches...)
	}
	return chosen, nil
}

// run prints what it could measure, even if some rows failed.
func run(rows []row, s settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var outcomes []outcome
	var failures []error
	for _, r := range rows {
		syscall.Sync() // or this row would pay for deleting the last one's files
		o, err := compare(ctx, r, s)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		} else {
			outcomes = append(outcomes, o)
		}
		if ctx.Err() != nil {
			break
		}
	}
	printOutcomes(os.Stdout, outcomes, s)
	if s.plot != "" {
		failures = append(failures, savePlot(s.plot, outcomes))
	}
	return errors.Join(failures...)
}
