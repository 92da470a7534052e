package collection

import (
	"encoding/binary"
	"iter"
	"math"

	"quolist/engine/keyspace"
)

const (
	idBytes        = 16
	entrySlotBytes = 88 // as slotBytes, for a larger item in nodes that appending leaves half full
)

// ID identifies a stream entry: a time in milliseconds and a sequence number.
type ID struct{ Time, Sequence uint64 }

// MaxID returns the greatest ID.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	return id.Time < other.Time || id.Time == other.Time && id.Sequence < other.Sequence
}

// Next returns the ID after id, if there is one.
func (id ID) Next() (next ID, ok bool) {
	if id.Sequence == math.MaxUint64 {
		return ID{id.Time + 1, 0}, id.Time != math.MaxUint64
	}
	return ID{id.Time, id.Sequence + 1}, true
}

// Previous returns the ID before id, if there is one.
func (id ID) Previous() (previous ID, ok bool) {
	if id.Sequence == 0 {
		return ID{id.Time - 1, math.MaxUint64}, id.Time != 0
	}
	return ID{id.Time, id.Sequence - 1}, true
}

func appendID(dst []byte, id ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.Time), id.Sequence)
}

func cutID(b []byte) (id ID, rest []byte, ok bool) {
	if len(b) < idBytes {
		return id, nil, false
	}
	return ID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, b[idBytes:], true
}

// Entry is one entry of a stream.
type Entry struct {
	ID     ID
	packed []byte // fields and values in turn, each behind its length; never changed
}

func (e Entry) less(other Entry) bool { return e.ID.Less(other.ID) }
func (e Entry) bytes() int64          { return int64(entrySlotBytes + len(e.packed)) }

// Len returns the number of fields, which may repeat.
func (e Entry) Len() int {
	n := 0
	for range e.All() {
		n++
	}
	return n
}

// All yields the fields and their values in the order given.
func (e Entry) All() iter.Seq2[[]byte, []byte] { return packedPairs(e.packed) }

// Stream is a sequence of entries with rising IDs. A rank is a position in
// it, from 0.
type Stream struct {
	entries tree[Entry]
	last    ID // outlives its entry, so that no ID is used twice
	size    int64
}

// Len returns the number of entries.
func (s *Stream) Len() int { return s.entries.len() }

// Bytes estimates the memory held.
func (s *Stream) Bytes() int64 { return treeBytes + s.size }

// Encoding returns Redis's name for the form.
func (*Stream) Encoding() string { return "stream" }

// Type implements keyspace.Value.
func (*Stream) Type() keyspace.Type { return keyspace.Stream }

// Clone returns an independent copy.
func (s *Stream) Clone() keyspace.Value {
	other := &Stream{last: s.last, size: s.size}
	s.entries.shareWith(&other.entries)
	return other
}

// LastID returns the greatest ID ever added, or the zero ID.
func (s *Stream) LastID() ID { return s.last }

// Add appends an entry. id must be greater than LastID, and pairs holds
// fields and values in turn.
func (s *Stream) Add(id ID, pairs [][]byte) {
	size := 0
	for _, b := range pairs {
		size += fieldSize(b)
	}
	packed := make([]byte, 0, size)
	for _, b := range pairs {
		packed = keyspace.AppendField(packed, b)
	}
	s.store(Entry{ID: id, packed: packed})
	s.last = id
}

func (s *Stream) store(e Entry) {
	s.entries.edit().Load(e)
	s.size += e.bytes()
}

// Delete removes an entry and reports whether it was there.
func (s *Stream) Delete(id ID) bool {
	e, found := s.entries.edit().Delete(Entry{ID: id})
	if found {
		s.size -= e.bytes()
	}
	return found
}

// DeleteOldest removes the first n entries, of at most Len.
func (s *Stream) DeleteOldest(n int) {
	for range n {
		e, _ := s.entries.edit().PopMin()
		s.size -= e.bytes()
	}
}

// Before returns the number of entries with IDs less than id.
func (s *Stream) Before(id ID) int {
	return s.entries.search(func(e Entry) bool { return !e.ID.Less(id) })
}

// Through returns the number of entries with IDs up to and including id.
func (s *Stream) Through(id ID) int {
	return s.entries.search(func(e Entry) bool { return id.Less(e.ID) })
}

// Range yields the entries with ranks in [from, to), last first if reverse.
func (s *Stream) Range(from, to int, reverse bool) iter.Seq[Entry] {
	return s.entries.walk(from, to, reverse)
}

// Dump implements keyspace.Value.
func (s *Stream) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	return s.entries.dump(appendID(dst, s.last), cursor, limit, func(dst []byte, e Entry) []byte {
		return keyspace.AppendField(appendID(dst, e.ID), e.packed)
	})
}

// Load implements keyspace.Value.
func (s *Stream) Load(payload []byte) error {
	last, rest, ok := cutID(payload)
	if !ok || last.Less(s.last) {
		return keyspace.ErrCorrupt
	}
	s.last = last
	var previous ID
	if n := s.Len(); n > 0 {
		previous = s.entries.at(n - 1).ID
	}
	for len(rest) > 0 {
		id, body, _ := cutID(rest)
		packed, after, ok := keyspace.CutField(body)
		if !ok || !previous.Less(id) || last.Less(id) || !wholePairs(packed) {
			return keyspace.ErrCorrupt
		}
		s.store(Entry{ID: id, packed: append([]byte(nil), packed...)})
		previous, rest = id, after
	}
	return nil
}

// wholePairs reports whether packed is one or more pairs and nothing else.
func wholePairs(packed []byte) bool {
	for {
		_, _, rest, ok := cutPair(packed)
		if !ok || len(rest) == 0 {
			return ok
		}
		packed = rest
	}
}
