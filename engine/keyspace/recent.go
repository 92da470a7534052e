package keyspace

const (
	recentCount = 256
	spareLimit  = 16 << 10 // the most bytes that one emptied list may keep alive

	// warmUp is how many notes a keyspace skips before it makes room for them,
	// so that a short-lived clone stays cheap.
	warmUp = 64
)

// note is what is known about a key that was lately written: its current item
// or, if vacant, that it is absent. A vacant note keeps the Entry and buffer of
// the list that emptied. A queue whose consumers keep up is created and removed
// for every element, and thus does both without allocating.
type note struct {
	item
	db     int
	vacant bool
}

// recent spares busy keys the search of the tree. Every change to a tree
// replaces the note in that key's place, so a note is never stale. Clones share
// no notes.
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

// put records n. A note without an entry says nothing.
func (r *recent) put(n note) {
	if r.notes == nil {
		if r.skipped++; r.skipped <= warmUp {
			return
		}
		r.notes = new([recentCount]note)
	}
	r.notes[n.order%recentCount] = n
}

// keepSpare is given a removed item whose value is empty and was not shared.
func (r *recent) keepSpare(db int, it item) {
	if v := it.entry.value; v.Type() == List && footprint(len(it.key), v) <= spareLimit {
		it.entry.expireAt = 0
		r.put(note{item: it, db: db, vacant: true})
	}
}
