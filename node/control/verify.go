package control

import (
	"context"
	"slices"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
)

// hashTimeout allows for a replica that lags, and then for a large state.
const hashTimeout = 5 * time.Minute

type hashRequest struct {
	Shard slot.Shard
	Index uint64
}

// Verify compares the replicas of the given shards, or of all. Each shard's
// leader logs a checkpoint, and every replica hashes its state at that entry.
func (c *Controller) Verify(ctx context.Context, ids []slot.Shard) (cluster.Verification, error) {
	m, result := c.view.Load(), cluster.Verification{OK: true}
	for _, id := range ids {
		if _, err := shardNumbered(m, id); err != nil {
			return result, err
		}
	}
	for _, s := range m.Shards {
		if len(ids) == 0 || slices.Contains(ids, s.ID) {
			hashes := c.verifyShard(ctx, m, &s)
			result.OK = result.OK && hashes.OK
			result.Shards = append(result.Shards, hashes)
		}
	}
	return result, nil
}

func (c *Controller) verifyShard(ctx context.Context, m *cluster.Map, s *cluster.Shard) cluster.ShardHashes {
	index, err := askCheckpoint.callLeader(ctx, c, s.ID, s.ID)
	if err != nil {
		return cluster.ShardHashes{ID: s.ID, Error: err.Error(), Replicas: []cluster.ReplicaHash{}}
	}
	hashes := make([]cluster.ReplicaHash, len(s.Target))
	var wg sync.WaitGroup
	for i, node := range s.Target {
		wg.Go(func() {
			hash, err := askHash.call(ctx, c.mesh, node, hashRequest{Shard: s.ID, Index: index})
			hashes[i] = cluster.ReplicaHash{Node: m.NameOf(node), Hash: hash}
			if err != nil {
				hashes[i].Error = err.Error()
			}
		})
	}
	wg.Wait()
	differs := func(h cluster.ReplicaHash) bool { return h.Hash == "" || h.Hash != hashes[0].Hash }
	return cluster.ShardHashes{ID: s.ID, Index: index, Replicas: hashes, OK: !slices.ContainsFunc(hashes, differs)}
}
