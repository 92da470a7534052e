package coordinator

import (
	"context"
	"errors"
	"io"
	"slices"

	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
	"quolist/node/cluster"
)

// Cut is all shards' keys at one instant. The shards keep it for as long as it
// is being read.
type Cut struct{ streams []*stream }

// Cut holds every key for one round, during which each shard takes a copy-on-write
// copy of its own.
func (c *Coordinator) Cut(ctx context.Context) (*Cut, error) {
	cut := &Cut{}
	return cut, c.do(ctx, chore{hold: (*epoch).holdEverything, plan: func(e *epoch) error {
		for _, shard := range e.Shards() {
			s, err := e.stream(shard)
			if err == nil {
				_, err = s.pull(e.ctx, wire.SlotRange{}, e.id)
			}
			if err != nil {
				return err
			}
			cut.streams = append(cut.streams, s)
		}
		e.confirm = true // the holds count only if no other coordinator has begun
		return nil
	}})
}

// Next returns some encoded wire.Changes, all of them pieces of values, or io.EOF.
// The shards are read in turn, each whole value after whole value.
func (cut *Cut) Next(ctx context.Context) ([]byte, error) {
	if len(cut.streams) == 0 {
		return nil, io.EOF
	}
	// Those still waiting their turn must not take the cut for abandoned.
	for _, s := range cut.streams[1:] {
		if err := s.keepAlive(ctx); err != nil {
			return nil, err
		}
	}
	part, err := cut.streams[0].pull(ctx, wire.SlotRange{}, wire.Epoch{})
	if err == nil && !part.More {
		cut.streams = cut.streams[1:]
	}
	return part.Changes, err
}

// ErrNotEmpty refuses a restore into a cluster that has keys.
var ErrNotEmpty = errors.New("the cluster has keys, delayed elements or QPUSH IDs; a backup restores only into an empty one")

// Load is a restore under way. Its keys are built apart from the shards' own, so
// nothing changes before Commit.
type Load struct {
	coordinator *Coordinator
	m           *cluster.Map
	streams     map[slot.Shard]*stream
}

// Load starts a restore.
func (c *Coordinator) Load(ctx context.Context) (*Load, error) {
	load := &Load{coordinator: c, streams: map[slot.Shard]*stream{}}
	return load, c.do(ctx, chore{hold: (*epoch).holdEverything, plan: func(e *epoch) (err error) {
		load.m = e.m
		for _, shard := range e.Shards() {
			if load.streams[shard], err = e.stream(shard); err != nil {
				return err
			}
		}
		return e.checkEmpty()
	}})
}

func (e *epoch) checkEmpty() error {
	var calls []span.Call
	for _, shard := range e.Shards() {
		for db := range keyspace.Databases {
			size := [][]byte{[]byte("dbsize")}
			calls = append(calls, span.Call{Shard: shard, DB: db, Args: size}, span.Call{Shard: shard, DB: keyspace.Schedules + db, Args: size})
		}
	}
	sizes, err := e.Do(calls...)
	if err != nil {
		return ErrInterrupted
	}
	if slices.ContainsFunc(sizes, func(v resp.Value) bool { return v.Int > 0 }) {
		return ErrNotEmpty
	}
	return nil
}

// Add takes what Cut.Next returned, in the same order.
func (load *Load) Add(ctx context.Context, changes []byte) error {
	byShard := map[slot.Shard][]byte{}
	for c := wire.Decoder(changes); c.More(); {
		var change wire.Change
		before := c.Buffer()
		if change.Code(&c); c.Failed() || len(change.Op) > 0 {
			return wire.ErrMalformed
		}
		owner := load.m.Owner(slot.Of(change.Key.Name))
		for shard := range load.streams {
			if shard == owner || change.Key.DB == keyspace.Rules {
				byShard[shard] = append(byShard[shard], before[:len(before)-len(c.Buffer())]...)
			}
		}
	}
	for shard, part := range byShard {
		if err := load.streams[shard].push(ctx, part, wire.Epoch{}); err != nil {
			return err
		}
	}
	return nil
}

// Commit makes all the keys appear at once, if the cluster is still empty.
// settings, if not nil, returns a membership entry to commit with them.
func (load *Load) Commit(ctx context.Context, settings func(*cluster.Map) []byte) error {
	return load.coordinator.do(ctx, chore{hold: (*epoch).holdEverything, plan: func(e *epoch) error {
		for s := range slot.Slot(slot.Count) {
			if e.m.Owner(s) != load.m.Owner(s) {
				return ErrInterrupted
			}
		}
		if err := e.checkEmpty(); err != nil {
			return err
		}
		for shard, s := range load.streams {
			if e.parts[shard] == nil {
				continue // it had no slots
			}
			if err := s.push(e.ctx, nil, e.id); err != nil {
				return err
			}
			e.planSlots(shard, "_adopt", wire.SlotRange{})
		}
		if settings != nil {
			e.control = settings(e.m)
		}
		return nil
	}})
}

// Abort frees what an unfinished restore has loaded.
func (load *Load) Abort(ctx context.Context) {
	for _, s := range load.streams {
		s.abort(ctx)
	}
}
