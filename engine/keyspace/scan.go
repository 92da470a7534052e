package keyspace

import "quolist/engine/slot"

// Scan visits the live keys among about count keys, from cursor on, and returns
// the cursor to go on from, or 0 after the last slot. It stops at the first slot
// that is not in owned, unless that is nil. visit must change nothing.
//
// A cursor is a slot above the 32 bits of a hash. Keys that share both are
// visited in one call, so a key that is there throughout is seen exactly once.
func (k *Keyspace) Scan(db int, cursor uint64, count int, now int64, owned *slot.Set, visit func(key []byte, e *Entry)) uint64 {
	next := firstUnowned(owned, cursor)
	if d := k.databases[db]; d != nil {
		var previous uint64
		d.keys.Ascend(item{order: cursor}, func(it item) bool {
			if it.order >= next || count <= 0 && it.order != previous {
				next = min(next, it.order)
				return false
			}
			if !it.entry.expired(now) {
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
