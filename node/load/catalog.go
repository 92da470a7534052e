package load

import "slices"

// Named is a workload that both "make bench" and "quolistctl bench" offer.
type Named struct {
	Name, Summary string
	Workload
}

// Catalog returns the named workloads.
func Catalog() []Named {
	return []Named{
		{"push-50x64", "50 connections pipeline 64 RPUSHes of 100 bytes on 16 queues", Push(50, 64, 100, 16)},
		{"push-50x64-hot", "50 connections pipeline 64 RPUSHes on one queue", Push(50, 64, 100, 1)},
		{"push-50x64-4k", "50 connections pipeline 64 RPUSHes of 4 KB on 16 queues", Push(50, 64, 4096, 16)},
		{"push-pop-16x64", "16 connections pipeline 64 RPUSHes and 16 pipeline 64 BLPOPs", PushPop(64)},
		{"push-1", "one connection pushes without pipelining", Push(1, 1, 100, 1)},
		{"push-50", "50 connections push without pipelining", Push(50, 1, 100, 16)},
		{"push-500", "500 connections push without pipelining", Push(500, 1, 100, 16)},
		{"safe-queues", "LPUSH, BLMOVE and LREM within a shard, 50 + 50 connections, 16 queues", SafeQueues()},
		{"sidekiq", "Sidekiq's commands for a job, 50 + 50 connections", Sidekiq()},
		{"celery", "Celery's commands for a task with a result, 50 + 50 connections", Celery()},
		{"cross-sidekiq-pop", "BRPOP of three queues in random order, 50 + 50 connections", SidekiqPop()},
		{"cross-celery-pop", "BRPOP of four priorities, 50 + 50 connections", CeleryPop()},
		{"cross-move", "LPUSH, BLMOVE and LREM on one queue, 50 + 50 connections", HotSafeQueue()},
		{"cross-multi", "a MULTI over two shards, and BRPOP, 50 + 50 connections", Transactions()},
		{"cross-pipeline", "64 LPUSHes or RPOPs over random keys, 50 + 50 connections", RandomPipeline(64)},
	}
}

// Find returns the catalog's workload of that name.
func Find(name string) (Named, bool) {
	all := Catalog()
	i := slices.IndexFunc(all, func(n Named) bool { return n.Name == name })
	if i < 0 {
		return Named{}, false
	}
	return all[i], true
}
