package collection

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"quolist/engine/keyspace"
)

func init() {
	keyspace.Register(keyspace.String, func() keyspace.Value { return new(String) })
	keyspace.Register(keyspace.Hash, func() keyspace.Value { return new(Hash) })
	keyspace.Register(keyspace.Set, func() keyspace.Value { return new(Set) })
	keyspace.Register(keyspace.SortedSet, func() keyspace.Value { return new(SortedSet) })
	keyspace.Register(keyspace.Stream, func() keyspace.Value { return new(Stream) })
}

// fieldSize is the number of bytes that keyspace.AppendField adds.
func fieldSize(b []byte) int {
	return (bits.Len(uint(len(b))|1)+6)/7 + len(b)
}

func appendPair(dst, first, second []byte) []byte {
	return keyspace.AppendField(keyspace.AppendField(dst, first), second)
}

// cutPair undoes appendPair.
func cutPair(b []byte) (first, second, rest []byte, ok bool) {
	if first, rest, ok = keyspace.CutField(b); ok {
		second, rest, ok = keyspace.CutField(rest)
	}
	return first, second, rest, ok
}

// fieldAt returns the place of the string whose length is at packed[at]. Unlike
// keyspace.CutField it trusts its input, which makes it small enough to inline.
func fieldAt(packed []byte, at int) (start, end int) {
	size := 0
	for shift := 0; ; shift += 7 {
		b := packed[at]
		at++
		if size |= int(b&0x7f) << shift; b < 0x80 {
			return at, at + size
		}
	}
}

// packedPairs yields the strings in packed, two at a time.
func packedPairs(packed []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(first, second []byte) bool) {
		first, second, rest, ok := cutPair(packed)
		for ok && yield(first, second) {
			first, second, rest, ok = cutPair(rest)
		}
	}
}

// position reads a Dump cursor, which counts elements, for a value that has n.
func position(cursor []byte, n int) int {
	from, _ := binary.Uvarint(cursor)
	return int(min(from, uint64(n)))
}

func cursorAt(position int) []byte { return binary.AppendUvarint(nil, uint64(position)) }

// dump is Dump for the items of a tree.
func (t *tree[T]) dump(dst, cursor []byte, limit int, encode func([]byte, T) []byte) (payload, next []byte) {
	start, at := len(dst), position(cursor, t.len())
	for item := range t.walk(at, t.len(), false) {
		if len(dst)-start >= max(limit, 1) {
			return dst, cursorAt(at)
		}
		dst = encode(dst, item)
		at++
	}
	return dst, nil
}

// allocated estimates the memory behind b from its length. Its capacity depends on
// the replica's history, and MEMORY USAGE must give the same reply on all.
func allocated(b []byte) int64 { return int64(len(b) + len(b)/8) }
