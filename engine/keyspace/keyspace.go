// Package keyspace holds one shard's keys, their values and their expiry times.
//
// Invariant: what can be read from a Keyspace, Bytes apart, depends only on its
// contents, never on how they came about. Keys are ordered by slot, then hash,
// then name, so a position in that order means the same on every replica.
//
// Everything is copy-on-write. An Entry and its Value may be changed in place
// only by the keyspace whose mark the Entry bears; Clone gives both sides new
// marks, so whatever they share is frozen for good. A Keyspace is not safe for
// concurrent use, but its clones are independent of it and of each other.
package keyspace

import (
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"

	"quolist/engine/command"
	"quolist/engine/policy"
	"quolist/engine/slot"
)

const (
	// Databases is the number of databases that clients can select.
	Databases = command.Databases

	// Scratch is the hidden database in which a value that arrives from another
	// shard is put together.
	Scratch = Databases

	// Rules is the hidden database whose one key, the empty one, holds the policies.
	Rules = Databases + 1

	// Schedules plus a database's number is the hidden one with its ScheduleValues.
	Schedules = Databases + 2

	// AllDatabases counts the visible and the hidden.
	AllDatabases = command.AllDatabases
)

// What a key and an expiry time cost beside the value: the Entry, and a place
// in a tree whose nodes are two thirds full, or half full when items arrive in
// order, as expiry times do.
const (
	keyOverhead    = 48 + 52
	expiryOverhead = 64
)

// marks issues the marks. They are only ever compared, and 0 is nobody's.
var marks atomic.Uint64

// Entry is a key's value and expiry time.
type Entry struct {
	value    Value
	expireAt int64
	bytes    int64 // what the key counts for in Keyspace.Bytes, expiry apart
	mark     uint64
	due      int64 // of its timer; 0 if it has none
}

// Value returns the key's value. It may be changed only if the Entry came from
// Edit or Create, and then Settle must follow.
func (e *Entry) Value() Value { return e.value }

// ExpireAt returns the key's last Unix millisecond, or 0 if it does not expire.
func (e *Entry) ExpireAt() int64 { return e.expireAt }

// Bytes estimates the memory of the key and its value.
func (e *Entry) Bytes() int64 { return e.bytes }

// Usage is Bytes for a reply. Replies are replicated state, so that of a list is
// worked out from its contents, whatever form they have on this replica.
func (e *Entry) Usage(key []byte) int64 {
	l, ok := e.value.(*ListValue)
	switch {
	case !ok:
		return e.bytes
	case mayPack(l, len(key), e.expireAt):
		return recordHeader + int64(len(key)) + l.Size()
	}
	return footprint(len(key), int64(unsafe.Sizeof(*l))+l.Size()+l.records.Bytes())
}

func (e *Entry) expired(now int64) bool { return e.expireAt != 0 && e.expireAt < now }

// item is a key in either of a database's trees.
type item struct {
	order uint64 // the key's position; in the expiry tree, its time
	key   string
	entry *Entry // nil in the expiry tree
}

func (a item) less(b item) bool {
	return a.order < b.order || a.order == b.order && a.key < b.key
}

// Hash32 is the hash that orders keys within a slot. Stored cursors and
// snapshots depend on it.
func Hash32(b []byte) uint32 { return uint32(xxhash.Sum64(b)) }

// probe returns an item to search for. It borrows key, so must not be stored.
func probe(key []byte, hash uint32) item {
	return item{order: uint64(slot.Of(key))<<32 | uint64(hash), key: borrow(key)}
}

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// newItem returns an item to store.
func newItem(key []byte, e *Entry) item {
	return item{order: probe(key, Hash32(key)).order, key: string(key), entry: e}
}

// name returns the key without copying it. The result must not be changed.
func (a item) name() []byte { return unsafe.Slice(unsafe.StringData(a.key), len(a.key)) }

// endPosition follows the position of every key.
const endPosition = slot.Count << 32

