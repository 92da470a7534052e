package metrics

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sys/unix"

	"quolist/node/control"
)

// Storage describes what only a node has.
type Storage struct {
	Dir       string
	MaxMemory int64
	Groups    *control.Groups
	Log       *Log
}

// Collectors returns the metrics of the node's memory, disk, log and replicas.
func (s Storage) Collectors() []prometheus.Collector {
	memory := newTable(nil, func(yield func(int64, []string) bool) { yield(s.Groups.Bytes(), nil) },
		gauge("memory_used_bytes", "Data held by this node's replicas.", func(used int64) int64 { return used }),
		gauge("memory_limit_bytes", "The --max-memory setting; 0 is no limit.", func(int64) int64 { return s.MaxMemory }),
	)
	return []prometheus.Collector{memory, disk(s.Dir), replicas(s.Groups.Replicas), s.Log.took, s.Log.bytes}
}

func disk(dir string) prometheus.Collector {
	read := func(yield func(*unix.Statfs_t, []string) bool) {
		// A scrape must still succeed when the disk has gone.
		if fs := new(unix.Statfs_t); unix.Statfs(dir, fs) == nil {
			yield(fs, nil)
		}
	}
	return newTable(nil, read,
		gauge("disk_size_bytes", "Size of the data directory's file system.", func(fs *unix.Statfs_t) uint64 { return fs.Blocks * uint64(fs.Bsize) }),
		gauge("disk_free_bytes", "Space on it that this process may use.", func(fs *unix.Statfs_t) uint64 { return fs.Bavail * uint64(fs.Bsize) }),
	)
}

func replicas(read func() []control.Replica) prometheus.Collector {
	type r = control.Replica
	each := func(yield func(r, []string) bool) {
		for _, replica := range read() {
			if !yield(replica, []string{fmt.Sprint(replica.Shard)}) {
				return
			}
		}
	}
	return newTable([]string{"shard"}, each,
		flag("raft_leading", "Whether this replica leads.", func(r r) bool { return r.Leading }),
		gauge("raft_term", "Current term.", func(r r) uint64 { return r.Term }),
		gauge("raft_commit_index", "Last entry known to be committed.", func(r r) uint64 { return r.Commit }),
		gauge("raft_applied_index", "Last entry applied.", func(r r) uint64 { return r.Applied }),
		gauge("raft_snapshot_index", "Last entry in the snapshot.", func(r r) uint64 { return r.SnapshotIndex }),
		counter("raft_elections", "New terms seen since this process started.", func(r r) uint64 { return r.Elections }),

		gauge("shard_bytes", "Memory taken by keys and values.", func(r r) int64 { return r.Bytes }),
		gauge("shard_keys", "Keys in all databases.", func(r r) (keys int) {
			for _, n := range r.Keys {
				keys += n
			}
			return keys
		}),
		gauge("shard_waiters", "Blocked commands.", func(r r) int { return r.Waiters }),
		gauge("shard_in_flight", "Elements taken and not yet acknowledged.", func(r r) int { return r.InFlight }),
		gauge("shard_delayed", "Elements that are not yet due.", func(r r) int { return r.Delayed }),
		counter("shard_pushed", "Elements pushed.", func(r r) uint64 { return r.Pushed }),
		counter("shard_popped", "Elements popped.", func(r r) uint64 { return r.Popped }),
		counter("shard_redelivered", "Popped elements put back because delivery was not confirmed.", func(r r) uint64 { return r.PutBacks }),
		counter("shard_reclaimed", "In-flight elements returned to their queue by a policy.", func(r r) uint64 { return r.Reclaimed }),
		counter("shard_dead_lettered", "Elements moved to a dead-letter list.", func(r r) uint64 { return r.DeadLettered }),
		counter("shard_refused", "Commands refused by a queue's policy.", func(r r) uint64 { return r.Refused }),
		counter("shard_duplicates", "Pushes dropped as duplicates.", func(r r) uint64 { return r.Duplicates }),
	)
}
