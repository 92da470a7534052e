// Package bulk copies byte strings that may be very large.
//
// Go cannot interrupt a goroutine in the middle of one copy, and a garbage
// collection that waits for it stops the whole process. Copying 64 MiB into fresh
// memory can take long enough for peers to think that the node has died.
package bulk

const piece = 1 << 20

// Append is append(dst, src...) in short, interruptible steps.
func Append(dst, src []byte) []byte {
	if len(dst)+len(src) <= piece {
		return append(dst, src...)
	}
	return appendLarge(dst, src)
}

//go:noinline
func appendLarge(dst, src []byte) []byte { return appendPieces(Grow(dst, len(src)), src) }

// Grow is slices.Grow in short, interruptible steps.
func Grow(dst []byte, n int) []byte {
	need := len(dst) + n
	if need <= cap(dst) {
		return dst
	}
	// The room to spare is for the few bytes that usually follow, whose plain
	// append would otherwise copy everything again.
	return appendPieces(make([]byte, 0, max(need+min(need, piece)/8, len(dst)+len(dst)/2)), dst)
}

func appendPieces(dst, src []byte) []byte {
	for len(src) > 0 {
		n := min(len(src), piece)
		dst, src = appendPiece(dst, src[:n]), src[n:]
	}
	return dst
}

// appendPiece is a call of its own because its start is where a collection can step in.
//
//go:noinline
func appendPiece(dst, src []byte) []byte { return append(dst, src...) }
