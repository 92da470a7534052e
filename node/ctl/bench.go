package ctl

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quolist/engine/command"
	"quolist/node/cli"
	"quolist/node/cluster"
	"quolist/node/load"
)

const (
	// benchWarmup lets connections and backlogs settle before a measurement.
	benchWarmup = 500 * time.Millisecond
	// benchRoom is the memory that each node must have to spare.
	benchRoom = 2 * load.GuestBytes
)

var defaultWorkloads = []string{"push-1", "push-50", "push-50x64", "safe-queues"}

// benchResult is one workload's measurement. Latency is that of a producer's batch.
type benchResult struct {
	Workload    string   `json:"workload"`
	Addrs       []string `json:"addrs"`
	Connections int      `json:"connections"`
	Count       int64    `json:"count"`
	Seconds     float64  `json:"seconds"`
	Rate        float64  `json:"rate"`
	P50         float64  `json:"p50_ms"`
	P99         float64  `json:"p99_ms"`
	P999        float64  `json:"p999_ms"`
	Max         float64  `json:"max_ms"`
}

func (a *app) benchCommand() *cobra.Command {
	var duration time.Duration
	var direct bool
	cmd := &cobra.Command{
		Use: "bench [WORKLOAD ...]", Short: "Measure the cluster's rate and latency, on keys that are deleted afterwards",
		RunE: cli.Action(func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = defaultWorkloads
			}
			addrs, err := a.benchAddrs(cmd.Context(), direct)
			if err != nil {
				return err
			}
			results := []benchResult{}
			for _, name := range names {
				var result benchResult
				if result, err = a.bench(cmd, name, addrs, duration); err != nil {
					break
				}
				results = append(results, result)
			}
			if len(results) == 0 {
				return err
			}
			return errors.Join(a.print(cmd, results, benchTable(results).String()), err)
		}),
	}
	workloads := table{{"WORKLOAD", "WHAT IT DOES"}}
	for _, w := range load.Catalog() {
		workloads = append(workloads, []any{w.Name, w.Summary})
		cmd.ValidArgs = append(cmd.ValidArgs, w.Name)
	}
	cmd.Long = fmt.Sprintf("%s.\nThe load is as heavy as the cluster allows, so other clients slow down meanwhile.\n\n%s\nThe default is %s.",
		cmd.Short, workloads, strings.Join(defaultWorkloads, " "))
	cmd.Args = cobra.MatchAll(cobra.OnlyValidArgs, func(*cobra.Command, []string) error {
		if duration <= 0 {
			return errors.New("--duration must be positive")
		}
		return nil
	})
	cmd.Flags().DurationVar(&duration, "duration", 5*time.Second, "measured `time` of each workload")
	cmd.Flags().BoolVar(&direct, "direct", false, "connect only to --addr, as for a router or load balancer, instead of to every node")
	return cmd
}

// benchAddrs returns the addresses over which to deal out the connections, if the
// cluster has room for the benchmark's data.
func (a *app) benchAddrs(ctx context.Context, direct bool) (addrs []string, err error) {
	status, err := a.client.Status(ctx)
	if _, refused := errors.AsType[replyError](err); err != nil && (!refused || !direct) { // --direct needs no admin
		return nil, err
	}
	for _, node := range status.Nodes {
		if node.MaxMemory > 0 && node.MaxMemory-node.UsedMemory < benchRoom {
			return nil, fmt.Errorf("node %s is within %s of its memory limit, so other clients could get OOM; nothing was sent",
				printable(node.Name), size(benchRoom))
		}
	}
	if direct {
		return []string{a.client.Addr}, nil
	}
	for _, node := range status.Nodes {
		if !node.Up || node.State != cluster.Active {
			continue
		}
		// Through a tunnel, the address that a node advertises can be another cluster's.
		its, err := Client{node.ClientAddr, a.client.Login}.Status(ctx)
		if err == nil && its.Cluster != status.Cluster {
			err = fmt.Errorf("another cluster answers at %s", printable(node.ClientAddr))
		}
		if err != nil {
			return nil, fmt.Errorf("node %s: %w; --direct uses only --addr", printable(node.Name), err)
		}
		addrs = append(addrs, node.ClientAddr)
	}
	if len(addrs) == 0 {
		return nil, errors.New("no node is up; see quolistctl status")
	}
	return addrs, nil
}

func (a *app) bench(cmd *cobra.Command, name string, addrs []string, duration time.Duration) (benchResult, error) {
	w, _ := load.Find(name) // the arguments have been checked
	addrs = addrs[:min(len(addrs), w.Connections())]
	prefix := "quolist-bench:" + rand.Text()[:12] + ":"
	if err := a.checkDeadLetters(cmd.Context(), w.Keys(prefix)); err != nil {
		return benchResult{}, fmt.Errorf("%s: %w", name, err)
	}
	cmd.PrintErrf("%s for %v on %s, with keys under %s\n", name, duration, printable(strings.Join(addrs, " ")), prefix)
	r, err := load.Run(cmd.Context(), w.Workload, load.Options{
		Addrs: addrs, Prefix: prefix, Guest: true, Warmup: min(benchWarmup, duration), Duration: duration,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			return Client{addr, a.client.Login}.Dial(ctx)
		},
	})
	if err == nil && r.Count == 0 {
		err = fmt.Errorf("nothing was completed in %v", duration)
	}
	if err != nil {
		return benchResult{}, fmt.Errorf("%s: %w", name, err)
	}
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	return benchResult{
		Workload: name, Addrs: addrs, Connections: w.Connections(), Count: r.Count, Seconds: r.Elapsed.Seconds(), Rate: r.Rate(),
		P50: ms(r.Latency.P50), P99: ms(r.Latency.P99), P999: ms(r.Latency.P999), Max: ms(r.Latency.Max),
	}, nil
}

// checkDeadLetters refuses keys whose elements a policy could move to a user's list.
func (a *app) checkDeadLetters(ctx context.Context, keys []string) error {
	replies, err := a.qpolicy(ctx, "LIST").Slice()
	for _, reply := range replies {
		p := parsePolicy(reply)
		pattern, _ := p["pattern"].(cluster.Binary)
		matches := func(key string) bool { return command.Match([]byte(pattern), []byte(key)) }
		if list, given := p["dead_letter"]; given && slices.ContainsFunc(keys, matches) {
			return fmt.Errorf("the policy for %s could move the benchmark's jobs to %s; nothing was sent; narrow its pattern first", pattern, list)
		}
	}
	return err
}

func benchTable(results []benchResult) table {
	rows := table{{"WORKLOAD", "CONNECTIONS", "PER SECOND", "P50", "P99", "P99.9", "MAX"}}
	for _, r := range results {
		row := []any{r.Workload, r.Connections, fmt.Sprintf("%.0f", r.Rate)}
		for _, ms := range []float64{r.P50, r.P99, r.P999, r.Max} {
			row = append(row, fmt.Sprintf("%.2f ms", ms))
		}
		rows = append(rows, row)
	}
	return rows
}
