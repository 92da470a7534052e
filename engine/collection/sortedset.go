package collection

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"

	"quolist/engine/keyspace"
)

// smallSortedSet is the size up to which Redis scans a sorted set in one
// call and in score order.
const smallSortedSet = 128

const scoreBytes = 8

// Scored is a member of a sorted set.
type Scored struct {
	Score  float64 // never NaN
	Member []byte
}

func (s Scored) less(t Scored) bool {
	if s.Score != t.Score {
		return s.Score < t.Score
	}
	return bytes.Compare(s.Member, t.Member) < 0
}

func decodeScore(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }

func appendScore(dst []byte, score float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(score))
}

func (p pair) scored() Scored { return Scored{Score: decodeScore(p.value()), Member: p.name()} }

// SortedSet holds members in the order of their scores, then of their bytes.
// A rank is a position in that order, from 0.
type SortedSet struct {
	scores index        // member to score
	order  tree[Scored] // its members point into scores' pairs
}

// Len returns the number of members.
func (z *SortedSet) Len() int { return z.order.len() }

// Bytes estimates the memory held.
func (z *SortedSet) Bytes() int64 { return z.scores.bytes() + treeBytes + int64(z.Len())*slotBytes }

// Encoding returns the name of the form that Redis uses at this size.
func (z *SortedSet) Encoding() string {
	if z.Len() <= smallSortedSet {
		return "listpack"
	}
	return "skiplist"
}

// Type implements keyspace.Value.
func (*SortedSet) Type() keyspace.Type { return keyspace.SortedSet }

// Clone returns an independent copy.
func (z *SortedSet) Clone() keyspace.Value {
	other := new(SortedSet)
	z.scores.shareWith(&other.scores)
	z.order.shareWith(&other.order)
	return other
}

// Score returns a member's score.
func (z *SortedSet) Score(member []byte) (score float64, ok bool) {
	p, ok := z.scores.get(member)
	if !ok {
		return 0, false
	}
	return decodeScore(p.value()), true
}

// Set stores a member's score, which must not be NaN, and reports whether the
// member is new. Negative zero is stored as zero.
func (z *SortedSet) Set(member []byte, score float64) (added bool) {
	if score == 0 {
		score = 0
	}
	var buf [scoreBytes]byte
	stored, old, replaced := z.scores.set(member, appendScore(buf[:0], score))
	if replaced {
		z.order.edit().Delete(old.scored())
	}
	z.order.edit().Set(stored.scored())
	return !replaced
}

// Delete removes a member and reports whether it was there.
func (z *SortedSet) Delete(member []byte) bool {
	old, found := z.scores.delete(member)
	if found {
		z.order.edit().Delete(old.scored())
	}
	return found
}

// DeleteAt removes and returns the member of a rank in [0, Len). The result
// stays valid through later changes.
func (z *SortedSet) DeleteAt(rank int) Scored {
	s, _ := z.order.edit().DeleteAt(rank)
	z.scores.delete(s.Member)
	return s
}

// DeleteRange removes the members with ranks in [from, to).
func (z *SortedSet) DeleteRange(from, to int) {
	if to-from <= z.Len()/4*3 {
		for range to - from {
			z.DeleteAt(from)
		}
		return
	}
	// Rebuilding from the few that stay is quicker than removing the many.
	var old SortedSet
	z.order.shareWith(&old.order)
	*z = SortedSet{}
	for _, kept := range [][2]int{{0, from}, {to, old.Len()}} {
		for s := range old.Range(kept[0], kept[1], false) {
			z.Set(s.Member, s.Score)
		}
	}
}

// At returns the member of a rank in [0, Len).
func (z *SortedSet) At(rank int) Scored { return z.order.at(rank) }

// Rank returns a member's rank and score.
func (z *SortedSet) Rank(member []byte) (rank int, score float64, ok bool) {
	if score, ok = z.Score(member); !ok {
		return 0, 0, false
	}
	target := Scored{Score: score, Member: member}
	return z.Search(func(s Scored) bool { return !s.less(target) }), score, true
}

// Search returns the rank of the first member that satisfies reached, or Len.
// reached must be false up to some rank and true from there on.
func (z *SortedSet) Search(reached func(Scored) bool) int { return z.order.search(reached) }

// Range yields the members with ranks in [from, to), last first if reverse.
func (z *SortedSet) Range(from, to int, reverse bool) iter.Seq[Scored] {
	return z.order.walk(from, to, reverse)
}

// Scan is like Hash.Scan.
func (z *SortedSet) Scan(cursor uint64, count int, visit func(Scored)) (next uint64) {
	if z.Len() > smallSortedSet {
		return z.scores.scan(cursor, count, func(p pair) { visit(p.scored()) })
	}
	for s := range z.Range(0, z.Len(), false) {
		visit(s)
	}
	return 0
}

// Dump implements keyspace.Value.
func (z *SortedSet) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	return z.order.dump(dst, cursor, limit, func(dst []byte, s Scored) []byte {
		return appendScore(keyspace.AppendField(dst, s.Member), s.Score)
	})
}

// Load implements keyspace.Value.
func (z *SortedSet) Load(payload []byte) error {
	for len(payload) > 0 {
		member, rest, ok := keyspace.CutField(payload)
		if !ok || len(rest) < scoreBytes {
			return keyspace.ErrCorrupt
		}
		if score := decodeScore(rest); math.IsNaN(score) || !z.Set(member, score) {
			return keyspace.ErrCorrupt
		}
		payload = rest[scoreBytes:]
	}
	return nil
}
