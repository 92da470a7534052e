package main

import (
	"slices"

	"quolist/node/load"
)

const (
	usualRounds = 5
	slowRounds  = 3 // for the rows with much data
)

// table returns new rows each time, since a row may keep servers between its turns.
func table() []row {
	return slices.Concat(throughputRows(), latencyRows(), sizeRows(), roleRows())
}

// fresh is a side that runs a workload on new servers.
func fresh(name string, start starter, w load.Workload) side {
	return side{name, afresh(rate(start, w))}
}

func named(name string) load.Named {
	w, found := load.Find(name)
	if !found {
		panic("no workload is named " + name)
	}
	return w
}

func throughputRows() []row {
	versus := func(baseline string, start starter) func(string, float64) row {
		return func(name string, ratio float64) row {
			w := named(name)
			return row{name, w.Summary, "k/s", fresh("quolist", startQuolist, w.Workload), fresh(baseline, start, w.Workload), atLeast(ratio), usualRounds}
		}
	}
	redis, tagged := versus("Redis", startRedis), versus("one hash tag", startTagged)
	secured := func(name string) row {
		w := named(name).Workload
		return row{
			"tls-" + name, name + " with a password, TLS and a peer secret", "k/s",
			fresh("secured", startSecured, w), fresh("plaintext", startQuolist, w), atLeast(0.8), usualRounds,
		}
	}
	sharded := func(name string, depth int) row {
		w := load.Push(50, depth, elementSize, 32)
		return row{
			"shards-" + name, name + " on 32 queues, each on its own shard", "k/s",
			fresh("32 shards", startShards(32), w), fresh("4 shards", startShards(4), w), atLeast(0.5), usualRounds,
		}
	}
	return []row{
		redis("push-50x64", 3), redis("push-50x64-hot", 3), redis("push-50x64-4k", 3), redis("push-pop-16x64", 3),
		redis("push-50", 2), redis("push-500", 2), redis("safe-queues", 2), redis("sidekiq", 1), redis("celery", 1),
		tagged("cross-sidekiq-pop", 0.5), tagged("cross-celery-pop", 0.5), tagged("cross-move", 0.5),
		tagged("cross-multi", 0.5), tagged("cross-pipeline", 0.5),
		secured("push-50x64"), secured("push-50"),
		sharded("push-50x64", 64), sharded("push-50", 1),
	}
}

func latencyRows() []row {
	lone := func(name, summary string, p route, measure func(route, *lab) sample) row {
		ours := afresh(func(l *lab) sample { return measure(p, l) })
		return row{name, summary, "ms", side{"quolist", ours}, side{"floor", afresh(p.floor)}, atMost(1.5), usualRounds}
	}
	p99 := func(name, summary string, share float64) row {
		loop := &openLoop{share: share}
		return row{name, summary, "ms", side{"quolist", afresh(loop.p99(startQuolist, nil))}, side{"Redis", afresh(loop.p99(startRedis, nil))}, atMost(1), usualRounds}
	}
	return []row{
		p99("push-p99", "p99 latency in an open loop at half of Redis's push-50 rate", 0.5),
		p99("push-p99-light", "the same at a tenth, which leaves a small machine CPU to spare", 0.1),
		lone("lone-push-leader", "median latency of one connection's push, at the shard's leader", atLeader, route.push),
		lone("lone-push-other", "the same at another node", elsewhere, route.push),
		lone("lone-wake-leader", "median time from a push to a parked consumer, both at the shard's leader", atLeader, route.handOver),
		lone("lone-wake-other", "the same with both at another node", elsewhere, route.handOver),
	}
}

func sizeRows() []row {
	deep := func(start starter) starter { return kept(withElements(start, deepList)) }
	backlog := func() starter { return kept(withElements(startQuolist, queues...)) }
	resident := func(name, summary string, ratio float64, with func(starter) starter) row {
		return row{
			name, summary, "MB",
			side{"quolist", afresh(memory(with(startQuolist)))}, side{"plain Redis", afresh(memory(with(startPlainRedis)))}, atMost(ratio), slowRounds,
		}
	}
	oneList, snapshotted, loop := deep(startQuolist), backlog(), &openLoop{share: 0.5}
	return []row{
		{
			"lrange-middle", "50 connections read 10 elements from the middle of ten million", "k/s",
			side{"quolist", readRange(deep(startQuolist), 0.5)}, side{"plain Redis", readRange(deep(startPlainRedis), 0.5)}, atLeast(5), slowRounds,
		},
		{
			"lrange-head", "the same against reading the head", "k/s",
			side{"middle", readRange(oneList, 0.5)}, side{"head", readRange(oneList, 0)}, atLeast(0.8), slowRounds,
		},
		resident("memory-elements", "resident memory of the largest node, with ten million elements on 16 queues", 1.3,
			func(start starter) starter { return withElements(start, queues...) }),
		resident("memory-lists", "the same with a million lists of one element", 1.5, withLists),
		{
			"memory-parked", "resident memory that each of 10,000 parked clients adds to all three nodes", "KB",
			side{"quolist", afresh(parkedMemory)}, limit(20), atMost(1), slowRounds,
		},
		{
			"backlog", "32 connections push 64 and pop 64, behind ten million elements", "k/s",
			side{"backlog", rate(backlog(), cycle)}, side{"no backlog", rate(kept(startQuolist), cycle)}, atLeast(0.8), slowRounds,
		},
		{
			"snapshot-p99", "push-p99 while all nodes snapshot ten million elements", "ms",
			side{"snapshot", loop.p99(snapshotted, snapshot)}, side{"no snapshot", loop.p99(snapshotted, nil)}, atMost(3), slowRounds,
		},
		{
			"restart-all", "from starting three killed nodes with ten million elements until they serve", "s",
			side{"quolist", restart(backlog(), 3)}, limit(5), atMost(1), slowRounds,
		},
		{
			"restart-one", "the same for one node, until it has its data back and serves", "s",
			side{"quolist", restart(backlog(), 1)}, limit(5), atMost(1), slowRounds,
		},
	}
}

func roleRows() (rows []row) {
	for _, name := range []string{"push-50x64", "push-50"} {
		rows = append(rows, row{
			name: "roles-" + name, summary: name + " through a router to one shard; only with -cpu", unit: "k/s", rounds: usualRounds,
			ours: fresh("quolist", startRoles, named(name).Workload),
		})
	}
	return rows
}
