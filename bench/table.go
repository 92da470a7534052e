package main

import "quolist/bench/load"

// row is one comparison of quolist, with the workload's own keys, to a baseline.
type row struct {
	name     string
	summary  string
	workload load.Workload
	baseline side
	secured  bool    // quolist runs with a password, TLS and a peer secret
	target   float64 // the ratio to reach; above 1 always means that quolist is better

	// latency compares p99 in an open loop, at half the rate at which the
	// baseline runs the workload.
	latency bool
}

// openLoopConnections is as many as the workload that sets the loop's rate has.
const openLoopConnections = 50

func table() []row {
	versus := func(baseline side) func(string, float64, load.Workload, string) row {
		return func(name string, target float64, w load.Workload, summary string) row {
			return row{name: name, summary: summary, workload: w, baseline: baseline, target: target}
		}
	}
	redis, tagged := versus(redisSide), versus(taggedSide)
	secured := func(name string, w load.Workload, summary string) row {
		return row{name: name, summary: summary, workload: w, baseline: plainSide, target: 0.8, secured: true}
	}
	return []row{
		redis("push-50x64", 3, load.Push(50, 64, 100, 16), "50 connections pipeline 64 RPUSHes of 100 bytes on 16 queues"),
		redis("push-50x64-hot", 3, load.Push(50, 64, 100, 1), "the same on one queue"),
		redis("push-50x64-4k", 3, load.Push(50, 64, 4096, 16), "the same on 16 queues with 4 KB elements"),
		redis("push-pop-16x64", 3, load.PushPop(64), "16 connections pipeline 64 RPUSHes and 16 pipeline 64 BLPOPs"),
		redis("push-50", 2, load.Push(50, 1, 100, 16), "50 connections push without pipelining"),
		redis("push-500", 2, load.Push(500, 1, 100, 16), "500 connections push without pipelining"),
		redis("safe-queues", 2, load.SafeQueues(), "LPUSH, BLMOVE and LREM within a shard, 50 + 50 connections, 16 queues"),
		redis("sidekiq", 1, load.Sidekiq(), "Sidekiq's commands for a job, 50 + 50 connections"),
		redis("celery", 1, load.Celery(), "Celery's commands for a task with a result, 50 + 50 connections"),
		{
			name: "push-p99", summary: "p99 latency in an open loop at half of Redis's push-50 rate",
			workload: load.Push(openLoopConnections, 1, 100, 16), baseline: redisSide, target: 1, latency: true,
		},
		tagged("cross-sidekiq-pop", 0.5, load.SidekiqPop(), "BRPOP of three queues in random order, 50 + 50 connections"),
		tagged("cross-celery-pop", 0.5, load.CeleryPop(), "BRPOP of four priorities, 50 + 50 connections"),
		tagged("cross-move", 0.5, load.HotSafeQueue(), "LPUSH, BLMOVE and LREM on one queue, 50 + 50 connections"),
		tagged("cross-multi", 0.5, load.Transactions(), "a MULTI over two shards, and BRPOP, 50 + 50 connections"),
		tagged("cross-pipeline", 0.5, load.RandomPipeline(64), "64 LPUSHes or RPOPs over random keys, 50 + 50 connections"),
		secured("tls-push-50x64", load.Push(50, 64, 100, 16), "push-50x64 with a password, TLS and a peer secret"),
		secured("tls-push-50", load.Push(50, 1, 100, 16), "push-50 with the same"),
	}
}

// subject returns the side that the row measures.
func (r row) subject() side {
	if r.secured {
		return securedSide
	}
	return quolistSide
}
