package quicklist

// Set replaces the element at position i with a copy of v.
func (l *List) Set(i int, v []byte) { l.replace(i, i+1, v) }

// Insert adds a copy of v at position i, which may be Len.
func (l *List) Insert(i int, v []byte) {
	switch i {
	case 0:
		l.PushFront(v)
	case l.Len():
		l.PushBack(v)
	default:
		l.replace(i, i, v)
	}
}

// replace puts v in place of [from, to), which is one element or none.
func (l *List) replace(from, to int, v []byte) {
	l.detach()
	c, i := l.find(from)
	if s, ok := l.sideOf(c); ok {
		if c.replace(i, i+to-from, v) {
			l.shrink()
			return
		}
		l.seal(s)
	}
	l.splice(from, to, single(v))
	l.shrink()
}

// sideOf tells whether c is the head or the tail, and which.
func (l *List) sideOf(c *chunk) (s side, ok bool) {
	if c == &l.head {
		return front, true
	}
	return back, c == &l.body.tail
}

// splice replaces positions [from, to) of the list, all in the tree, with c.
func (l *List) splice(from, to int, c chunk) {
	b := l.body
	b.root = b.owner.splice(b.root, from-l.head.len(), to-l.head.len(), c)
	clear(b.spares[:])
}

// DeleteRange removes the positions [from, to) in O(log n).
func (l *List) DeleteRange(from, to int) {
	l.checkRange(from, to)
	if from == to {
		return
	}
	l.detach()
	// A capped list sheds an element after every push. With its last chunk
	// out of the tree, that costs no more than a pop.
	if from == 0 {
		l.outermost(front)
	} else if to == l.Len() {
		l.outermost(back)
	}
	if b := l.body; b != nil {
		start, end := l.head.len(), l.head.len()+b.root.len()
		b.tail.delete(from-end, to-end)
		if start, end = max(start, from), min(end, to); start < end {
			l.splice(start, end, chunk{})
		}
	}
	l.head.delete(from, to)
	l.shrink()
}

// Remove deletes the first limit elements equal to v, or with fromBack the
// last, and returns how many it deleted. A limit of 0 deletes them all.
func (l *List) Remove(v []byte, limit int, fromBack bool) int {
	l.detach()
	if limit == 0 {
		limit = l.Len()
	}
	s, at := front, 0
	if fromBack {
		s, at = back, l.Len()-1
	}
	removed := 0
	for removed < limit && at >= 0 && at < l.Len() {
		// A splice may merge searched elements into the next chunk. Searching
		// them again is harmless, since none of them matches.
		c, i := l.find(at)
		start, end := at-i, at-i+c.len()
		var n int
		if _, ok := l.sideOf(c); ok {
			n = c.remove(v, limit-removed, s)
		} else {
			rest := *c
			rest.frozen = true
			if n = rest.remove(v, limit-removed, s); n > 0 {
				l.splice(start, end, rest)
			}
		}
		removed += n
		if at = end - n; fromBack {
			at = start - 1
		}
	}
	if removed > 0 {
		l.shrink()
	}
	return removed
}

// shrink repacks a list that an edit has left short and mostly room. The
// margins keep a list of steady length from shrinking and growing by turns.
func (l *List) shrink() {
	const (
		leastBytes = 1 << 10
		mostHeight = 2
	)
	b := l.body
	if b == nil {
		if c := &l.head; c.count > 0 && cap(c.buf) > max(leastBytes, 4*c.size()) {
			*c = merge(*c)
		}
		return
	}
	if b.root.height() > mostHeight {
		return
	}
	var room [1<<mostHeight + 1]chunk
	chunks := append(b.root.appendChunks(append(room[:0], l.head)), b.tail)
	size := 0
	for i := range chunks {
		size += chunks[i].size()
	}
	if size <= chunkSize/2 {
		l.head, l.body = merge(chunks...), nil
	}
}
