package keyspace

import (
	"bytes"

	"quolist/engine/slot"
)

// Scan visits the live keys among about count keys, from cursor on, and returns
// the cursor to go on from, or 0 after the last slot. It stops at the first slot
// that is not in owned, unless that is nil. visit must change nothing.
// It may keep the key, but not the Entry.
//
// A cursor is a slot above the 32 bits of a hash. Keys that share both are
// visited in one call, so a key that is there throughout is seen exactly once.
func (k *Keyspace) Scan(db int, cursor uint64, count int, now int64, owned *slot.Set, visit func(key []byte, e *Entry)) uint64 {
	next := firstUnowned(owned, cursor)
	if d := k.databases[db]; d != nil {
		var previous uint64
		var unpacked struct {
			entry Entry
			list  ListValue
		}
		d.ascend(cursor, func(it item, r record) bool {
			if it.order >= next || count <= 0 && it.order != previous {
				next = min(next, it.order)
				return false
			}
			if r != nil {
				unpacked.list.DeleteRange(0, unpacked.list.Len())
				r.load(&unpacked.list)
				unpacked.entry = Entry{value: &unpacked.list, bytes: r.bytes(), mark: borrowed}
				visit(bytes.Clone(it.name()), &unpacked.entry)
			} else if !it.entry.expired(now) {
				visit(it.name(), it.entry)
			}
			count, previous = count-1, it.order
			return true
		})
	}
	if next >= endPosition {
		return 0
	}
	return next
}

// ascend visits the keys from a position on, in order. A packed one comes with its
// record, and with an item that borrows from that and has no entry.
func (d *database) ascend(from uint64, visit func(it item, r record) bool) {
	loose := d.keys.Iter()
	defer loose.Release()
	loose.Seek(item{order: min(from, endPosition)})
	visitBefore := func(end item) bool {
		for ; loose.Item().less(end); loose.Next() {
			if it := loose.Item(); !it.entry.vacant() && !visit(it, nil) {
				return false
			}
		}
		return true
	}
	if d.packed.ascend(from, func(r record) bool { return visitBefore(r.item()) && visit(r.item(), r) }) {
		visitBefore(item{order: endPosition})
	}
}

// firstUnowned returns the first position from cursor on that is not owned.
func firstUnowned(owned *slot.Set, cursor uint64) uint64 {
	if owned == nil {
		return endPosition
	}
	for s := cursor >> 32; s < slot.Count; s++ {
		if s%64 == 0 && owned[s/64] == 1<<64-1 {
			s += 63
		} else if !owned.Has(slot.Slot(s)) {
			return max(cursor, s<<32)
		}
	}
	return endPosition
}
