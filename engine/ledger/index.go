package ledger

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math"
	"slices"

	"github.com/tidwall/btree"
)

const (
	// unindexedTries is how many of the oldest records are tried before an index is
	// made. A job that is looked for has usually run for long.
	unindexedTries = 16
	// flightBytes is a flight's share of a B-tree whose nodes are two thirds full.
	flightBytes = 36
)

// The seed differs between processes, which no result depends on. It keeps clients
// from choosing elements that collide.
var seed = maphash.MakeSeed()

func hashOf(element []byte) uint64 { return maphash.Bytes(seed, element) }

// index finds the records in flight by their elements. It only saves time: it is
// never dumped, and can be dropped and made again.
type index struct{ flights *btree.BTreeG[flight] }

// flight leads to the node with its label.
type flight struct {
	hash      uint64
	at, label int64
}

func (n *node) flight() flight { return flight{n.hash, n.at, n.label} }

func (f flight) compare(g flight) int {
	if f.hash != g.hash {
		return cmp.Compare(f.hash, g.hash)
	}
	return cmp.Compare(f.at, g.at)
}

func (f flight) less(g flight) bool { return f.compare(g) < 0 }

func (x *index) clone() *index {
	if x == nil {
		return nil
	}
	header := *x.flights // Copy writes to its receiver, which others may be reading
	return &index{header.Copy()}
}

// follow takes in that the records gone give way to added, which may be nil, and
// labels that. It reports false if the index is better made anew: more records go
// than stay, or one comes between two others, where no label may be free.
func (x *index) follow(before, gone, after, added *node) bool {
	if gone.count() > before.count()+after.count() {
		return false
	}
	gone.walk(0, 0, func(_ int, n *node) bool {
		if n.at != never {
			x.flights.Delete(n.flight())
		}
		return true
	})
	switch {
	case added == nil:
		return true
	case gone != nil:
		added.label = gone.label
	case before != nil && after != nil:
		return false
	case before != nil:
		added.label = before.last().label + 1
	case after != nil:
		added.label = after.first().label - 1
	}
	if added.at != never {
		x.flights.Set(added.flight())
	}
	return true
}

// makeIndex takes O(records log records).
func (l *Ledger) makeIndex(list Elements) {
	flights := make([]flight, 0, l.root.flying)
	var label func(n *node, base int) *node
	label = func(n *node, base int) *node {
		if n == nil {
			return nil
		}
		n = l.owner.edit(n)
		position := base + n.position()
		n.left, n.label = label(n.left, base), int64(position)
		if n.at != never {
			n.hash = hashOf(list.At(position))
			flights = append(flights, n.flight())
		}
		n.right = label(n.right, position+1)
		return n
	}
	l.root = label(l.root, 0)
	slices.SortFunc(flights, flight.compare)
	l.index = &index{btree.NewBTreeGOptions(flight.less, btree.Options{NoLocks: true, Degree: 16})}
	for _, f := range flights {
		l.index.flights.Load(f)
	}
}

// OldestEqual returns the record that has been in flight longest of those whose
// element is wanted, or the zero Entry. It counts as a change to the ledger, since
// it may make the index.
func (l *Ledger) OldestEqual(wanted []byte, list Elements) (oldest Entry) {
	if l == nil {
		return oldest
	}
	if l.index == nil {
		tried := 0
		for e := range l.Oldest() {
			if bytes.Equal(list.At(e.Position), wanted) {
				return e
			}
			if tried++; tried > unindexedTries {
				break
			}
		}
		if tried <= unindexedTries {
			return oldest
		}
		l.makeIndex(list)
	}
	hash := hashOf(wanted)
	l.index.flights.Ascend(flight{hash: hash, at: math.MinInt64}, func(f flight) bool {
		if f.hash != hash {
			return false
		}
		if position, n := l.root.labelled(f.label); bytes.Equal(list.At(position), wanted) {
			oldest = l.entry(position, n)
		}
		return !oldest.InFlight
	})
	return oldest
}
