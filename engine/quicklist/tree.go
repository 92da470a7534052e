package quicklist

import (
	"sync/atomic"
	"unsafe"
)

// A node is one non-empty chunk in an AVL tree ordered by position. The tree is
// binary because splitting and joining one is simple, and a path is cheap to
// copy; a node costs about one percent of the chunk that it holds.
type node struct {
	chunk  chunk
	child  [2]*node // by side
	total  int      // elements in this subtree
	memory int64    // bytes held by this subtree
	used   int64    // those of them that are entries
	owner  owner
	depth  int8
}

const nodeBytes = int64(unsafe.Sizeof(node{}))

// An owner may change the nodes that bear its mark, and copies any others first.
// After a Clone both lists take new marks, so the nodes they share never change.
type owner uint64

var lastOwner atomic.Uint64

func newOwner() owner { return owner(lastOwner.Add(1)) }

func (n *node) len() int {
	if n == nil {
		return 0
	}
	return n.total
}

func (n *node) bytes() int64 {
	if n == nil {
		return 0
	}
	return n.memory
}

func (n *node) size() int64 {
	if n == nil {
		return 0
	}
	return n.used
}

func (n *node) height() int8 {
	if n == nil {
		return 0
	}
	return n.depth
}

// find returns the chunk that holds position i, and i's index within it.
func (n *node) find(i int) (*chunk, int) {
	for {
		before := n.child[front].len()
		switch {
		case i < before:
			n = n.child[front]
		case i < before+n.chunk.len():
			return &n.chunk, i - before
		default:
			i -= before + n.chunk.len()
			n = n.child[back]
		}
	}
}

// appendChunks appends the subtree's chunks to dst, in order.
func (n *node) appendChunks(dst []chunk) []chunk {
	if n == nil {
		return dst
	}
	return n.child[back].appendChunks(append(n.child[front].appendChunks(dst), n.chunk))
}

// link gives a writable node its children, near on side s and far on the other.
func (n *node) link(s side, near, far *node) *node {
	n.child[s], n.child[s.other()] = near, far
	n.total = near.len() + n.chunk.len() + far.len()
	n.memory = near.bytes() + nodeBytes + int64(cap(n.chunk.buf)) + far.bytes()
	n.used = near.size() + int64(n.chunk.size()) + far.size()
	n.depth = max(near.height(), far.height()) + 1
	return n
}

// writable returns n, or a copy that shares its buffer.
func (o owner) writable(n *node) *node {
	if n.owner == o {
		return n
	}
	c := *n
	c.owner, c.chunk.frozen = o, true
	return &c
}

// balance is link for children whose heights differ by at most two.
func (o owner) balance(n *node, s side, near, far *node) *node {
	if far.height() > near.height() {
		s, near, far = s.other(), far, near
	}
	if near.height() <= far.height()+1 {
		return n.link(s, near, far)
	}
	near = o.writable(near)
	outer, inner := near.child[s], near.child[s.other()]
	if outer.height() >= inner.height() {
		return near.link(s, outer, n.link(s, inner, far))
	}
	inner = o.writable(inner)
	return inner.link(s, near.link(s, outer, inner.child[s]), n.link(s, inner.child[s.other()], far))
}

// join is link for children of any heights.
func (o owner) join(n *node, s side, near, far *node) *node {
	if far.height() > near.height() {
		s, near, far = s.other(), far, near
	}
	if near.height() <= far.height()+1 {
		return n.link(s, near, far)
	}
	near = o.writable(near)
	return o.balance(near, s, near.child[s], o.join(n, s, near.child[s.other()], far))
}

// take detaches the node at one end of a non-empty tree, and makes it writable.
func (o owner) take(n *node, s side) (taken, rest *node) {
	n = o.writable(n)
	if n.child[s] == nil {
		rest, n.child = n.child[s.other()], [2]*node{}
		return n, rest
	}
	taken, rest = o.take(n.child[s], s)
	return taken, o.balance(n, s, rest, n.child[s.other()])
}

// split divides a tree before position i. A chunk that straddles i becomes two
// sparse views, which the caller must discard or tighten.
func (o owner) split(n *node, i int) (before, after *node) {
	if i == 0 {
		return nil, n
	}
	if i == n.len() {
		return n, nil
	}
	n = o.writable(n)
	left, right := n.child[front], n.child[back]
	switch i -= left.len(); {
	case i <= 0:
		before, after = o.split(left, i+left.len())
		return before, o.join(n, front, after, right)
	case i >= n.chunk.len():
		before, after = o.split(right, i-n.chunk.len())
		return o.join(n, front, left, before), after
	default:
		second := &node{owner: o}
		n.chunk, second.chunk = n.chunk.cut(i)
		return o.join(n, front, left, nil), o.join(second, front, nil, right)
	}
}

// splice replaces positions [from, to) with a chunk, which may be empty. It
// merges the chunks around the seam where they fit together, so that no
// sequence of edits leaves a trail of tiny ones.
func (o owner) splice(root *node, from, to int, middle chunk) *node {
	before, after := o.split(root, from)
	_, after = o.split(after, to-from)

	const reach = 2 // a chunk that was cut, and its neighbour
	var seam [2*reach + 1]chunk
	seam[reach] = middle
	for i := 1; i <= reach; i++ {
		var n *node
		if before != nil {
			n, before = o.take(before, back)
			seam[reach-i] = n.chunk
		}
		if after != nil {
			n, after = o.take(after, front)
			seam[reach+i] = n.chunk
		}
	}
	var last *node
	for rest := seam[:]; len(rest) > 0; {
		var c chunk
		if c, rest = mergeLeading(rest); c.count == 0 {
			continue
		}
		if last != nil {
			before = o.join(last, front, before, nil)
		}
		last = &node{chunk: c, owner: o}
	}
	if last == nil {
		return nil
	}
	return o.join(last, front, before, after)
}

// mergeLeading makes one tight chunk of as many leading chunks as fit together.
func mergeLeading(chunks []chunk) (merged chunk, rest []chunk) {
	merged = chunks[0]
	if merged.plain || merged.count == 0 {
		return merged, chunks[1:]
	}
	n, size := 1, merged.size()
	for n < len(chunks) && !chunks[n].plain && size+chunks[n].size() <= chunkSize {
		size += chunks[n].size()
		n++
	}
	if size > merged.size() {
		return merge(chunks[:n]...), chunks[n:]
	}
	merged.tighten()
	return merged, chunks[n:]
}
