package control

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/wakeup"
)

const (
	// hashTimeout allows for a replica that lags, and then for a large state.
	hashTimeout    = 30 * time.Minute
	slowestHashing = 10 << 20 // bytes a second
	// hashInterval is short because shards are verified in turn, and each waits it out.
	hashInterval = 5 * time.Millisecond
)

type hashRequest struct {
	Shard slot.Shard
	Index uint64
}

// Verify compares the replicas of the given shards, or of all. Each shard's
// leader logs a mark, and every replica hashes its state at that entry.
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
	index, err := askMark.callLeader(ctx, c, s.ID, s.ID)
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

func (gs *Groups) mark(ctx context.Context, id slot.Shard) (uint64, error) {
	g, err := gs.leading(id)
	if err != nil {
		return 0, err
	}
	return g.replica.Mark(ctx)
}

func (gs *Groups) hash(ctx context.Context, q hashRequest) (string, error) {
	g := gs.all()[q.Shard]
	if g == nil {
		return "", errors.New("the node does not run this shard yet")
	}
	// A replica that passes the mark inside a snapshot never hashes it, so the
	// wait after passing it is limited by the time that hashing could take.
	for behind := time.Now(); ; {
		allowed := 5*time.Second + time.Duration(g.replica.Stats().Bytes/slowestHashing)*time.Second
		switch index, sum := g.replica.Hash(); {
		case index == q.Index:
			return hex.EncodeToString(sum[:]), nil
		case index > q.Index:
			return "", errors.New("a later verification overtook this one; try again")
		case g.Status().Applied < q.Index:
			behind = time.Now()
		case time.Since(behind) > allowed:
			return "", errors.New("the replica was catching up by snapshot; try again")
		}
		if !wakeup.Sleep(ctx, hashInterval) {
			return "", ctx.Err()
		}
	}
}