type database struct {
	// keys also holds one item at endPosition. Without it, a lone queue would
	// free and allocate the tree's root whenever it emptied and refilled.
	keys     *btree.BTreeG[item]
	vacant   int   // items in keys that stand for no key
	packed   pages // the lists that are not in keys
	expiries *btree.BTreeG[item]
	timers   *btree.BTreeG[timer] // nil until there is one
	pending  int                  // their elements
	bytes    int64
}

// Keyspace is the set of databases.
type Keyspace struct {
	databases [AllDatabases]*database // nil until written to
	policies  *policy.Set             // as in Rules
	mark      uint64
	recent    recent
	backlog   backlog
}

// New returns an empty keyspace.
func New() *Keyspace { return &Keyspace{mark: marks.Add(1)} }

// Clone returns an independent copy in constant time. It counts as a change to
// k, and Entries obtained earlier must not be used to change values.
func (k *Keyspace) Clone() *Keyspace {
	k.dropVacant()
	clone := New()
	k.mark, clone.policies = marks.Add(1), k.policies
	for i, d := range k.databases {
		if d == nil {
			continue
		}
		clone.databases[i] = &database{keys: d.keys.Copy(), packed: d.packed.clone(), expiries: d.expiries.Copy(), pending: d.pending, bytes: d.bytes}
		if d.timers != nil {
			clone.databases[i].timers = d.timers.Copy()
		}
	}
	return clone
}

// Bytes estimates the memory in use. A value that was copied counts twice, as
// it will once either copy has changed or been restored from a snapshot.
func (k *Keyspace) Bytes() int64 {
	var total int64
	for _, d := range k.databases {
		if d != nil {
			total += d.bytes + int64(d.expiries.Len())*expiryOverhead
		}
	}
	return total
}

// Len counts a database's keys, and those that have an expiry time. Expired
// keys count until they are swept.
func (k *Keyspace) Len(db int) (keys, expiring int) {
	if d := k.databases[db]; d != nil {
		return d.keys.Len() - 1 - d.vacant + d.packed.count, d.expiries.Len()
	}
	return 0, 0
}

// Flush empties a database other than Rules.
func (k *Keyspace) Flush(db int) {
	k.dropVacant()
	k.databases[db], k.recent = nil, recent{}
}

// Find returns the key's Entry for reading, or nil if it is absent or expired.
func (k *Keyspace) Find(db int, key []byte, now int64) *Entry {
	it, noted := k.get(db, key)
	if it.entry != nil && !it.entry.expired(now) {
		return it.entry
	}
	if it.entry == nil && !noted {
		if r := k.findPacked(db, key); r != nil {
			return r.entry()
		}
	}
	return nil
}

// Edit is Find for a caller that may change the value.
func (k *Keyspace) Edit(db int, key []byte, now int64) *Entry {
	it, noted := k.get(db, key)
	switch {
	case it.entry == nil && !noted:
		return k.unpack(db, key).entry
	case it.entry == nil || it.entry.expired(now):
		return nil
	case it.entry.mark != k.mark:
		it.entry = &Entry{value: it.entry.value.Clone(), expireAt: it.entry.expireAt, bytes: it.entry.bytes, mark: k.mark, due: it.entry.due}
		k.databases[db].keys.Set(it)
	case noted:
		return it.entry
	}
	k.remember(note{it, db})
	return it.entry
}

// Create gives the key an empty value of type t and no expiry time.
func (k *Keyspace) Create(db int, key []byte, t Type) *Entry {
	if t == List {
		if e := k.revive(db, key); e != nil {
			return e
		}
	}
	e := &Entry{value: NewValue(t), mark: k.mark}
	k.insert(db, newItem(key, e))
	return e
}

