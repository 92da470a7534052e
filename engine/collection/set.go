package collection

import (
	"bytes"

	"quolist/engine/keyspace"
)

// Set is a set of members. It is a Hash whose values are empty, so the two
// share their forms, order and scan guarantee.
type Set struct{ members Hash }

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Bytes estimates the memory held.
func (s *Set) Bytes() int64 { return s.members.Bytes() }

// Encoding returns Redis's name for the nearest of its own forms.
func (s *Set) Encoding() string { return s.members.Encoding() }

// Type implements keyspace.Value.
func (*Set) Type() keyspace.Type { return keyspace.Set }

// Clone returns an independent copy.
func (s *Set) Clone() keyspace.Value {
	other := new(Set)
	s.members.shareWith(&other.members)
	return other
}

// Has reports whether member is in the set.
func (s *Set) Has(member []byte) bool {
	_, ok := s.members.Get(member)
	return ok
}

// Add adds a member and reports whether it is new.
func (s *Set) Add(member []byte) bool { return s.members.Set(member, nil) }

// Delete removes a member and reports whether it was there.
func (s *Set) Delete(member []byte) bool { return s.members.Delete(member) }

// DeleteAt removes and returns the member at a position in [0, Len).
func (s *Set) DeleteAt(position int) []byte {
	if large := s.members.large; large != nil {
		return large.deleteAt(position).name()
	}
	member := bytes.Clone(s.At(position))
	s.Delete(member)
	return member
}

// Clear removes every member.
func (s *Set) Clear() { s.members = Hash{} }

// Each visits every member.
func (s *Set) Each(visit func(member []byte)) {
	for member := range s.members.All() {
		visit(member)
	}
}

// At returns the member that Each visits at a position in [0, Len).
func (s *Set) At(position int) []byte {
	member, _ := s.members.At(position)
	return member
}

// Scan is like Hash.Scan.
func (s *Set) Scan(cursor uint64, count int, visit func(member []byte)) (next uint64) {
	return s.members.Scan(cursor, count, func(member, _ []byte) { visit(member) })
}

// Dump implements keyspace.Value.
func (s *Set) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	return s.members.Dump(dst, cursor, limit)
}

// Load implements keyspace.Value.
func (s *Set) Load(payload []byte) error { return s.members.Load(payload) }
