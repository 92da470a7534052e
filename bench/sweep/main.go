// Command sweep times everything that users call at three sizes, to find what
// grows faster than its job or lags behind Redis.
//
// Commands are pipelined on one connection, so that their own cost shows rather
// than an fsync's. Redis is the benchmark's durable one, but its replicas are not
// waited for, since WAITAOF stalls a lone connection. That favours Redis.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
)

func main() {
	pattern := flag.String("run", "", "a regular expression that chooses jobs by name")
	list := flag.Bool("list", false, "describe the jobs and exit")
	scale := flag.Int("scale", 1, "a factor for every size")
	dir := flag.String("dir", "bin", "where the servers keep their data; it should be on a real disk")
	flag.Parse()

	chosen, err := choose(*pattern)
	if err == nil && (*scale <= 0 || flag.NArg() > 0) {
		err = errors.New("-scale must be positive, and there are no other arguments")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(2)
	}
	for i := range chosen {
		chosen[i].size *= *scale
	}
	if *list {
		printList(os.Stdout, chosen)
	} else if err := run(chosen, *dir); err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func choose(pattern string) ([]job, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(table(), func(j job) bool { return !wanted.MatchString(j.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no job matches %q; see -list", pattern)
	}
	return chosen, nil
}

// run prints each job's row as it ends, and goes on after one that fails.
func run(jobs []job, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return proc.Within(dir, func(t proc.T) {
		s := servers{dir: dir, cluster: cluster.Start(t, cluster.Options{})}
		s.redis, _ = redisref.Durable(t)
		s.cluster.WaitSpread()
		printHeader(os.Stdout)
		for _, j := range jobs {
			if ctx.Err() != nil {
				t.Fatalf("interrupted")
			}
			if r, err := s.measure(j); err != nil {
				t.Errorf("%s: %v", j.name, err)
			} else {
				r.print(os.Stdout)
			}
		}
	})
}
