package router

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"quolist/engine/command"
)

// LatencyBounds are the upper bounds of the latency histograms' buckets.
var LatencyBounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond,
}

// CommandStat describes one command's use since the router started. A command's
// latency is that of the batch in which it ran, less any time spent parked.
type CommandStat struct {
	Name     string
	Calls    uint64 // those that ran
	Failed   uint64 // those of Calls that gave an error
	Rejected uint64 // those that were not allowed to run
	Total    time.Duration
	Buckets  [len(LatencyBounds)]uint64 // Calls that took at most each bound
}

// Stats describes a router's connections.
type Stats struct {
	Clients, Blocked, Subscribed, Watching int
	Accepted, Rejected, AuthFailures       int64
}

// stripes is the number of copies of the counters. Connections are dealt out
// over them, so that cores seldom write to the same memory.
const stripes = 8

type counters struct {
	failed, rejected atomic.Uint64
	total            atomic.Int64
	buckets          [len(LatencyBounds) + 1]atomic.Uint64
}

func (c *conn) counters(spec *command.Spec) *counters {
	return &c.router.counters[c.id%stripes][spec.ID]
}

func (k *counters) add(calls int, took time.Duration) {
	bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
	k.buckets[bucket].Add(uint64(calls))
	k.total.Add(int64(calls) * int64(took))
}

func isError(reply []byte) bool { return len(reply) > 0 && reply[0] == '-' }

// count records one command.
func (c *conn) count(spec *command.Spec, reply []byte, took time.Duration) {
	k := c.counters(spec)
	if k.add(1, took); isError(reply) {
		k.failed.Add(1)
	}
}

// countBatch records commands that dispatch ran together. A pipeline mostly
// repeats one command, which then costs a single update.
func (c *conn) countBatch(turns []turn, replies [][]byte, took time.Duration) {
	calls := 0
	for i, reply := range replies {
		spec := turns[i].spec
		if len(reply) > 0 { // the commands of a discarded transaction have none
			calls++
		}
		if isError(reply) {
			c.counters(spec).failed.Add(1)
		}
		if i+1 == len(replies) || turns[i+1].spec != spec {
			c.counters(spec).add(calls, took)
			calls = 0
		}
	}
	if t := &turns[0]; c.router.slow.wants(took) {
		c.logSlow(t.spec, c.round.keys[t.keyFrom:t.keyTo], int(t.args), took)
	}
}

// CommandStats returns the commands that have been used, by name.
func (r *Router) CommandStats() []CommandStat {
	var stats []CommandStat
	for _, spec := range command.All() {
		s := CommandStat{Name: spec.Name}
		for _, stripe := range r.counters {
			k, calls := &stripe[spec.ID], uint64(0)
			s.Failed += k.failed.Load()
			s.Rejected += k.rejected.Load()
			s.Total += time.Duration(k.total.Load())
			for i := range s.Buckets {
				calls += k.buckets[i].Load()
				s.Buckets[i] += calls
			}
			s.Calls += calls + k.buckets[len(s.Buckets)].Load()
		}
		if s.Calls+s.Rejected > 0 {
			stats = append(stats, s)
		}
	}
	slices.SortFunc(stats, func(a, b CommandStat) int { return cmp.Compare(a.Name, b.Name) })
	return stats
}

// Stats counts the router's connections.
func (r *Router) Stats() Stats {
	conns := r.clients()
	r.mu.Lock()
	stats := Stats{Clients: len(conns), Accepted: r.lastID, Rejected: r.rejected.Load(), AuthFailures: r.authFailures.Load()}
	r.mu.Unlock()
	for _, c := range conns {
		s := c.status()
		if c.shards.Blocked() {
			stats.Blocked++
		}
		if s.subscribed() {
			stats.Subscribed++
		}
		if s.watched > 0 {
			stats.Watching++
		}
	}
	return stats
}

func (c *conn) commandStatsSection(r *report) {
	for _, s := range c.router.CommandStats() {
		usec := s.Total.Microseconds()
		r.add("cmdstat_"+s.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			s.Calls, usec, float64(usec)/float64(max(s.Calls, 1)), s.Rejected, s.Failed))
	}
}
