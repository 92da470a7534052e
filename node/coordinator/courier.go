package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/fault"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

const (
	// A shard is late, and other work goes on without it, once a step has taken
	// this much longer than twice the last one.
	lateAfter = 200 * time.Millisecond
	// redial paces the search for a shard's leader.
	redial = 10 * time.Millisecond
)

var errSilent = errors.New("the shard does not answer")

// courier brings one shard to the newest epoch, however long that takes.
type courier struct {
	coordinator *Coordinator
	shard       slot.Shard
	wake        wakeup.Signal
	stop        context.CancelFunc

	mu        sync.Mutex
	want      wire.Step // its Plans are all that the shard may lack
	holding   bool      // the shard may have holds
	acked     wire.Epoch
	since     time.Time // when the shard last had nothing to answer, or answered
	took      time.Duration
	full      bool
	delivered uint64
	leader    link.ID // who answered last
}

// staff keeps one courier for each data shard.
func (c *Coordinator) staff(ctx context.Context, m *cluster.Map) {
	for _, shard := range m.Shards {
		if shard.ID != slot.Control && c.couriers[shard.ID] == nil {
			// An earlier coordinator may have left holds behind.
			k := &courier{coordinator: c, shard: shard.ID, wake: wakeup.NewSignal(), holding: true}
			var kctx context.Context
			kctx, k.stop = context.WithCancel(ctx)
			c.couriers[shard.ID] = k
			go k.run(kctx)
		}
	}
	for id, k := range c.couriers {
		if replicasOf(m, id) == nil {
			k.stop()
			delete(c.couriers, id)
		}
	}
}

func replicasOf(m *cluster.Map, id slot.Shard) []link.ID {
	if shard := m.Shard(id); shard != nil {
		return shard.Replicas
	}
	return nil
}

// advance sets the next step, unless it would change nothing on the shard.
func (k *courier) advance(step wire.Step, plans []wire.Committed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	step.Plans = slices.Clip(k.want.Plans)
	for _, p := range plans {
		if p.Shard == k.shard {
			step.Plans = append(step.Plans, p)
		}
	}
	holds := step.HoldAll || len(step.Hold) > 0 || !step.HoldSlots.Empty()
	if !holds && !k.holding && len(step.Plans) == len(k.want.Plans) {
		return
	}
	if k.acked == k.want.Epoch {
		k.since = time.Now()
	}
	k.want, k.holding = step, holds
	k.wake.Raise()
}

type courierState struct {
	acked     wire.Epoch
	full      bool
	delivered uint64
	silence   time.Duration
	late      bool
}

func (k *courier) state() courierState {
	k.mu.Lock()
	defer k.mu.Unlock()
	state := courierState{acked: k.acked, full: k.full, delivered: k.delivered}
	if k.acked != k.want.Epoch {
		state.silence = time.Since(k.since)
		state.late = state.silence > min(lateAfter+2*k.took, refuseAfter/2)
	}
	return state
}

func (k *courier) run(ctx context.Context) {
	for {
		select {
		case <-k.wake:
		case <-ctx.Done():
			return
		}
		k.mu.Lock()
		step, done := k.want, k.acked == k.want.Epoch
		k.mu.Unlock()
		if done {
			continue
		}
		var result wire.StepResult
		if err := k.call(ctx, wire.KindStep, &step, &result); err != nil || !result.Current {
			return // the reign is over
		}
		k.acknowledge(step, result)
		k.coordinator.wake.Raise()
	}
}

func (k *courier) acknowledge(step wire.Step, result wire.StepResult) {
	if len(step.Plans) > 0 {
		fault.Point("txn-applied")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.acked, k.full = step.Epoch, result.Full
	k.took, k.since = time.Since(k.since), time.Now()
	if n := len(step.Plans); n > 0 {
		k.delivered = step.Plans[n-1].Index
		k.want.Plans = slices.Clone(k.want.Plans[n:])
	}
}

// call asks the shard's replicas in turn, starting with the last that answered,
// until one answers or ctx ends.
func (k *courier) call(ctx context.Context, kind link.Kind, request, result wire.Message) error {
	config := k.coordinator.config
	wrapped := wire.Envelope{Shard: k.shard}.Wrap(request)
	for {
		k.mu.Lock()
		candidates := []link.ID{k.leader}
		k.mu.Unlock()
		for _, node := range append(candidates, replicasOf(config.View.Load(), k.shard)...) {
			if config.Mesh.Conn(node) == nil {
				continue
			}
			if reply, err := config.Mesh.Call(ctx, node, kind, wrapped); err == nil {
				k.mu.Lock()
				k.leader = node
				k.mu.Unlock()
				return wire.Decode(reply, result)
			}
		}
		if !wakeup.Sleep(ctx, redial) {
			return errSilent
		}
	}
}
