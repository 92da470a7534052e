package keyspace

import "strings"

const (
	spareCount = 256
	spareLimit = 16 << 10 // the most bytes that one spare may keep alive
)

// spares caches the name, Entry and buffer of lists that have emptied, by the
// key's hash. A queue whose consumers keep up is created and removed for every
// element, and so does both without allocating. Clones share no spares.
type spares [spareCount]item

// keepSpare is given a removed item whose value is empty and was not shared.
func (k *Keyspace) keepSpare(it item) {
	if v := it.entry.value; v.Type() != List || footprint(len(it.key), v) > spareLimit {
		return
	}
	if k.spares == nil {
		k.spares = new(spares)
	}
	it.entry.expireAt = 0
	k.spares[it.order%spareCount] = it
}

// take completes the probe it from a spare, if there is one in its place.
func (s *spares) take(it *item) bool {
	if s == nil {
		return false
	}
	spare := &s[it.order%spareCount]
	if spare.entry == nil {
		return false
	}
	if spare.key != it.key {
		spare.key = strings.Clone(it.key)
	}
	it.key, it.entry, *spare = spare.key, spare.entry, item{}
	return true
}
