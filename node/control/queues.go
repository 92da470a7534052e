package control

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
)

const (
	// MaxQueues is the most queues that one listing has.
	MaxQueues = 10_000
	// queuesTimeout allows for walking the keys of large shards.
	queuesTimeout = 5 * time.Second
)

const askQueues = rpc[int, map[slot.Shard]ledQueues](cluster.KindQueues)

// ledQueues are a shard's deepest queues, from a node that leads it in Term.
type ledQueues struct {
	Term   uint64
	Queues []cluster.Queue
}

// Queues returns the cluster's deepest queues, without rates. It needs no majority.
func (c *Controller) Queues(ctx context.Context, limit int) cluster.Queues {
	ctx, cancel := context.WithTimeout(ctx, queuesTimeout)
	defer cancel()
	var (
		m      = c.view.Load()
		newest = map[slot.Shard]ledQueues{}
		mu     sync.Mutex
		wg     sync.WaitGroup
	)
	limit = max(0, min(limit, MaxQueues))
	for _, n := range m.Nodes {
		wg.Go(func() {
			led, _ := askQueues.call(ctx, c.mesh, n.ID, limit) // its shards are reported as missing
			mu.Lock()
			defer mu.Unlock()
			for id, answer := range led {
				if answer.Term > newest[id].Term {
					newest[id] = answer
				}
			}
		})
	}
	wg.Wait()
	all := cluster.Queues{Queues: []cluster.Queue{}, Missing: []slot.Shard{}}
	for _, s := range m.Shards[1:] {
		if all.Queues = append(all.Queues, newest[s.ID].Queues...); newest[s.ID].Term == 0 {
			all.Missing = append(all.Missing, s.ID)
		}
	}
	slices.SortFunc(all.Queues, func(a, b cluster.Queue) int {
		return cmp.Or(cmp.Compare(b.Length, a.Length), cmp.Compare(b.Delayed, a.Delayed), cmp.Compare(b.Waiters, a.Waiters),
			cmp.Compare(b.Pushed, a.Pushed), cmp.Compare(a.DB, b.DB), cmp.Compare(a.Key, b.Key))
	})
	all.Queues = all.Queues[:min(limit, len(all.Queues))]
	return all
}

func (gs *Groups) queues(_ context.Context, limit int) (map[slot.Shard]ledQueues, error) {
	led, m := map[slot.Shard]ledQueues{}, gs.c.view.Load()
	for id, g := range gs.all() {
		status := g.Status()
		if !status.Leading {
			continue
		}
		answer := ledQueues{Term: status.Term}
		for _, q := range g.replica.Queues(min(limit, MaxQueues)) {
			answer.Queues = append(answer.Queues, cluster.Queue{
				DB: q.DB, Key: cluster.Binary(q.Key), Shard: id, Length: q.Length, Bytes: q.Bytes, Waiters: q.Waiters,
				InFlight: q.InFlight, Delayed: q.Delayed, Leader: m.NameOf(gs.c.mesh.Self()), Pushed: q.Pushed, Popped: q.Popped,
			})
		}
		led[id] = answer
	}
	return led, nil
}
