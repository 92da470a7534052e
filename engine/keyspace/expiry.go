package keyspace

// deadline returns the item's counterpart in the expiry tree.
func (a item) deadline() item { return item{order: uint64(a.entry.expireAt), key: a.key} }

// SetExpiry gives a key that is present a positive expiry time, or 0 for none.
func (k *Keyspace) SetExpiry(db int, key []byte, at int64) {
	it, _ := k.get(db, key)
	if it.entry == nil {
		it = k.unpack(db, key)
	}
	changed := *it.entry // keeps the mark: the value is as shared as it was
	changed.expireAt = at
	it.entry = &changed
	k.insert(db, it)
}

// Expired reports whether the key is present but past its time.
func (k *Keyspace) Expired(db int, key []byte, now int64) bool {
	if _, expiring := k.Len(db); expiring == 0 {
		return false
	}
	it, _ := k.get(db, key)
	return it.entry != nil && it.entry.expired(now)
}

// NextExpiry returns the earliest expiry time. As in Redis, a key lives through
// that millisecond and is expired from the next.
func (k *Keyspace) NextExpiry() (ms int64, ok bool) {
	for _, d := range k.databases[:Databases] {
		if d == nil {
			continue
		}
		if first, found := d.expiries.Min(); found && (!ok || int64(first.order) < ms) {
			ms, ok = int64(first.order), true
		}
	}
	return ms, ok
}

// Sweep frees up to limit expired keys, by database, then time, then name. It
// leaves those for which skip is true and reports the others to removed. Either
// function may be nil, and neither may change the key that it is given.
func (k *Keyspace) Sweep(now int64, limit int, skip func(db int, key []byte) bool, removed func(db int, key []byte)) {
	var due [][]byte
	for db, d := range k.databases {
		if d == nil {
			continue
		}
		due = due[:0]
		d.expiries.Scan(func(it item) bool {
			if len(due) >= limit || int64(it.order) >= now {
				return false
			}
			if skip == nil || !skip(db, it.name()) {
				due = append(due, it.name())
			}
			return true
		})
		for _, key := range due {
			k.Delete(db, key)
			if removed != nil {
				removed(db, key)
			}
		}
		limit -= len(due)
	}
}
