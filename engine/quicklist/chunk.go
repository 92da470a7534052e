package quicklist

import (
	"bytes"
	"math/bits"
	"slices"

	"quolist/engine/bulk"
)

const (
	// chunkSize is where a chunk of small elements counts as full. Go's allocator gives a
	// buffer of this size a span of its own, so one that lives long pins no dead ones.
	// Half the size would mean twice the spans to set up, mark and sweep.
	chunkSize = 16 << 10
	// maxPacked is the longest element that shares a chunk with others. Its length
	// must fit the 14 bits of putEntry.
	maxPacked = chunkSize - 4
	// A chunk outgrows chunkSize until it has minEntries entries, and then
	// fills its buffer with at most maxEntries. Otherwise the room left over
	// after the last entry that fits could be half of the buffer.
	minEntries = 8
	maxEntries = 64
)

// side names one end of a chunk, tree or list.
type side uint8

const (
	front side = iota
	back
)

func (s side) other() side { return 1 - s }

// A chunk is a run of elements in one pointer-free buffer.
//
// An entry is the element's length as a varint, the element, and that varint
// reversed, so that entries can be walked in both directions.
type chunk struct {
	buf    []byte // the entries are buf[lo:]; the rest of the capacity is room
	lo     uint32
	count  uint16
	plain  bool // buf is one long element, unframed and never written again
	frozen bool // buf may be visible elsewhere: it can be resliced, not written
}

// entrySize is the framed size of an element of at most maxPacked bytes.
func entrySize(v []byte) int {
	if len(v) < 0x80 {
		return len(v) + 2
	}
	return len(v) + 4
}

// putEntry frames v into dst, which is exactly entrySize(v) long.
func putEntry(dst, v []byte) {
	n := len(v)
	if n < 0x80 {
		dst[0], dst[n+1] = byte(n), byte(n)
		copy(dst[1:], v)
		return
	}
	low, high := byte(n)|0x80, byte(n>>7)
	dst[0], dst[1], dst[n+2], dst[n+3] = low, high, high, low
	copy(dst[2:], v)
}

// allocate returns an empty buffer whose capacity is all that the allocator
// sets aside for n bytes, so that capacities add up to real memory.
func allocate(n int) []byte { return slices.Grow([]byte(nil), n) }

// single returns a right-sized chunk that holds a copy of v.
func single(v []byte) chunk {
	if len(v) > maxPacked {
		return chunk{buf: bulk.Append(nil, v), count: 1, plain: true}
	}
	size := entrySize(v)
	c := chunk{buf: allocate(size)[:size], count: 1}
	putEntry(c.buf, v)
	return c
}

// merge copies packed chunks into one that is right-sized.
func merge(chunks ...chunk) chunk {
	size := 0
	for i := range chunks {
		size += chunks[i].size()
	}
	merged := chunk{buf: allocate(size)}
	for _, c := range chunks {
		merged.buf = append(merged.buf, c.buf[c.lo:]...)
		merged.count += c.count
	}
	return merged
}

func (c *chunk) len() int  { return int(c.count) }
func (c *chunk) size() int { return len(c.buf) - int(c.lo) }

// sparse reports whether copying c would free a worthwhile part of its buffer.
func (c *chunk) sparse() bool {
	return !c.plain && cap(c.buf)-c.size() > cap(c.buf)/6+16
}

// tighten makes c fit for the tree, where room is of no use.
func (c *chunk) tighten() {
	if c.sparse() {
		*c = merge(*c)
	}
}

// next returns the element whose entry starts at off, and where it ends.
func (c *chunk) next(off int) (v []byte, end int) {
	if c.plain {
		return slices.Clip(c.buf), len(c.buf)
	}
	n, width := int(c.buf[off]), 1
	if n >= 0x80 {
		n, width = n&0x7f|int(c.buf[off+1])<<7, 2
	}
	off += width
	return c.buf[off : off+n : off+n], off + n + width
}

// previous returns the element whose entry ends at off, and where it starts.
func (c *chunk) previous(off int) (v []byte, start int) {
	if c.plain {
		return slices.Clip(c.buf), 0
	}
	n, width := int(c.buf[off-1]), 1
	if n >= 0x80 {
		n, width = n&0x7f|int(c.buf[off-2])<<7, 2
	}
	off -= width
	return c.buf[off-n : off : off], off - n - width
}

// offset returns where entry i starts, walking from the nearer end.
func (c *chunk) offset(i int) int {
	if i <= c.len()/2 {
		off := int(c.lo)
		for range i {
			_, off = c.next(off)
		}
		return off
	}
	off := len(c.buf)
	for range c.len() - i {
		_, off = c.previous(off)
	}
	return off
}

// room is the free space at one end of the buffer.
func (c *chunk) room(s side) int {
	if s == front {
		return int(c.lo)
	}
	return cap(c.buf) - len(c.buf)
}

// push adds v at one end, or reports that c is full.
func (c *chunk) push(s side, v []byte) bool {
	if c.plain || len(v) > maxPacked {
		if c.count > 0 {
			return false
		}
		*c = single(v)
		return true
	}
	size := entrySize(v)
	if c.size()+size > chunkSize && c.count >= maxEntries {
		return false
	}
	if (c.frozen || c.count == 0 || c.room(s) < size) && !c.makeRoom(s, size) {
		return false
	}
	if s == front {
		c.lo -= uint32(size)
		putEntry(c.buf[c.lo:int(c.lo)+size], v)
	} else {
		end := len(c.buf)
		c.buf = c.buf[:end+size]
		putEntry(c.buf[end:], v)
	}
	c.count++
	return true
}

