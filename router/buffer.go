package router

import (
	"sync"

	"quolist/engine/bulk"
)

// chunks are lent to a connection only while it has bytes to parse or send.
var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

func borrowChunk() []byte {
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	return chunk[:0]
}

// giveBack pools b if it has a chunk's capacity. The caller must drop b.
func giveBack(b []byte) {
	if cap(b) == chunkSize {
		chunks.Put((*[chunkSize]byte)(b[:chunkSize]))
	}
}

// input holds the bytes that were received and not yet admitted. Its memory
// stays within a small multiple of those bytes, and each is copied O(1) times.
type input struct {
	buf      []byte
	start    int   // buf[start:] is unread
	consumed int64 // the stream's offset at start
}

func (in *input) unread() []byte { return in.buf[in.start:] }

// received is the number of bytes that have ever arrived.
func (in *input) received() int64 { return in.consumed + int64(len(in.unread())) }

func (in *input) consume(n int) {
	in.start += n
	in.consumed += int64(n)
}

// room returns space to read into, which commit then adds to the unread bytes.
// It invalidates slices of unread.
func (in *input) room() []byte {
	unread := in.unread()
	if cap(in.buf)-len(in.buf) < chunkSize/4 {
		if len(unread) <= chunkSize/2 {
			in.replace(append(borrowChunk(), unread...))
		} else {
			size := min(2*len(unread), maxReadAhead) + chunkSize
			in.replace(copyWithCapacity(unread, size))
		}
	}
	return in.buf[len(in.buf):cap(in.buf)]
}

func (in *input) commit(n int) { in.buf = in.buf[:len(in.buf)+n] }

// shrink gives up a buffer that is nearly empty. It invalidates slices of unread.
func (in *input) shrink() {
	switch unread := in.unread(); {
	case len(unread) == 0:
		in.replace(nil)
	case len(unread) <= keptBytes && cap(in.buf) >= chunkSize,
		len(unread) < cap(in.buf)/8 && cap(in.buf) > chunkSize:
		in.replace(copyWithCapacity(unread, len(unread)))
	}
}

func (in *input) replace(buf []byte) {
	giveBack(in.buf)
	in.buf, in.start = buf, 0
}

func copyWithCapacity(b []byte, capacity int) []byte {
	return bulk.Append(make([]byte, 0, capacity), b)
}
