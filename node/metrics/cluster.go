package metrics

import (
	"fmt"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"quolist/node/cluster"
)

// Cluster collects the cluster's health as this process sees it. Every process
// reports all of it, so that a node's absence is reported by the others.
// A scrape reads the status once, so its series agree with each other.
func Cluster(status func() cluster.Status) prometheus.Collector { return health(status) }

type health func() cluster.Status

func (health) Describe(out chan<- *prometheus.Desc) {
	for _, t := range healthTables(cluster.Status{}) {
		t.Describe(out)
	}
}

func (status health) Collect(out chan<- prometheus.Metric) {
	for _, t := range healthTables(status()) {
		t.Collect(out)
	}
}

func healthTables(status cluster.Status) []prometheus.Collector {
	type (
		node    = cluster.NodeStatus
		shard   = cluster.ShardStatus
		replica = cluster.ReplicaStatus
	)
	whole := func(yield func(cluster.Status, []string) bool) {
		if len(status.Shards) > 0 {
			yield(status, nil)
		}
	}
	nodes := func(yield func(node, []string) bool) {
		for _, n := range status.Nodes {
			if !yield(n, []string{n.Name}) {
				return
			}
		}
	}
	shards := func(yield func(shard, []string) bool) {
		for _, s := range status.Shards {
			if !yield(s, []string{fmt.Sprint(s.ID)}) {
				return
			}
		}
	}
	replicas := func(yield func(replica, []string) bool) {
		for s, labels := range shards {
			for _, r := range s.Replicas {
				if !yield(r, []string{labels[0], r.Node}) {
					return
				}
			}
		}
	}
	return []prometheus.Collector{
		newTable(nil, whole,
			flag("cluster_healthy", "Whether every shard has a leader and all its replicas.", func(s cluster.Status) bool { return s.Healthy }),
			gauge("cluster_failures_tolerated", "How many more nodes may fail.", func(s cluster.Status) int { return s.FailuresTolerated })),
		newTable([]string{"member"}, nodes,
			flag("cluster_node_up", "Whether the node answers this process.", func(n node) bool { return n.Up })),
		newTable([]string{"shard"}, shards,
			flag("cluster_shard_has_leader", "Whether this process reaches a leader of the shard.", func(s shard) bool { return s.Leader != "" })),
		newTable([]string{"shard", "member"}, replicas,
			gauge("cluster_replica_lag_entries", "Committed entries that the replica has not stored.", func(r replica) uint64 { return r.Lag }),
			flag("cluster_replica_caught_up", "Whether the replica keeps up with a leader.", func(r replica) bool { return r.CaughtUp })),
	}
}

// Queues collects the given queues, whose keys must be distinct and short.
func Queues(deepest func() []cluster.Queue) prometheus.Collector {
	type q = cluster.Queue
	each := func(yield func(q, []string) bool) {
		for _, queue := range deepest() {
			if !yield(queue, []string{strconv.Itoa(queue.DB), queue.Key.String()}) {
				return
			}
		}
	}
	return newTable([]string{"db", "key"}, each,
		gauge("queue_depth", "Elements in one of the deepest queues.", func(q q) int { return q.Length }),
		gauge("queue_bytes", "Memory taken by the queue.", func(q q) int64 { return q.Bytes }),
		gauge("queue_waiters", "Commands blocked on the queue.", func(q q) int { return q.Waiters }),
		gauge("queue_in_flight", "The queue's elements that are taken and not yet acknowledged.", func(q q) int { return q.InFlight }),
		gauge("queue_delayed", "The queue's elements that are not yet due.", func(q q) int { return q.Delayed }),
	)
}
