// Package quicklist is a list of byte strings, packed into chunks of about 16 KiB.
//
// A list is a head chunk, a counted tree of chunks, and a tail chunk. A short
// list is its head alone. Pushes and pops work on the head and tail, and reach
// the tree once per chunk; any position is found in O(log n).
//
// Invariant: memory that two lists can see is never written, so a Clone is O(1)
// and the two sides may then be used on different goroutines. One list may be
// read and cloned concurrently, but a change needs exclusive access.
//
// Elements that a list returns alias its memory and must not be modified. They
// stay valid through pops, but not through other changes, so an element must be
// copied before it is passed back to the list that it came from.
//
// A position out of range panics, as it would with a slice.
package quicklist

import (
	"iter"
	"sync/atomic"
	"unsafe"
)

// List is a sequence of byte strings. The zero value is an empty list.
// A List must not be copied by assignment; use Clone.
type List struct {
	head   chunk
	body   *body       // nil until the list outgrows its head
	cloned atomic.Bool // head's buffer and all of body may belong to other lists too
}

// A body is everything after the head. The head and tail may each be empty,
// whatever the tree holds.
type body struct {
	root  *node
	tail  chunk
	owner owner
	// Emptied nodes with their buffers: a queue's consumer leaves them for its
	// producer, so that a steady queue allocates nothing.
	spares [2]*node
}

const (
	listBytes = int64(unsafe.Sizeof(List{}))
	bodyBytes = int64(unsafe.Sizeof(body{}))

	// longHeight is the height of tree from which a new end chunk starts at
	// full size instead of growing to it.
	longHeight = 3
)

// Len returns the number of elements.
func (l *List) Len() int {
	if l.body == nil {
		return l.head.len()
	}
	return l.head.len() + l.body.root.len() + l.body.tail.len()
}

// Bytes returns the memory that the list holds, in O(1). Memory shared with a
// clone is counted by both.
func (l *List) Bytes() int64 {
	n := listBytes + int64(cap(l.head.buf))
	if b := l.body; b != nil {
		n += bodyBytes + b.root.bytes() + int64(cap(b.tail.buf))
		for _, spare := range b.spares {
			if spare != nil {
				n += nodeBytes + int64(cap(spare.chunk.buf))
			}
		}
	}
	return n
}

// Size returns the bytes of the elements and their framing, in O(1). Unlike Bytes,
// it is the same for equal lists.
func (l *List) Size() int64 {
	if l.body == nil {
		return int64(l.head.size())
	}
	return int64(l.head.size()) + l.body.root.size() + int64(l.body.tail.size())
}

// Clone returns an independent list with the same elements, in O(1).
func (l *List) Clone() *List {
	l.cloned.Store(true)
	c := &List{head: l.head, body: l.body}
	c.cloned.Store(true)
	return c
}

// detach precedes every change.
func (l *List) detach() {
	if l.cloned.Load() {
		l.disown()
	}
}

// disown gives up the right to write to anything that the list holds now.
func (l *List) disown() {
	l.cloned.Store(false)
	l.head.frozen = true
	if b := l.body; b != nil {
		l.body = &body{root: b.root, tail: b.tail, owner: newOwner()}
		l.body.tail.frozen = true
	}
}

// PushFront adds a copy of v before the first element.
func (l *List) PushFront(v []byte) {
	l.detach()
	if !l.head.push(front, v) {
		l.extend(front, v)
	}
}

// PushBack adds a copy of v after the last element.
func (l *List) PushBack(v []byte) {
	l.detach()
	if b := l.body; (b == nil || b.root == nil && b.tail.count == 0) && l.head.push(back, v) {
		return
	}
	if !l.end(back).push(back, v) {
		l.extend(back, v)
	}
}

// PopFront removes and returns the first element, or nil if there is none.
func (l *List) PopFront() []byte { return l.pop(front) }

// PopBack removes and returns the last element, or nil if there is none.
func (l *List) PopBack() []byte { return l.pop(back) }

func (l *List) pop(s side) []byte {
	l.detach()
	if c := l.outermost(s); c.count > 0 {
		return c.pop(s)
	}
	return nil
}

// needBody returns the body, adding one to a list that has none.
func (l *List) needBody() *body {
	if l.body == nil {
		l.body = &body{owner: newOwner()}
	}
	return l.body
}

// end returns the head or the tail.
func (l *List) end(s side) *chunk {
	if s == front {
		return &l.head
	}
	return &l.needBody().tail
}

// extend starts a new chunk with v at an end that is full.
func (l *List) extend(s side, v []byte) {
	c := l.end(s)
	packed := !c.plain && len(v) <= maxPacked
	l.seal(s)
	if packed && cap(c.buf) == 0 && l.body.root.height() >= longHeight {
		*c = chunk{buf: allocate(chunkSize)}
	}
	c.push(s, v)
}

// seal moves the head or tail into the tree, and leaves that end empty.
func (l *List) seal(s side) {
	b, c := l.needBody(), l.end(s)
	if c.count == 0 {
		return
	}
	n := b.takeSpare()
	c.tighten()
	n.chunk, *c = *c, n.chunk
	b.root = b.owner.join(n, s, nil, b.root)
}

// outermost returns the chunk with the element at one end, having brought it
// out of the tree if need be. It is empty only if the list is.
func (l *List) outermost(s side) *chunk {
	b := l.body
	if b == nil {
		return &l.head
	}
	c := l.end(s)
	switch {
	case c.count > 0:
	case b.root != nil:
		var n *node
		n, b.root = b.owner.take(b.root, s)
		n.chunk, *c = *c, n.chunk
		b.keepSpare(n)
	default:
		l.head, b.tail = b.tail, l.head
	}
	return c
}

func (b *body) takeSpare() *node {
	for i, n := range b.spares {
		if n != nil {
			b.spares[i] = nil
			return n
		}
	}
	return &node{owner: b.owner}
}

func (b *body) keepSpare(n *node) {
	if n.chunk.frozen {
		n.chunk = chunk{}
	}
	for i := range b.spares {
		if b.spares[i] == nil {
			b.spares[i] = n
			return
		}
	}
}

// find returns the chunk that holds position i, and i's index within it.
func (l *List) find(i int) (*chunk, int) {
	l.checkRange(i, i+1)
	if i < l.head.len() {
		return &l.head, i
	}
	i -= l.head.len()
	if root := l.body.root; i < root.len() {
		return root.find(i)
	}
	return &l.body.tail, i - l.body.root.len()
}

func (l *List) checkRange(from, to int) {
	if from < 0 || from > to || to > l.Len() {
		panic("quicklist: position out of range")
	}
}

// At returns the element at position i.
func (l *List) At(i int) []byte {
	c, i := l.find(i)
	v, _ := c.next(c.offset(i))
	return v
}

// Forward yields the elements from position from to the last; none if from is
// Len or more. The list must not change meanwhile.
func (l *List) Forward(from int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := from; at < l.Len(); {
			c, i := l.find(at)
			for off := c.offset(i); off < len(c.buf); at++ {
				var v []byte
				if v, off = c.next(off); !yield(v) {
					return
				}
			}
		}
	}
}

// Backward yields the elements from position from down to the first; none if
// from is negative. The list must not change meanwhile.
func (l *List) Backward(from int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := from; at >= 0; {
			c, i := l.find(at)
			for off := c.offset(i + 1); off > int(c.lo); at-- {
				var v []byte
				if v, off = c.previous(off); !yield(v) {
					return
				}
			}
		}
	}
}
