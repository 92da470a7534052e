package engine

import (
	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

const (
	// exportPart is about the most that one request gets.
	exportPart = 1 << 20
	// Slots move in groups of about this many keys or bytes. Handing a group over
	// takes time for each key, and both shards have its bytes until then.
	groupKeys, groupBytes = 10_000, 64 << 20
	// An export whose reader falls this far behind is given up.
	journalLimit = 512 << 20
)

// export is a copy of keys on its way out of one replica. It is not replicated:
// if the replica goes, the copy starts again.
type export struct {
	slots   wire.SlotRange // empty for the whole shard, without later changes
	number  uint64         // of the next request
	started int64          // the shard's clock then, from which exported times count
	pending []segment      // oldest first
	journal int            // bytes of commands among pending
	changed []wire.Key     // by the op that is running
}

// segment is either encoded changes, or values still to be dumped.
type segment struct {
	changes []byte

	from   *keyspace.Keyspace
	names  []wire.Key // to dump next
	cursor []byte     // within names[0]
	db     int        // the scan for more names is here in keyed, or done if past the last
	scan   uint64
}

// Export answers a request, unless the export is not here or has been given up.
func (s *Shard) Export(req *wire.Export) (result wire.ExportResult, ok bool) {
	held := req.Held != wire.Epoch{}
	if held && req.Held != s.holds.epoch {
		return result, false
	}
	if req.Number == 0 {
		return s.startExport(req)
	}
	x := s.exports[req.ID]
	if x == nil || x.number != req.Number {
		return result, false
	}
	if req.Idle {
		return result, true
	}
	x.number++
	for len(x.pending) > 0 && len(result.Changes) < exportPart {
		seg := &x.pending[0]
		x.journal -= len(seg.changes)
		result.Changes, seg.changes = append(result.Changes, seg.changes...), nil
		var more bool
		if result.Changes, more = seg.dump(result.Changes, x); !more {
			*seg, x.pending = segment{}, x.pending[1:]
		}
	}
	result.Slots, result.More, result.Age = x.slots, len(x.pending) > 0, s.Clock()-x.started
	if x.slots.Empty() && !result.More {
		s.DropExport(req.ID)
	}
	if result.Settled = held && !result.More && !s.owed.within(x.slots); result.Settled {
		result.Guests, result.Tickets = s.guests(x.slots), s.waiting.tickets
	}
	return result, true
}

func (s *Shard) startExport(req *wire.Export) (wire.ExportResult, bool) {
	for at := req.Slots.From; at < req.Slots.To; at++ {
		if !s.owned.Has(at) {
			return wire.ExportResult{}, false
		}
	}
	x := &export{slots: s.group(req.Slots), number: 1, started: s.Clock()}
	all := segment{from: s.keys.Clone(), scan: position(x.slots.From)}
	// The policies go with any slots, since those may be the receiver's first, and
	// once into a backup.
	if s.keys.Policies() != nil && (!x.slots.Empty() || s.owned.Has(0)) {
		all.names = []wire.Key{{DB: keyspace.Rules}}
	}
	x.pending = []segment{all}
	if s.exports == nil {
		s.exports = map[wire.Epoch]*export{}
	}
	s.exports[req.ID] = x
	return wire.ExportResult{Slots: x.slots, More: true}, true
}

// DropExport frees what an export holds.
func (s *Shard) DropExport(id wire.Epoch) { delete(s.exports, id) }

// position is the scan cursor at which a slot starts.
func position(s slot.Slot) uint64 { return uint64(s) << 32 }

func setOf(slots wire.SlotRange) *slot.Set {
	var set slot.Set
	for at := slots.From; at < slots.To; at++ {
		set.Add(at)
	}
	return &set
}

// keyed lists the databases whose keys belong to slots.
var keyed = func() (dbs []int) {
	for db := range keyspace.Databases {
		dbs = append(dbs, db, keyspace.Schedules+db)
	}
	return dbs
}()

// group shortens a range to what moves at once: at least its first slot.
func (s *Shard) group(slots wire.SlotRange) wire.SlotRange {
	if slots.Empty() {
		return slots
	}
	for _, db := range keyed {
		keys, size := 0, int64(0)
		s.keys.Scan(db, position(slots.From), groupKeys+1, 0, setOf(slots), func(key []byte, e *keyspace.Entry) {
			if keys, size = keys+1, size+e.Bytes(); keys > groupKeys || size > groupBytes {
				slots.To = min(slots.To, max(slot.Of(key), slots.From+1))
			}
		})
	}
	return slots
}

var dumpSpec = command.Named("_dump")

// dump appends the segment's next piece, and reports whether it may have more.
func (seg *segment) dump(changes []byte, x *export) (grown []byte, more bool) {
	if len(seg.names) == 0 {
		if seg.from == nil || seg.db >= len(keyed) {
			return changes, false
		}
		seg.findNames(x.slots)
		return changes, true
	}
	key := seg.names[0]
	// At time 0 nothing has expired: the receiver decides that by its own log.
	c := exec.Context{Keys: seg.from, DB: int(key.DB), Clock: x.started}
	exec.Run(&c, dumpSpec, [][]byte{nil, key.Name, seg.cursor})
	reply, _, _ := resp.Parse(c.Out.Buf)
	if seg.cursor = reply.Elems[0].Str; len(seg.cursor) == 0 {
		seg.names = seg.names[1:]
	}
	return appendChange(changes, wire.Change{Key: key, Payload: reply.Elems[1].Str, Last: len(seg.cursor) == 0, ExpireAt: reply.Elems[2].Int}), true
}

func (seg *segment) findNames(slots wire.SlotRange) {
	const batch = 1024
	var within *slot.Set
	if !slots.Empty() {
		within = setOf(slots)
	}
	seg.scan = seg.from.Scan(keyed[seg.db], seg.scan, batch, 0, within, func(key []byte, _ *keyspace.Entry) {
		seg.names = append(seg.names, wire.Key{DB: uint8(keyed[seg.db]), Name: key})
	})
	if seg.scan == 0 || within != nil && seg.scan >= position(slots.To) {
		seg.db, seg.scan = seg.db+1, position(slots.From)
	}
}

func appendChange(changes []byte, change wire.Change) []byte {
	c := wire.Encoder(changes)
	change.Code(&c)
	return c.Buffer()
}
