package engine

import (
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// Reading a value this large, or this many bytes of values, could hold up the
// shard, so it is done on a copy.
const largeRead = 16 << 20

// The ages that a read reports include the time since the last entry. That is taken
// from the wall clock, which may have been stepped, so at most this many milliseconds.
const unloggedAge = 1000

// Read answers a run of reads without the log, appending one event. The caller
// must have confirmed its leadership since the run arrived.
//
// A run that may take long is not answered at once. Read then returns a function
// that makes the event, for the caller to call while the shard goes on.
func (s *Shard) Read(events []byte, req wire.Request, now int64) (grown []byte, later func() []byte) {
	r := &s.reader
	r.startOn(s.keys, now)
	r.ctx.Clock += min(max(now-s.now, 0), unloggedAge) * keyspace.Millisecond
	ops, size := r.readable(req.Ops)
	s.readSeed++
	seed := uint64(now)<<20 ^ s.readSeed<<10
	if size < largeRead {
		return r.read(events, req.ID, ops, seed), nil
	}
	var apart runner
	apart.ctx.Keys, apart.ctx.Now, apart.ctx.Clock = s.keys.Clone(), now, r.ctx.Clock
	return events, func() []byte { return apart.read(nil, req.ID, ops, seed) }
}

// readable returns the ops at the start of a run that need no log, and the size
// of the values that they may have to walk.
func (r *runner) readable(all []byte) (ops []byte, size int64) {
	for rest := all; len(rest) > 0; {
		var ok bool
		if rest, ok = r.next(rest); !ok || r.spec == nil || r.spec.Is(command.Write|command.Blocking) {
			break
		}
		ok = r.admit() == admitted
		r.expired(func([]byte) { ok = false })
		// A keyless op needs the shard's own state, so it cannot join a copy.
		if !ok || len(r.keys) == 0 && len(ops) > 0 {
			break
		}
		if ops = all[:len(all)-len(rest)]; len(r.keys) == 0 {
			break
		}
		if r.spec.Is(command.Fast) {
			continue
		}
		if e := r.ctx.Keys.Find(int(r.op.DB), r.op.Args[r.keys[0]], r.ctx.Now); e != nil {
			size += e.Bytes()
		}
	}
	return ops, size
}

func (r *runner) read(events []byte, id uint64, ops []byte, seed uint64) []byte {
	event := wire.Event{Kind: wire.NeedsLog, ID: id}
	for len(ops) > 0 && len(r.ctx.Out.Buf) < replyBudget {
		ops, _ = r.next(ops)
		seed++
		r.perform(seed, false)
		event.Kind, event.Data = wire.Done, r.ctx.Out.Buf
	}
	c := wire.Encoder(events)
	event.Code(&c)
	return c.Buffer()
}