// Settle accounts for a change to the value in e, the key's current Entry. It
// removes the key if that has left a list, hash or set empty.
func (k *Keyspace) Settle(db int, key []byte, e *Entry) {
	var size int64
	switch l, isList := e.value.(*ListValue); {
	case isList && l.Len() > 0:
		if size = l.Bytes(); mayPack(l, len(key), e.expireAt) {
			k.backlog.add(db, key, l)
		}
	case isList && k.vacate(db, key, l):
		return
	case spent(e.value):
		k.Delete(db, key)
		return
	default:
		size = e.value.Bytes()
	}
	size = footprint(len(key), size)
	k.databases[db].bytes += size - e.bytes
	if e.bytes = size; e.due != 0 || timed(e.value) {
		it, _ := k.get(db, key)
		k.databases[db].stopTimer(it)
		k.startTimer(db, it)
	}
}

// Put gives the key a value, which the keyspace then owns, and an expiry time.
func (k *Keyspace) Put(db int, key []byte, v Value, expireAt int64) {
	k.insert(db, newItem(key, &Entry{value: v, expireAt: expireAt, mark: k.mark}))
}

// Share gives the key the value of another key's Entry. The value is copied
// when either key is next changed.
func (k *Keyspace) Share(db int, key []byte, from *Entry, expireAt int64) {
	it := newItem(key, &Entry{value: from.value, expireAt: expireAt})
	if k.pack(db, it) {
		return
	}
	switch from.mark {
	case k.mark:
		from.mark = 0
	case borrowed:
		it.entry.value = from.value.Clone()
	}
	k.insert(db, it)
}

// Delete removes the key, expired or not, and reports whether it was there.
func (k *Keyspace) Delete(db int, key []byte) bool {
	found := k.discard(db, probe(key, Hash32(key)))
	if found && db == Rules {
		k.rulesChanged()
	}
	return found
}

// get returns the key's item, which has no entry if the key is absent or packed,
// and whether a note gave the answer. A packed key has no note.
func (k *Keyspace) get(db int, key []byte) (it item, noted bool) {
	hash := Hash32(key)
	if n := k.recent.find(db, key, hash); n != nil {
		if n.entry.vacant() {
			return item{}, true
		}
		return n.item, true
	}
	if d := k.databases[db]; d != nil {
		it, _ = d.keys.Get(probe(key, hash))
	}
	return it, false
}

// database returns a database for writing.
func (k *Keyspace) database(db int) *database {
	d := k.databases[db]
	if d == nil {
		options := btree.Options{NoLocks: true}
		d = &database{keys: btree.NewBTreeGOptions(item.less, options), expiries: btree.NewBTreeGOptions(item.less, options)}
		d.keys.Set(item{order: endPosition})
		k.databases[db] = d
	}
	return d
}

// insert adds it, whose entry nothing else holds, replacing the same key.
func (k *Keyspace) insert(db int, it item) {
	d := k.database(db)
	k.remember(note{it, db}) // first, so that what is replaced is not vacant
	if old, replaced := d.keys.Set(it); replaced {
		d.forget(old)
	} else {
		d.bytes -= d.packed.remove(it, k.mark)
	}
	it.entry.bytes = footprint(len(it.key), it.entry.value.Bytes())
	d.bytes += it.entry.bytes
	if it.entry.expireAt != 0 {
		d.expiries.Set(it.deadline())
	}
	if k.startTimer(db, it); db == Rules {
		k.rulesChanged()
	}
}

// discard removes the key that it names, and reports whether it was there.
func (k *Keyspace) discard(db int, it item) bool {
	d := k.databases[db]
	if d == nil {
		return false
	}
	k.dropNote(db, it)
	if old, found := d.keys.Delete(it); found {
		d.forget(old)
		return true
	}
	size := d.packed.remove(it, k.mark)
	d.bytes -= size
	return size > 0
}

// forget drops what the database records about an item that has left keys.
func (d *database) forget(old item) {
	d.stopTimer(old)
	d.bytes -= old.entry.bytes
	if old.entry.expireAt != 0 {
		d.expiries.Delete(old.deadline())
	}
}

func footprint(keyLength int, valueBytes int64) int64 {
	return keyOverhead + int64(keyLength+7)&^7 + valueBytes
}
