package collection

import (
	"iter"
	"sort"
	"sync/atomic"

	"github.com/tidwall/btree"
)

// treeBytes estimates a tree's header and first node.
const treeBytes = 192

// ordered is an item that can sit in a tree.
type ordered[T any] interface{ less(T) bool }

// tree is a copy-on-write B-tree whose zero value is empty.
//
// The library's Copy writes to its receiver, which would race with readers of
// a value that two keyspaces share. So sharing only raises a flag, the shared
// header is never written again, and each side copies it on its first change.
type tree[T ordered[T]] struct {
	items  *btree.BTreeG[T] // nil until the first change
	shared atomic.Bool
	// generation rises whenever items is replaced. An item stamped with the
	// current generation was stored since then, so no other tree has it.
	generation uint64
}

// shareWith makes the empty tree other a copy of t.
func (t *tree[T]) shareWith(other *tree[T]) {
	t.shared.Store(true)
	other.items, other.generation = t.items, t.generation
	other.shared.Store(true)
}

// edit returns the B-tree, ready to be changed.
func (t *tree[T]) edit() *btree.BTreeG[T] {
	switch {
	case t.items == nil:
		t.items = btree.NewBTreeGOptions(T.less, btree.Options{NoLocks: true, Degree: 16})
	case t.shared.Load():
		header := *t.items
		t.items = header.Copy()
	default:
		return t.items
	}
	t.shared.Store(false)
	t.generation++
	return t.items
}

func (t *tree[T]) len() int {
	if t.items == nil {
		return 0
	}
	return t.items.Len()
}

func (t *tree[T]) get(key T) (item T, ok bool) {
	if t.items == nil {
		return item, false
	}
	return t.items.Get(key)
}

// at returns the item of a rank in [0, len).
func (t *tree[T]) at(rank int) T {
	item, _ := t.items.GetAt(rank)
	return item
}

// search returns the rank of the first item that satisfies reached, or len.
// reached must be false up to some item and true from there on.
//
// The library counts subtrees but only offers the way from rank to item, so
// this bisects over ranks: log n descents, most along one cached path. The
// ends are tried first because schedules are mostly asked about those.
func (t *tree[T]) search(reached func(T) bool) int {
	n := t.len()
	if n == 0 || reached(t.at(0)) {
		return 0
	}
	if last, _ := t.items.Max(); !reached(last) {
		return n
	}
	return sort.Search(n, func(rank int) bool { return reached(t.at(rank)) })
}

// ascend visits the items from pivot on, until visit returns false.
func (t *tree[T]) ascend(pivot T, visit func(T) bool) {
	if t.items != nil {
		t.items.Ascend(pivot, visit)
	}
}

// walk yields the items with ranks in [from, to), last first if reverse.
func (t *tree[T]) walk(from, to int, reverse bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		left := to - from
		if left <= 0 {
			return
		}
		visit := func(item T) bool {
			left--
			return yield(item) && left > 0
		}
		if reverse {
			t.items.Descend(t.at(to-1), visit)
		} else {
			t.items.Ascend(t.at(from), visit)
		}
	}
}
