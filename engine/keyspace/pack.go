package keyspace

import (
	"math"

	"quolist/engine/quicklist"
)

// A small list that has no expiry time and no records, and has not been created or
// unpacked lately, is packed: it leaves the tree of keys and becomes a record in
// the database's pages. It is read from a temporary copy, and unpacked to be changed.
const (
	packedElements = 32
	packedBytes    = 512 // of the key and the elements

	// looseLists is how many small lists wait their turn to be packed. Queues that
	// are fewer than this never pay for it.
	looseLists = 2048

	// borrowed marks an Entry whose value Scan reuses for the next packed list.
	borrowed = math.MaxUint64
)

// backlog is the lists that wait to be packed. Clones start with an empty one.
type backlog struct {
	names quicklist.List // the database's number, then the key
	done  uint64         // how many have left
	buf   []byte
}

func mayPack(l *ListValue, keyLength int, expireAt int64) bool {
	return l.Len() <= packedElements && l.records == nil && expireAt == 0 && int64(keyLength)+l.Size() <= packedBytes
}

// packable returns the value of an item that can be packed, or nil.
func packable(it item) *ListValue {
	l, ok := it.entry.value.(*ListValue)
	if ok && mayPack(l, len(it.key), it.entry.expireAt) {
		return l
	}
	return nil
}

// add puts a list in line, unless it is there already.
func (b *backlog) add(db int, key []byte, l *ListValue) {
	if l.turn <= b.done {
		b.buf = append(append(b.buf[:0], byte(db)), key...)
		b.names.PushBack(b.buf)
		l.turn = b.done + uint64(b.names.Len())
	}
}

// Tidy packs the lists whose turn has come. Call it between commands: Entries
// obtained earlier must not be used to change values.
func (k *Keyspace) Tidy() {
	if k.backlog.names.Len() > looseLists {
		k.packOverdue()
	}
}

func (k *Keyspace) packOverdue() {
	for b := &k.backlog; b.names.Len() > looseLists; b.done++ {
		name := b.names.PopFront()
		db := int(name[0])
		if it, _ := k.get(db, name[1:]); it.entry != nil {
			k.pack(db, it)
		}
	}
}

// pack stores a copy of an item in place of the same key, or reports that it cannot
// be packed.
func (k *Keyspace) pack(db int, it item) bool {
	l := packable(it)
	if l == nil {
		return false
	}
	k.discard(db, it)
	k.backlog.buf, _ = l.Dump(appendRecord(k.backlog.buf[:0], it), nil, pieceSize)
	r, d := record(k.backlog.buf).finish(), k.database(db)
	d.packed.add(r, k.mark)
	d.bytes += r.bytes()
	return true
}

// findPacked returns the record of a key that is not in the tree, or nil.
func (k *Keyspace) findPacked(db int, key []byte) record {
	if d := k.databases[db]; d != nil && d.packed.count > 0 {
		return d.packed.find(probe(key, Hash32(key)))
	}
	return nil
}

// unpack moves a packed list into the tree. The item has no entry if there is none.
func (k *Keyspace) unpack(db int, key []byte) item {
	r := k.findPacked(db, key)
	if r == nil {
		return item{}
	}
	it := item{order: r.order(), key: string(key), entry: r.entry()}
	it.entry.mark = k.mark
	k.insert(db, it)
	l, _ := it.entry.value.(*ListValue)
	k.backlog.add(db, key, l)
	return it
}

// entry returns a copy of the record's list.
func (r record) entry() *Entry {
	l := new(ListValue)
	r.load(l)
	return &Entry{value: l, bytes: r.bytes()}
}

// load adds the record's elements to l.
func (r record) load(l *ListValue) {
	_, piece := r.fields()
	_ = l.Load(piece) // Dump wrote it
}
