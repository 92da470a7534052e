package collection

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
)

// ErrMalformed reports a payload that Dump cannot have written.
var ErrMalformed = errors.New("malformed value payload")

// appendBlob appends b behind its length.
func appendBlob(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// blobSize is the number of bytes that appendBlob adds.
func blobSize(b []byte) int {
	return (bits.Len(uint(len(b))|1)+6)/7 + len(b)
}

// cutBlob undoes appendBlob.
func cutBlob(b []byte) (blob, rest []byte, ok bool) {
	n, width := binary.Uvarint(b)
	if width <= 0 || n > uint64(len(b)-width) {
		return nil, nil, false
	}
	end := width + int(n)
	return b[width:end:end], b[end:], true
}

// cutPair cuts two blobs.
func cutPair(b []byte) (first, second, rest []byte, ok bool) {
	if first, rest, ok = cutBlob(b); ok {
		second, rest, ok = cutBlob(rest)
	}
	return first, second, rest, ok
}

// packedPairs yields the blobs of packed, two at a time.
func packedPairs(packed []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(first, second []byte) bool) {
		first, second, rest, ok := cutPair(packed)
		for ok && yield(first, second) {
			first, second, rest, ok = cutPair(rest)
		}
	}
}

// dumpItems is the loop behind Dump. items starts at position from.
func dumpItems[T any](dst []byte, items iter.Seq[T], from, limit int, encode func([]byte, T) []byte) (payload []byte, next int) {
	start := len(dst)
	next = from
	for item := range items {
		if next > from && len(dst)-start >= limit {
			return dst, next
		}
		dst = encode(dst, item)
		next++
	}
	return dst, 0
}
