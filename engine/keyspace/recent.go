package keyspace

const (
	recentCount = 256
	spareLimit  = 16 << 10 // the most bytes that one emptied list may keep alive

	// warmUp is how many notes a keyspace skips before it makes room for them,
	// so that a short-lived clone stays cheap.
	warmUp = 64
)

// note is the current item of a key that was lately written.
//
// The item may be vacant: that of a list which emptied, left in the tree with its
// buffer for as long as the note lasts. The key is then absent. A queue whose
// consumers keep up is created and removed for every element, and thus does both
// without allocating or touching the tree.
type note struct {
	item
	db int
}

func (e *Entry) vacant() bool { return e.bytes == 0 }

// recent spares busy keys the search of the tree. Every change to a tree
// replaces the note in that key's place, so a note is never stale. Clones share
// no notes, and so no vacant items.
type recent struct {
	notes   *[recentCount]note // by hash
	skipped int
}

// find returns the note about a key, or nil.
func (r *recent) find(db int, key []byte, hash uint32) *note {
	if r.notes == nil {
		return nil
	}
	if n := &r.notes[hash%recentCount]; n.entry != nil && n.db == db && n.key == string(key) {
		return n
	}
	return nil
}

// remember records n. A note without an entry says nothing.
func (k *Keyspace) remember(n note) {
	r := &k.recent
	if r.notes == nil {
		if r.skipped++; r.skipped <= warmUp {
			return
		}
		r.notes = new([recentCount]note)
	}
	place := &r.notes[n.order%recentCount]
	k.dropIfVacant(place)
	*place = n
}

// dropNote ends the note about a key, if there is one.
func (k *Keyspace) dropNote(db int, it item) {
	if n := k.recent.find(db, it.name(), uint32(it.order)); n != nil {
		k.dropIfVacant(n)
		*n = note{}
	}
}

func (k *Keyspace) dropIfVacant(n *note) {
	if n.entry != nil && n.entry.vacant() {
		d := k.databases[n.db]
		d.keys.Delete(n.item)
		d.vacant--
		*n = note{}
	}
}

// dropVacant takes every vacant item out of the trees.
func (k *Keyspace) dropVacant() {
	for _, d := range &k.databases {
		for i := 0; d != nil && d.vacant > 0; i++ {
			k.dropIfVacant(&k.recent.notes[i])
		}
	}
}

// vacate removes a key whose list has emptied, or reports that it is not one to keep.
func (k *Keyspace) vacate(db int, key []byte, l *ListValue) bool {
	n := k.recent.find(db, key, Hash32(key))
	if n == nil || l.Bytes()+int64(len(key)) > spareLimit {
		return false
	}
	d := k.databases[db]
	d.forget(n.item)
	d.vacant++
	*n.entry = Entry{value: l}
	return true
}

// revive undoes vacate. It returns nil if the key has no vacant item.
func (k *Keyspace) revive(db int, key []byte) *Entry {
	n := k.recent.find(db, key, Hash32(key))
	if n == nil || !n.entry.vacant() {
		return nil
	}
	d, e := k.databases[db], n.entry
	e.mark, e.bytes = k.mark, keyOverhead // until Settle
	d.bytes += e.bytes
	d.vacant--
	return e
}
