package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/coordinator"
)

const (
	// An emptied shard stays for linger, so that routers hear from it that their
	// waiters have moved. While it has the session of a router that is out of reach
	// it stays longer, but for no more than longestLinger.
	linger        = 2 * time.Second
	longestLinger = 10 * time.Second

	reshardInterval = 100 * time.Millisecond
	// stalledAfter is how long a move may fail before the status says so.
	stalledAfter = 2 * time.Second
)

// AddShards is Edit for a number of new shards. The edit names the last id rather
// than the number, so that it can be repeated.
func (c *Controller) AddShards(ctx context.Context, count int, dryRun bool) (cluster.Plan, error) {
	if _, err := c.Edit(ctx, Edit{Op: opSync}); err != nil {
		return cluster.Plan{}, err
	}
	return c.Edit(ctx, Edit{Op: opAddShards, Shard: c.view.Load().NewestShard() + slot.Shard(count), DryRun: dryRun})
}

// resharder carries out the map's slot moves and shard removals.
type resharder struct {
	*Groups
	emptied map[slot.Shard]time.Time // when a leaving shard was first seen to have no slots
	turn    int                      // passes over a receiver whose move fails
}

// reshard works whenever this node leads the control group, until ctx ends.
func (gs *Groups) reshard(ctx context.Context) {
	r := resharder{Groups: gs, emptied: map[slot.Shard]time.Time{}}
	for worked := time.Now(); ctx.Err() == nil; {
		changed, m := gs.c.view.Changed(), gs.c.view.Load()
		var err error
		if co := gs.Server.Coordinator(); co != nil && m.Resharding() {
			err = r.step(ctx, co, m)
		}
		if err == nil {
			worked = time.Now()
			gs.stalled.Store(nil)
		} else if time.Since(worked) > stalledAfter && gs.stalled.Swap(new(err.Error())) == nil {
			gs.c.log.Warn("resharding has stalled; will try again", "err", err)
		}
		var retry <-chan time.Time
		if m.Resharding() {
			retry = time.After(reshardInterval)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-retry:
		}
	}
}

// step removes one shard or moves one group of slots.
func (r *resharder) step(ctx context.Context, co *coordinator.Coordinator, m *cluster.Map) error {
	seen := r.c.survey(ctx, m)
	var receivers []cluster.Shard
	var failed error
	for _, s := range m.Shards {
		if len(s.Incoming) > 0 {
			receivers = append(receivers, s)
		}
		if s.Leaving && len(s.Slots) == 0 && r.lingered(s.ID, seen) {
			if failed = r.dissolve(ctx, co, s.ID, seen); failed == nil {
				return nil
			}
		}
	}
	if len(receivers) == 0 {
		return failed
	}
	to := receivers[r.turn%len(receivers)]
	first := to.Incoming[0]
	from := m.Owner(first.First)
	if err := r.move(ctx, co, wire.SlotRange{From: first.First, To: first.Last + 1}, from, to.ID, seen); err != nil {
		r.turn++
		return fmt.Errorf("moving slots from shard %d to shard %d: %w", from, to.ID, err)
	}
	return nil
}

// led keeps the coordinator, and so cross-shard clients, from waiting on a shard
// that is known not to answer.
func (s survey) led(shards ...slot.Shard) error {
	for _, id := range shards {
		if leader, _ := s.leader(id); leader == "" {
			return fmt.Errorf("shard %d has no leader", id)
		}
	}
	return nil
}

func (r *resharder) move(ctx context.Context, co *coordinator.Coordinator, slots wire.SlotRange, from, to slot.Shard, seen survey) error {
	if err := seen.led(from, to); err != nil {
		return err
	}
	// A shard's replies reach only the routers that have a session with it.
	_, source := seen.leader(from)
	if _, target := seen.leader(to); target.Stats.Sessions < min(source.Stats.Sessions, len(r.c.mesh.Conns())) {
		return fmt.Errorf("some routers have not reached shard %d yet", to)
	}
	moved, err := co.MoveSlots(ctx, slots, to, func(m *cluster.Map, moved wire.SlotRange, to slot.Shard) []byte {
		return nextEntry(m, func(m *cluster.Map) {
			l := layoutOf(m)
			for at := moved.From; at < moved.To; at++ {
				l.owner[at] = to
			}
			l.store(m)
		})
	})
	if err == nil {
		r.c.log.Info("moved slots", "slots", cluster.Ranges{{First: moved.From, Last: moved.To - 1}}, "from", from, "to", to)
	}
	return err
}

func (r *resharder) lingered(id slot.Shard, seen survey) bool {
	if r.emptied[id].IsZero() {
		r.emptied[id] = time.Now()
	}
	if _, led := seen.leader(id); led.Stats.Sessions > len(r.c.mesh.Conns()) {
		return time.Since(r.emptied[id]) > longestLinger
	}
	return time.Since(r.emptied[id]) > linger
}

func (r *resharder) dissolve(ctx context.Context, co *coordinator.Coordinator, id slot.Shard, seen survey) error {
	err := seen.led(id)
	if err == nil {
		err = co.RemoveShard(ctx, id, func(m *cluster.Map) []byte {
			return nextEntry(m, func(m *cluster.Map) {
				m.LastShard = m.NewestShard()
				m.Shards = slices.DeleteFunc(m.Shards, func(s cluster.Shard) bool { return s.ID == id })
				if !m.Resharding() {
					place(m, r.c.up)
				}
				retire(m)
			})
		})
	}
	if err != nil {
		return fmt.Errorf("removing shard %d: %w", id, err)
	}
	delete(r.emptied, id)
	r.c.log.Info("removed a shard", "shard", id)
	return nil
}

// nextEntry returns the entry for the version of m that change makes.
func nextEntry(m *cluster.Map, change func(*cluster.Map)) []byte {
	next := m.Clone()
	change(next)
	next.Version++
	return encodeEntry(next)
}
