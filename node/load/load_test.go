package load

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/proc"
	"quolist/test/redisref"
)

func brief(addr string) Options {
	return Options{Addrs: []string{addr}, Duration: 200 * time.Millisecond}
}

// stored returns the total length of all lists.
func stored(c *client.Tester) (n int64) {
	for _, key := range c.Do("KEYS *").Strings() {
		if c.Do("TYPE %s", key).Text == "list" {
			n += c.Do("LLEN %s", key).Int
		}
	}
	return n
}

func TestPushCountsOnlyAcknowledgedElements(t *testing.T) {
	const connections, depth = 4, 8
	addr := redisref.Start(t)
	result, err := Run(t.Context(), Push(connections, depth, 10, 2), brief(addr))
	if err != nil {
		t.Fatal(err)
	}
	if n := stored(client.Connect(t, addr)); result.Count == 0 || result.Count > n {
		t.Errorf("counted %d pushes, and the server has %d", result.Count, n)
	}
}

func TestJobsCompleteWithABoundedBacklog(t *testing.T) {
	for name, test := range map[string]struct {
		workload Workload
		perBatch int
	}{
		"PushPop": {PushPop(8), 8}, "RandomPipeline": {RandomPipeline(8), 8},
		"SafeQueues": {SafeQueues(), 1}, "HotSafeQueue": {HotSafeQueue(), 1}, "Transactions": {Transactions(), 1},
		"SidekiqPop": {SidekiqPop(), 1}, "Sidekiq": {Sidekiq(), 1}, "CeleryPop": {CeleryPop(), 1}, "Celery": {Celery(), 1},
	} {
		t.Run(name, func(t *testing.T) {
			addr, w := redisref.Start(t), test.workload
			result, err := Run(t.Context(), w, brief(addr))
			if err != nil {
				t.Fatal(err)
			}
			limit := int64((w.lanes*w.backlog + w.producers + w.consumers) * test.perBatch)
			if n := stored(client.Connect(t, addr)); result.Count == 0 || n > limit {
				t.Errorf("completed %d jobs and left %d, with a limit of %d", result.Count, n, limit)
			}
		})
	}
}

func TestErrorReplyEndsTheRun(t *testing.T) {
	addr := redisref.Start(t)
	client.Connect(t, addr).Do("SET %s taken", Transactions().keys("", 0)[0])
	options := brief(addr)
	options.Duration = time.Minute
	if _, err := Run(t.Context(), Transactions(), options); err == nil || !strings.HasPrefix(err.Error(), "WRONGTYPE") {
		t.Errorf("got %v, want the WRONGTYPE from inside EXEC's reply", err)
	}
}

func TestStallThatOutlastsTheRunIsInItsLatency(t *testing.T) {
	addr := redisref.Start(t)
	c := client.Connect(t, addr)
	c.Do("CLIENT PAUSE 60000 WRITE")
	options := brief(addr)
	options.Mark = func() { c.WaitBlocked(2) }
	result, err := Run(t.Context(), Push(2, 1, 10, 2), options)
	if err != nil || result.Count != 0 || result.Latency.P50 < options.Duration*9/10 {
		t.Errorf("got %+v, %v; want no pushes and a latency of about %v", result, err, options.Duration)
	}
}

func TestOpenLoopChargesAStallToEveryPush(t *testing.T) {
	addr := redisref.Start(t)
	client.Connect(t, addr).Do("CLIENT PAUSE 60000 WRITE")
	options := brief(addr)
	result, err := RunOpenLoop(t.Context(), 2, 1000, options)
	if err != nil || result.Count != 0 || result.Latency.P99 < options.Duration*9/10 {
		t.Errorf("got %+v, %v; want no pushes and a p99 near %v", result, err, options.Duration)
	}
}

func TestUntaggedWorkloadsSpanTheDefaultShards(t *testing.T) {
	for name, test := range map[string]struct {
		keys   []string
		shards int
	}{
		"HotSafeQueue":             {HotSafeQueue().keys("", 0), 2},
		"Transactions":             {Transactions().keys("", 0), 2},
		"Sidekiq":                  {sidekiqKeys("", 0)[:3], 3},
		"Celery":                   {celeryKeys("", 0)[:4], 2},
		"Celery's acknowledgement": {celeryKeys("", 0)[4:6], 2},
	} {
		quarters := map[slot.Slot]bool{}
		for _, key := range test.keys {
			quarters[slot.Of([]byte(key))/(slot.Count/4)] = true
		}
		if len(quarters) < test.shards {
			t.Errorf("%s: %q are on %d shards, want %d", name, test.keys, len(quarters), test.shards)
		}
	}
}

func TestGuestLeavesNoKeys(t *testing.T) {
	addr := redisref.Start(t)
	c := client.Connect(t, addr)
	for _, w := range Catalog() {
		options := Options{Addrs: []string{addr}, Prefix: "guest:", Guest: true, Duration: 30 * time.Millisecond}
		writes := func() string {
			info, err := client.Info(addr, "persistence")
			if err != nil {
				t.Fatal(err)
			}
			return info["rdb_changes_since_last_save"]
		}
		before := writes()
		if _, err := Run(t.Context(), w.Workload, options); err != nil {
			t.Fatalf("%s: %v", w.Name, err)
		}
		if left := c.Do("KEYS *").Strings(); len(left) > 0 || writes() == before {
			t.Fatalf("%s wrote nothing, or left %q", w.Name, left)
		}
	}
}

func TestGuestPushesStayWithinTheirBound(t *testing.T) {
	const size = 64 << 10
	addr := redisref.Start(t, "--maxmemory", strconv.Itoa(2*GuestBytes))
	options := Options{Addrs: []string{addr}, Guest: true}
	options.During = func() error {
		proc.Eventually(t, "more pushes than the server could keep", func() error {
			info, err := client.Info(addr, "stats")
			if received, _ := strconv.Atoi(info["total_net_input_bytes"]); err == nil && received < 4*GuestBytes {
				return fmt.Errorf("it has received %d bytes", received)
			}
			return err
		})
		return nil
	}
	if _, err := Run(t.Context(), Push(4, 4, size, 2), options); err != nil {
		t.Fatal(err)
	}
}

func TestPrefixKeepsTheSpreadOverSlots(t *testing.T) {
	for i, key := range Push(1, 1, 1, queues).Keys("any:") {
		if part := int(slot.Of([]byte(key))) * queues / slot.Count; part != i || !strings.HasPrefix(key, "any:") {
			t.Errorf("queue %d is %q, in part %d", i, key, part)
		}
	}
}