// makeRoom frees size writable bytes at one end, or reports that c is full.
// Entries move only when they are few or that gains room in proportion to their
// size, which keeps pushes O(1) amortised.
func (c *chunk) makeRoom(s side, size int) bool {
	need := c.size() + size
	buf := c.buf
	switch {
	case !c.frozen && need <= cap(buf) && (c.count < minEntries || c.sparse()):
	case c.count == 0:
		buf = allocate(size)
	case need > chunkSize && c.count < minEntries:
		buf = allocate(1 << bits.Len(uint(need-1)))
	case need <= chunkSize && (c.frozen || cap(buf) < chunkSize):
		buf = allocate(min(need+need/2, chunkSize))
	case c.frozen && c.room(s) >= size:
		buf = allocate(cap(buf))
	default:
		return false
	}
	// The other end keeps some room if it had any, or pushes that alternate
	// between the ends would move the entries every time.
	lo := 0
	if c.count > 0 {
		lo = min(c.room(s.other()), (cap(buf)-need)/2)
	}
	if s == front {
		lo = cap(buf) - c.size() - lo
	}
	c.moveTo(buf, lo)
	return true
}

// moveTo puts the entries at buf[lo:]. The buffer is c's own or a new one.
func (c *chunk) moveTo(buf []byte, lo int) {
	buf = buf[:lo+c.size()]
	copy(buf[lo:], c.buf[c.lo:])
	c.buf, c.lo, c.frozen = buf, uint32(lo), false
}

// pop removes the element at one end without writing to the buffer.
func (c *chunk) pop(s side) (v []byte) {
	if c.plain {
		v, *c = slices.Clip(c.buf), chunk{}
		return v
	}
	var off int
	if s == front {
		v, off = c.next(int(c.lo))
		c.lo = uint32(off)
	} else {
		v, off = c.previous(len(c.buf))
		c.buf = c.buf[:off]
	}
	c.count--
	return v
}

// cut returns read-only views of the entries before i and of those from i on.
func (c *chunk) cut(i int) (before, after chunk) {
	off := c.offset(i)
	return chunk{buf: c.buf[:off], lo: c.lo, count: uint16(i), frozen: true},
		chunk{buf: c.buf, lo: uint32(off), count: c.count - uint16(i), frozen: true}
}

// resize turns the entries [from, to) into a writable gap of size bytes.
func (c *chunk) resize(from, to, size int) (gap []byte) {
	start, end := c.offset(from)-int(c.lo), c.offset(to)-int(c.lo)
	growth := size - (end - start)
	if c.frozen || c.room(back) < growth {
		c.moveTo(allocate(c.size()+max(growth, 0)), 0)
	}
	old := c.buf[c.lo:]
	c.buf = c.buf[:len(c.buf)+growth]
	entries := c.buf[c.lo:]
	copy(entries[start+size:], old[end:])
	c.count -= uint16(to - from)
	return entries[start : start+size]
}

// replace puts v in place of the entries [from, to), or reports that it might not fit.
func (c *chunk) replace(from, to int, v []byte) bool {
	if c.plain || len(v) > maxPacked || c.size()+entrySize(v) > chunkSize {
		return false
	}
	putEntry(c.resize(from, to, entrySize(v)), v)
	c.count++
	return true
}

// delete drops those of the entries [from, to) that exist.
func (c *chunk) delete(from, to int) {
	from, to = max(from, 0), min(to, c.len())
	switch {
	case from >= to:
	case c.plain:
		*c = chunk{}
	case from == 0:
		c.lo = uint32(c.offset(to))
		c.count -= uint16(to)
	case to == c.len():
		c.buf = c.buf[:c.offset(from)]
		c.count = uint16(from)
	default:
		c.resize(from, to, 0)
	}
}

// matches counts up to limit elements equal to v, from one end. They are all that
// equal v in buf[from:to].
func (c *chunk) matches(v []byte, limit int, s side) (n, from, to int) {
	var element []byte
	if s == front {
		for off := int(c.lo); off < len(c.buf) && n < limit; {
			start := off
			if element, off = c.next(off); bytes.Equal(element, v) {
				if n, to = n+1, off; n == 1 {
					from = start
				}
			}
		}
		return n, from, to
	}
	for off := len(c.buf); off > int(c.lo) && n < limit; {
		end := off
		if element, off = c.previous(off); bytes.Equal(element, v) {
			if n, from = n+1, off; n == 1 {
				to = end
			}
		}
	}
	return n, from, to
}

// remove drops up to limit elements equal to v, those nearest to one end,
// and returns how many it dropped.
func (c *chunk) remove(v []byte, limit int, s side) int {
	n, from, to := c.matches(v, limit, s)
	if n == 0 {
		return 0
	}
	if c.plain {
		*c = chunk{}
		return n
	}
	if c.frozen {
		from, to = from-int(c.lo), to-int(c.lo)
		*c = merge(*c)
	}
	gap := from
	for off := from; n > 1 && off < to; {
		element, end := c.next(off)
		if !bytes.Equal(element, v) {
			gap += copy(c.buf[gap:], c.buf[off:end])
		}
		off = end
	}
	// The shorter side closes the gap.
	if lo := int(c.lo); gap-lo < len(c.buf)-to {
		copy(c.buf[lo+to-gap:], c.buf[lo:gap])
		c.lo += uint32(to - gap)
	} else {
		c.buf = append(c.buf[:gap], c.buf[to:]...)
	}
	c.count -= uint16(n)
	return n
}
