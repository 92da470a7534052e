package engine

import (
	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// Reading a value this large, or this many bytes of values, could hold up the
// shard, so it is done on a copy.
const largeRead = 16 << 20

// nameCost is what looking at one key's or channel's name counts for, in those bytes.
const nameCost = 256

var (
	channelsSpec = command.Named("pubsub|channels")
	numPatSpec   = command.Named("pubsub|numpat")
)

// The ages that a read reports include the time since the last entry. That is taken
// from the wall clock, which may have been stepped, so at most this many milliseconds.
const unloggedAge = 1000

// Read answers a run of reads without the log, appending one event. The caller
// must have confirmed its leadership since the run arrived.
//
// A run that may take long, or whose replies are too large to copy, is not added to
// events. Read then returns a function that gives the event, for the caller to call
// while the shard goes on.
func (s *Shard) Read(events []byte, req wire.Request, now int64) (grown []byte, later func() []byte) {
	r := &s.reader
	r.startOn(s.keys, now)
	r.ctx.Clock += min(max(now-s.now, 0), unloggedAge) * keyspace.Millisecond
	ops, long := r.readable(req.Ops)
	s.readSeed++
	seed := uint64(now)<<20 ^ s.readSeed<<10
	if long {
		var apart runner
		apart.ctx.Keys, apart.ctx.Owned, apart.ctx.Now, apart.ctx.Clock = s.keys.Clone(), new(s.owned), now, r.ctx.Clock
		return events, func() []byte { return apart.read(req.ID, ops, seed) }
	}
	event := r.read(req.ID, ops, seed)
	if cap(r.ctx.Out.Buf) > keepReplies {
		r.ctx.Out.Buf = nil
		return events, func() []byte { return event }
	}
	return append(events, event...), nil
}

// readable returns the ops at the start of a run that need no log, and whether they
// should run on a copy.
func (r *runner) readable(all []byte) (ops []byte, long bool) {
	var size int64
	// A copy has only the keys. Ops that need more stay, in runs that are kept short.
	stays := false
	for rest := all; len(rest) > 0; {
		var ok bool
		if rest, ok = r.next(rest); !ok || r.spec == nil || r.spec.Is(command.Write|command.Blocking) {
			break
		}
		ok = r.admit() == admitted
		r.expired(func([]byte) { ok = false })
		if !ok {
			break
		}
		cost, needsShard := r.readCost(), stays || r.spec.Is(command.System|command.Internal)
		if needsShard && len(ops) > 0 && size+cost >= largeRead {
			break
		}
		ops, size, stays = all[:len(all)-len(rest)], size+cost, needsShard
	}
	return ops, size >= largeRead && !stays
}

// readCost estimates the bytes that the current op may have to walk.
func (r *runner) readCost() int64 {
	switch {
	case r.spec.Is(command.Fast):
	case r.spec == scanSpec:
		options, _ := command.ParseScan(r.op.Args[2:], "type") // with an error it walks nothing
		keys, _ := r.ctx.Keys.Len(int(r.op.DB))
		return nameCost * int64(min(options.Count, keys))
	case r.spec == channelsSpec, r.spec == numPatSpec:
		return nameCost * int64(r.shard.namesWalked(r.spec == numPatSpec))
	case len(r.keys) > 0:
		if e := r.ctx.Keys.Find(int(r.op.DB), r.op.Args[r.keys[0]], r.ctx.Now); e != nil {
			return exec.Walked(r.spec, r.op.Args, e)
		}
	}
	return 0
}

// read runs ops and returns their encoded event, which lies in r's buffer.
func (r *runner) read(id uint64, ops []byte, seed uint64) []byte {
	out := &r.ctx.Out
	out.Buf = append(out.Buf, make([]byte, wire.EventRoom)...)
	event := wire.Event{Kind: wire.NeedsLog, ID: id}
	for len(ops) > 0 && len(out.Buf) < replyBudget {
		ops, _ = r.next(ops)
		seed++
		r.perform(seed, false)
		event.Kind = wire.Done
	}
	return event.EncodeAround(out.Buf)
}
