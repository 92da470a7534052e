package engine

import (
	"strconv"

	"quolist/engine/keyspace"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// incoming is keys that arrive from another shard or from a backup. They are
// built apart, and join the shard's own in one step.
type incoming struct {
	keys   *keyspace.Keyspace
	id     wire.Epoch // zero if there is no import
	number uint64     // of the next part
	// sealed says that the current epoch's plan may rely on the keys.
	sealed bool
}

func (in *incoming) discard() { in.keys, in.number, in.sealed = keyspace.New(), 0, false }

// importPart applies an Import. A part that comes again is acknowledged again.
func (s *Shard) importPart(m *wire.Import) []byte {
	in := &s.incoming
	seals := m.Seal != wire.Epoch{}
	current := m.ID.Reign == s.holds.epoch.Reign && (!seals || m.Seal == s.holds.epoch)
	if current && m.Number == 0 && m.ID.After(in.id) && !in.sealed {
		in.discard()
		in.id = m.ID
	}
	current = current && m.ID == in.id
	if current && m.Number == in.number && !in.sealed {
		if in.number, in.sealed = in.number+1, seals; !s.replay(m.Changes) {
			in.discard()
			in.id.Number++ // so that no later part matches
		}
	}
	return wire.Encode(&wire.StepResult{Current: current && m.Number < in.number, Full: s.full})
}

// replay applies changes to the incoming keys, and reports whether they made sense.
func (s *Shard) replay(changes []byte) bool {
	r := runner{shard: s}
	run := func(ch wire.Change) (ok bool) {
		r.startOn(s.incoming.keys, ch.Time)
		r.ctx.Clock = ch.Clock
		if _, ok = r.next(ch.Op); ok && r.spec != nil {
			r.perform(ch.Seed, false)
		}
		for _, reply := range wire.Replies(r.ctx.Out.Buf) {
			ok = ok && reply[0] != '-'
		}
		return ok
	}
	var ops []byte
	piece := func(db uint8, args ...[]byte) bool {
		op := wire.Op{DB: db, Args: args}
		ops = op.Append(ops[:0])
		return run(wire.Change{Op: ops})
	}
	for c := wire.Decoder(changes); c.More(); {
		var ch wire.Change
		ch.Code(&c)
		name := ch.Key.Name
		switch {
		case c.Failed():
			return false
		case len(ch.Op) > 0:
			if !run(ch) {
				return false
			}
		case ch.Key.DB == keyspace.Scratch || !piece(0, []byte("_load"), name, ch.Payload),
			ch.Last && !piece(ch.Key.DB, []byte("_install"), name, strconv.AppendInt(nil, ch.ExpireAt, 10), name):
			return false
		}
	}
	return true
}

func slotRange(args [][]byte) wire.SlotRange {
	to := min(number(args[2]), slot.Count)
	return wire.SlotRange{From: slot.Slot(min(number(args[1]), to)), To: slot.Slot(to)}
}

// adopt is _adopt from to [age tickets]: own those slots too, and take in the incoming
// keys and policies. age is what their clock reads now. Their waiters, even those with
// no stand-in, hold tickets up to that number, so new ones must start above it.
func (r *runner) adopt(args [][]byte) {
	if s := r.shard; r.live {
		slots := slotRange(args)
		for at := slots.From; at < slots.To; at++ {
			s.owned.Add(at)
		}
		in, shift := s.incoming.keys, s.Clock()
		if len(args) > 4 {
			shift -= int64(number(args[3]))
			s.waiting.tickets = max(s.waiting.tickets, number(args[4]))
		}
		// A restore leaves the cluster's policies if the backup has none.
		if in.Policies() != nil || !slots.Empty() {
			s.keys.SetPolicies(in.Policies())
		}
		for _, db := range keyed {
			keys, _ := in.Len(db)
			in.Scan(db, 0, keys+1, 0, nil, func(key []byte, e *keyspace.Entry) {
				s.keys.Share(db, key, e.Shifted(shift), e.ExpireAt())
				s.changed(db, key)
			})
		}
		s.incoming.discard()
	}
	r.ctx.Out.OK()
}

// disown is _disown from to: forget those slots, which another shard adopts.
func (r *runner) disown(args [][]byte) {
	if s := r.shard; r.live {
		slots := slotRange(args)
		for _, db := range keyed {
			var names [][]byte
			keys, _ := s.keys.Len(db)
			s.keys.Scan(db, position(slots.From), keys+1, 0, setOf(slots), func(key []byte, _ *keyspace.Entry) { names = append(names, key) })
			for _, name := range names {
				s.keys.Delete(db, name)
			}
		}
		for at := slots.From; at < slots.To; at++ {
			s.owned.Remove(at)
		}
		for key := range s.watches.all() {
			if slots.Has(key.Name) {
				s.watches.remove(int(key.DB), key.Name)
			}
		}
		for id, x := range s.exports {
			if !x.slots.Empty() {
				delete(s.exports, id)
			}
		}
		s.redirectWaiters(slots)
	}
	r.ctx.Out.OK()
}
