package ledger

import (
	"math"
	"unique"
)

// never is the time of a record that is not in flight.
const never = math.MaxInt64

// origin is where an element in flight came from. Most share a few.
type origin struct {
	source string
	left   bool
}

// owner marks the nodes that one Ledger may change in place. It has a size so that
// no two have the same address.
type owner struct{ _ byte }

// node is one record in a treap that is ordered by position. No node holds a
// position, only the distance from the record before it, so that inserting or
// removing an element changes one path of the tree and not every later record.
type node struct {
	left, right *node
	owner       *owner
	origin      unique.Handle[origin]
	gap         int   // elements without a record just before this one
	at          int64 // when its flight began, or never
	deliveries  uint32
	priority    uint32

	// These have a meaning only while the ledger has an index.
	label int64  // rises with the position but, unlike that, stays as it is
	hash  uint64 // of the element, if it is in flight

	// Of the whole subtree.
	length          int // elements up to its last record
	oldest          int64
	records, flying uint32
}

func (n *node) span() int {
	if n == nil {
		return 0
	}
	return n.length
}

func (n *node) count() int {
	if n == nil {
		return 0
	}
	return int(n.records)
}

// position is that of the node's own record, within its subtree.
func (n *node) position() int { return n.left.span() + n.gap }

// sum recomputes what a node knows of its subtree.
func (n *node) sum() *node {
	n.length, n.oldest, n.records, n.flying = n.gap+1, n.at, 1, 0
	if n.at != never {
		n.flying = 1
	}
	for _, child := range [...]*node{n.left, n.right} {
		if child != nil {
			n.length, n.oldest = n.length+child.length, min(n.oldest, child.oldest)
			n.records, n.flying = n.records+child.records, n.flying+child.flying
		}
	}
	return n
}

func (o *owner) edit(n *node) *node {
	if n.owner == o {
		return n
	}
	private := *n
	private.owner = o
	return &private
}

// split parts the records before a position from the others, whose positions then
// count from the end of the first part's span.
func (o *owner) split(n *node, position int) (before, rest *node) {
	if position <= 0 {
		return nil, n
	}
	if position >= n.span() {
		return n, nil
	}
	n = o.edit(n)
	if own := n.position(); own < position {
		n.right, rest = o.split(n.right, position-own-1)
		return n.sum(), rest
	}
	before, n.left = o.split(n.left, position)
	return before, n.sum()
}

func (o *owner) join(a, b *node) *node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.priority > b.priority:
		a = o.edit(a)
		a.right = o.join(a.right, b)
		return a.sum()
	}
	b = o.edit(b)
	b.left = o.join(a, b.left)
	return b.sum()
}

// shift moves all of a tree's records.
func (o *owner) shift(n *node, by int) *node {
	if n == nil || by == 0 {
		return n
	}
	n = o.edit(n)
	if n.length += by; n.left == nil {
		n.gap += by
	} else {
		n.left = o.shift(n.left, by)
	}
	return n
}

// walk visits the records from a position on. The subtree starts at base.
func (n *node) walk(base, from int, visit func(position int, n *node) bool) bool {
	if n == nil {
		return true
	}
	own := base + n.position()
	if own > from && !n.left.walk(base, from, visit) || own >= from && !visit(own, n) {
		return false
	}
	return n.right.walk(own+1, from, visit)
}

func (n *node) first() *node {
	for n.left != nil {
		n = n.left
	}
	return n
}

func (n *node) last() *node {
	for n.right != nil {
		n = n.right
	}
	return n
}

// labelled returns the record with a label that is in the subtree, and its position.
func (n *node) labelled(label int64) (position int, found *node) {
	for n.label != label {
		if label < n.label {
			n = n.left
		} else {
			position, n = position+n.position()+1, n.right
		}
	}
	return position + n.position(), n
}
