// Package ledger keeps records for some of a list's positions.
//
// It does not keep the elements, and equal ones have records of their own. Its memory
// follows the number of records, not the length of the list. Following a change to
// the list, and finding the record that has been in flight for longest, of all or of
// those with a given element, each take O(log records).
//
// Times are microseconds on the shard's clock. No two records have the same one,
// so "oldest" does not depend on the shape of the tree.
package ledger

import (
	"container/heap"
	"encoding/binary"
	"iter"
	"unique"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"quolist/engine/policy"
)

// Ledger is one list's records. A nil Ledger is empty, and may be read.
type Ledger struct {
	root  *node
	owner *owner
	made  uint64 // nodes so far; the source of their priorities
	// Nodes count time from zero, so changing clocks is changing this one number.
	zero int64
	next int64 // the least time not given out yet, from zero

	index *index // nil until OldestEqual needs one
}

// Elements is the list whose records a Ledger keeps.
type Elements interface{ At(position int) []byte }

// Entry is a record with its place and, if it is in flight, since when.
type Entry struct {
	policy.Record
	Position int
	Since    int64
}

// New returns an empty ledger.
func New(now int64) *Ledger { return &Ledger{owner: new(owner), zero: now} }

// Clone returns a copy in O(1). The receiver must not change while the copy is in use.
func (l *Ledger) Clone() *Ledger {
	if l == nil {
		return nil
	}
	clone := *l
	clone.owner, clone.index = new(owner), l.index.clone()
	return &clone
}

// Len counts the records.
func (l *Ledger) Len() int {
	if l == nil {
		return 0
	}
	return l.root.count()
}

// Bytes estimates the memory held. It counts an index even if there is none, so as
// to be the same for equal ledgers.
func (l *Ledger) Bytes() int64 {
	if l == nil {
		return 0
	}
	flying, _ := l.InFlight()
	return int64(unsafe.Sizeof(*l)) + int64(l.Len())*int64(unsafe.Sizeof(node{})) + int64(flying)*flightBytes
}

// InFlight counts the records in flight and, if there are any, gives the oldest's time.
func (l *Ledger) InFlight() (n int, since int64) {
	if l.Len() == 0 || l.root.flying == 0 {
		return 0, 0
	}
	return int(l.root.flying), l.zero + l.root.oldest
}

// Shift adds to every time.
func (l *Ledger) Shift(by int64) { l.zero += by }

// Splice follows the replacement of the positions [from, to) by added elements
// that have no records.
func (l *Ledger) Splice(from, to, added int) {
	if from < l.root.span() {
		l.splice(from, to, added, nil)
	}
}

// splice is Splice, with first as the record of the first element added.
func (l *Ledger) splice(from, to, added int, first *node) {
	o := l.owner
	before, rest := o.split(l.root, from)
	start := before.span()
	gone, after := o.split(rest, to-start)
	if l.index != nil && !l.index.follow(before, gone, after, first) {
		l.index = nil
	}
	if first != nil {
		first.gap = from - start
		before = o.join(before, first.sum())
	}
	l.root = o.join(before, o.shift(after, start+gone.span()+added-(to-from)-before.span()))
}

// Set gives a position a record that is not zero. A flight begins now, or just
// after the last one did.
func (l *Ledger) Set(position int, r policy.Record, now int64, list Elements) {
	if r.InFlight {
		l.next = max(now-l.zero, l.next) + 1
	}
	l.put(position, r, l.next-1, list)
}

// Restore adds an Entry that this ledger gave and no longer has, keeping its time.
func (l *Ledger) Restore(e Entry, list Elements) { l.put(e.Position, e.Record, e.Since-l.zero, list) }

// put needs list only if there is an index.
func (l *Ledger) put(position int, r policy.Record, at int64, list Elements) {
	var seed [8]byte
	l.made++
	binary.LittleEndian.PutUint64(seed[:], l.made)
	n := &node{owner: l.owner, at: never, deliveries: r.Deliveries, priority: uint32(xxhash.Sum64(seed[:]))}
	if r.InFlight {
		n.at, n.origin = at, unique.Make(origin{r.Source, r.Left})
		if l.index != nil {
			n.hash = hashOf(list.At(position))
		}
	}
	l.splice(position, position+1, 1, n)
}

func (l *Ledger) entry(position int, n *node) Entry {
	e := Entry{Record: policy.Record{Deliveries: n.deliveries}, Position: position}
	if n.at != never {
		from := n.origin.Value()
		e.InFlight, e.Source, e.Left, e.Since = true, from.source, from.left, l.zero+n.at
	}
	return e
}

// From yields the records from a position on, in order.
func (l *Ledger) From(position int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if l != nil {
			l.root.walk(0, position, func(at int, n *node) bool { return yield(l.entry(at, n)) })
		}
	}
}

// At returns a position's Entry, whose Record is zero if it has none.
func (l *Ledger) At(position int) Entry {
	for e := range l.From(position) {
		if e.Position == position {
			return e
		}
		break
	}
	return Entry{Position: position}
}

// Oldest yields the records in flight, the oldest first.
func (l *Ledger) Oldest() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		var f frontier
		if l != nil {
			f.add(l.root, 0)
		}
		for len(f) > 0 {
			next, _ := heap.Pop(&f).(lead)
			n, position := next.node, next.base+next.node.position()
			if next.alone {
				if !yield(l.entry(position, n)) {
					return
				}
				continue
			}
			f.add(n.left, next.base)
			f.add(n.right, position+1)
			if n.at != never {
				heap.Push(&f, lead{n, next.base, n.at, true})
			}
		}
	}
}

// lead is a subtree that starts at base, or its root alone, with its oldest time.
type lead struct {
	node  *node
	base  int
	at    int64
	alone bool
}

// frontier is a heap of what Oldest has not yet looked into.
type frontier []lead

func (f *frontier) add(n *node, base int) {
	if n != nil && n.flying > 0 {
		heap.Push(f, lead{node: n, base: base, at: n.oldest})
	}
}

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].at < f[j].at }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }

func (f *frontier) Push(x any) {
	l, _ := x.(lead)
	*f = append(*f, l)
}

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
