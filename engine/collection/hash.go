package collection

import (
	"bytes"
	"iter"
	"slices"
	"sync/atomic"

	"quolist/engine/keyspace"
)

// A hash stays packed within these limits. They take in everything that Redis
// keeps in insertion order (512 fields, 64 bytes a string), and also a job
// with a few long values.
const (
	maxPackedFields = 512
	maxPackedBytes  = maxPackedFields * 2 * (1 + 64)
)

const hashBytes = 48

// The first byte of a hash's payload. The form is stored because it decides
// the order of iteration and cannot be told from the contents.
const (
	formPacked byte = iota
	formIndexed
)

// Hash maps fields to values. A small one is a single buffer in insertion
// order; one that has outgrown that is an index from then on.
type Hash struct {
	packed []byte // fields and values in turn, each behind its length
	large  *index // nil while packed
	count  int32  // fields in packed
	shared atomic.Bool
}

// Len returns the number of fields.
func (h *Hash) Len() int {
	if h.large != nil {
		return h.large.pairs.len()
	}
	return int(h.count)
}

// Bytes estimates the memory held.
func (h *Hash) Bytes() int64 {
	if h.large != nil {
		return hashBytes + h.large.bytes()
	}
	return hashBytes + allocated(h.packed)
}

// Encoding returns Redis's name for the nearest of its own forms.
func (h *Hash) Encoding() string {
	if h.large != nil {
		return "hashtable"
	}
	return "listpack"
}

// Type implements keyspace.Value.
func (*Hash) Type() keyspace.Type { return keyspace.Hash }

// Clone returns an independent copy.
func (h *Hash) Clone() keyspace.Value {
	other := new(Hash)
	h.shareWith(other)
	return other
}

func (h *Hash) shareWith(other *Hash) {
	if h.large != nil {
		other.large = new(index)
		h.large.shareWith(other.large)
		return
	}
	h.shared.Store(true)
	other.packed, other.count = h.packed, h.count
	other.shared.Store(true)
}

// Get returns a field's value.
func (h *Hash) Get(field []byte) (value []byte, ok bool) {
	if h.large != nil {
		p, ok := h.large.get(field)
		return p.value(), ok
	}
	value, from, to := h.find(field)
	return value, from < to
}

// Set stores a field's value and reports whether the field is new.
func (h *Hash) Set(field, value []byte) (added bool) {
	if h.large == nil {
		old, from, to := h.find(field)
		if added = from == to; !added && bytes.Equal(old, value) {
			return false
		}
		size := fieldSize(field) + fieldSize(value)
		if len(h.packed)-(to-from)+size <= maxPackedBytes && (!added || h.count < maxPackedFields) {
			h.resize(from, to, size)
			appendPair(h.packed[:from], field, value)
			if added {
				h.count++
			}
			return added
		}
		h.unpack()
	}
	_, _, replaced := h.large.set(field, value)
	return !replaced
}

// SetAll stores fields and values given in turn, and counts the new fields.
func (h *Hash) SetAll(pairs [][]byte) (added int) {
	size := 0
	for _, b := range pairs {
		size += fieldSize(b)
	}
	h.reserve(size)
	for ; len(pairs) > 1; pairs = pairs[2:] {
		if h.Set(pairs[0], pairs[1]) {
			added++
		}
	}
	return added
}

// reserve lets a new hash be filled with a single allocation.
func (h *Hash) reserve(size int) {
	if h.Len() == 0 && h.large == nil && size <= maxPackedBytes {
		h.packed = slices.Grow([]byte(nil), size)
	}
}

// Delete removes a field and reports whether it was there.
func (h *Hash) Delete(field []byte) bool {
	if h.large != nil {
		_, found := h.large.delete(field)
		return found
	}
	_, from, to := h.find(field)
	if from == to {
		return false
	}
	h.resize(from, to, 0)
	h.count--
	return true
}

// find returns a field's value and its pair's place in packed, which for a
// missing field is the empty range at the end.
func (h *Hash) find(field []byte) (value []byte, from, to int) {
	packed := h.packed
	for from < len(packed) {
		nameStart, nameEnd := fieldAt(packed, from)
		valueStart, to := fieldAt(packed, nameEnd)
		// Names that have the same length mostly differ at their end.
		if nameEnd-nameStart == len(field) && (len(field) == 0 || packed[nameEnd-1] == field[len(field)-1]) &&
			bytes.Equal(packed[nameStart:nameEnd], field) {
			return packed[valueStart:to:to], from, to
		}
		from = to
	}
	return nil, from, from
}

// resize replaces packed[from:to] with size bytes for the caller to fill.
func (h *Hash) resize(from, to, size int) {
	old := h.packed
	n := len(old) - (to - from) + size
	if h.shared.Load() || n > cap(old) || n < len(old) && n < cap(old)/2 {
		// No room is added beyond the allocator's rounding: most hashes are
		// written once and then kept by the million.
		h.packed = append(slices.Grow([]byte(nil), n), old[:from]...)
		h.shared.Store(false)
	}
	h.packed = h.packed[:n]
	copy(h.packed[from+size:], old[to:])
}

func (h *Hash) unpack() {
	large := new(index)
	for field, value := range h.All() {
		large.set(field, value)
	}
	h.packed, h.count, h.large = nil, 0, large
}

// All yields the fields and their values.
func (h *Hash) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		if h.large != nil {
			h.large.pairs.ascend(pair{}, func(p pair) bool { return yield(p.name(), p.value()) })
			return
		}
		packedPairs(h.packed)(yield)
	}
}

// At returns the field that All yields at a position in [0, Len).
func (h *Hash) At(position int) (field, value []byte) {
	if h.large != nil {
		p := h.large.pairs.at(position)
		return p.name(), p.value()
	}
	rest := h.packed
	for range position + 1 {
		field, value, rest, _ = cutPair(rest)
	}
	return field, value
}

// Scan visits about count fields from cursor on, or all of a small hash, and
// returns the next cursor. A scan starts and ends with cursor 0, and visits
// every field that is present throughout.
func (h *Hash) Scan(cursor uint64, count int, visit func(field, value []byte)) (next uint64) {
	if h.large != nil {
		return h.large.scan(cursor, count, func(p pair) { visit(p.name(), p.value()) })
	}
	for field, value := range h.All() {
		visit(field, value)
	}
	return 0
}

// Dump implements keyspace.Value. A packed hash is always
// a single payload.
func (h *Hash) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	if h.large == nil {
		return append(append(dst, formPacked), h.packed...), nil
	}
	return h.large.pairs.dump(append(dst, formIndexed), cursor, limit, func(dst []byte, p pair) []byte {
		return appendPair(dst, p.name(), p.value())
	})
}

// Load implements keyspace.Value.
func (h *Hash) Load(payload []byte) error {
	if len(payload) == 0 || payload[0] > formIndexed {
		return keyspace.ErrCorrupt
	}
	form, rest := payload[0], payload[1:]
	if form == formIndexed && h.large == nil {
		h.unpack()
	}
	h.reserve(len(rest))
	for len(rest) > 0 {
		field, value, after, ok := cutPair(rest)
		if !ok || !h.Set(field, value) {
			return keyspace.ErrCorrupt
		}
		rest = after
	}
	return nil
}
