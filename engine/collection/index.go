package collection

import (
	"bytes"

	"quolist/engine/keyspace"
)

// slotBytes estimates what one item costs a tree beyond its data: 32 bytes in
// a node that is about two thirds full, and the allocator's rounding.
const slotBytes = 56

// pair is a name and its value in one allocation, which is never changed.
type pair struct {
	hash  uint32
	split uint32 // length of the name
	data  []byte
}

// probe returns a pair that compares equal to the one stored under name.
func probe(name []byte) pair {
	return pair{hash: keyspace.Hash32(name), split: uint32(len(name)), data: name}
}

func (p pair) name() []byte  { return p.data[:p.split:p.split] }
func (p pair) value() []byte { return p.data[p.split:] }
func (p pair) bytes() int64  { return int64(slotBytes + len(p.data)) }

func (p pair) less(q pair) bool {
	if p.hash != q.hash {
		return p.hash < q.hash
	}
	return bytes.Compare(p.name(), q.name()) < 0
}

// index maps names to values in the order of the names' hashes. A hash is
// therefore a scan cursor: it fits an integer, means the same on every
// replica, and no change moves a name from one side of it to the other.
type index struct {
	pairs tree[pair]
	size  int64
}

func (x *index) shareWith(other *index) {
	x.pairs.shareWith(&other.pairs)
	other.size = x.size
}

func (x *index) bytes() int64 { return treeBytes + x.size }

func (x *index) get(name []byte) (pair, bool) { return x.pairs.get(probe(name)) }

func (x *index) set(name, value []byte) (stored, old pair, replaced bool) {
	stored = probe(name)
	stored.data = append(append(make([]byte, 0, len(name)+len(value)), name...), value...)
	x.size += stored.bytes()
	if old, replaced = x.pairs.edit().Set(stored); replaced {
		x.size -= old.bytes()
	}
	return stored, old, replaced
}

func (x *index) delete(name []byte) (old pair, found bool) {
	if old, found = x.pairs.edit().Delete(probe(name)); found {
		x.size -= old.bytes()
	}
	return old, found
}

func (x *index) deleteAt(position int) pair {
	old, _ := x.pairs.edit().DeleteAt(position)
	x.size -= old.bytes()
	return old
}

// scan visits count pairs from cursor on, and any more that have the last
// one's hash, since a cursor cannot point between those. count is positive.
func (x *index) scan(cursor uint64, count int, visit func(pair)) (next uint64) {
	last := uint32(cursor)
	if uint64(last) != cursor {
		return 0
	}
	x.pairs.ascend(pair{hash: last}, func(p pair) bool {
		if count <= 0 && p.hash != last {
			next = uint64(p.hash)
			return false
		}
		count--
		last = p.hash
		visit(p)
		return true
	})
	return next
}
