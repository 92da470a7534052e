package keyspace

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/tidwall/btree"

	"quolist/engine/quicklist"
	"quolist/engine/wire"
)

// What a delayed element costs beside its bytes, and an ID in the index.
const (
	scheduleOverhead = 512
	delayedOverhead  = 96
	idOverhead       = 28
)

// ScheduleValue is what QPUSH keeps for a key: elements that are not yet due, and
// the IDs that it has seen. These must outlast the list, which exists only while it
// has elements, so they sit under the same name in a hidden database.
type ScheduleValue struct {
	zero    int64 // the other times count from here, so that changing clocks is O(1)
	delayed *btree.BTreeG[delayed]
	added   uint64
	bytes   int64 // of the delayed elements
	ids     *btree.BTreeG[ID]
	arrived *quicklist.List // each ID and then its time, oldest first
}

// ID stands for a token of any length.
type ID [16]byte

// IDOf returns a token's ID.
func IDOf(token []byte) ID {
	sum := sha256.Sum256(token)
	return ID(sum[:])
}

const arrivalSize = len(ID{}) + 8

type delayed struct {
	due     int64
	number  uint64 // orders those that are due together
	left    bool
	element []byte
}

func (d delayed) less(e delayed) bool {
	return cmp.Or(cmp.Compare(d.due, e.due), cmp.Compare(d.number, e.number)) < 0
}

func (d *delayed) code(c *wire.Coder) {
	wire.Number(c, &d.due)
	c.Bool(&d.left)
	c.Bytes(&d.element)
}

func init() {
	Register(Schedule, func() Value {
		options := btree.Options{NoLocks: true}
		return &ScheduleValue{
			delayed: btree.NewBTreeGOptions(delayed.less, options), arrived: new(quicklist.List),
			ids: btree.NewBTreeGOptions(func(a, b ID) bool { return bytes.Compare(a[:], b[:]) < 0 }, options),
		}
	})
}

// Type implements Value.
func (*ScheduleValue) Type() Type { return Schedule }

// Encoding implements Value.
func (*ScheduleValue) Encoding() string { return "btree" }

// Len implements Value.
func (s *ScheduleValue) Len() int { return s.delayed.Len() + s.ids.Len() }

// Bytes implements Value.
func (s *ScheduleValue) Bytes() int64 {
	return scheduleOverhead + s.bytes + int64(s.ids.Len())*idOverhead + s.arrived.Bytes()
}

// Clone implements Value.
func (s *ScheduleValue) Clone() Value {
	clone := *s
	delayed, ids := *s.delayed, *s.ids // Copy writes to its receiver
	clone.delayed, clone.ids, clone.arrived = delayed.Copy(), ids.Copy(), s.arrived.Clone()
	return &clone
}

// since converts a time that is about to be stored.
func (s *ScheduleValue) since(clock int64) int64 {
	if s.Len() == 0 {
		s.zero = clock
	}
	return clock - s.zero
}

// Delayed counts the delayed elements. A nil schedule has none.
func (s *ScheduleValue) Delayed() int {
	if s == nil {
		return 0
	}
	return s.delayed.Len()
}

// Delay keeps a copy of an element for one end of the list, until due.
func (s *ScheduleValue) Delay(element []byte, left bool, due int64) {
	s.add(delayed{due: s.since(due), left: left, element: element})
}

func (s *ScheduleValue) add(d delayed) {
	s.added++
	d.number, d.element = s.added, bytes.Clone(d.element)
	s.delayed.Set(d)
	s.bytes += delayedOverhead + int64(len(d.element))
}

// TakeDue removes up to limit elements that are due, in order, for as long as they
// are bound for the same end.
func (s *ScheduleValue) TakeDue(clock int64, limit int) (elements [][]byte, left bool) {
	for len(elements) < limit {
		d, ok := s.delayed.Min()
		if !ok || s.zero+d.due > clock || len(elements) > 0 && d.left != left {
			break
		}
		s.delayed.PopMin()
		s.bytes -= delayedOverhead + int64(len(d.element))
		elements, left = append(elements, d.element), d.left
	}
	return elements, left
}

// DropDelayed discards the delayed elements.
func (s *ScheduleValue) DropDelayed() {
	s.delayed.Clear()
	s.bytes = 0
}

// Knows reports whether an ID is remembered. A nil schedule knows none.
func (s *ScheduleValue) Knows(id ID) (known bool) {
	if s != nil {
		_, known = s.ids.Get(id)
	}
	return known
}

// Remember adds a new ID. If that makes more than limit, it forgets the oldest two,
// so that a limit which was lowered is reached without a long pause.
func (s *ScheduleValue) Remember(id ID, clock, limit int64) {
	var arrival [arrivalSize]byte
	s.arrived.PushBack(binary.BigEndian.AppendUint64(append(arrival[:0], id[:]...), uint64(s.since(clock))))
	s.ids.Set(id)
	for n := min(int64(s.ids.Len())-limit, 2); n > 0; n-- {
		s.ids.Delete(ID(s.arrived.PopFront()))
	}
}

// ForgetOldest forgets one ID, if the oldest arrived no later than the given time.
func (s *ScheduleValue) ForgetOldest(by int64) bool {
	if s.ids.Len() == 0 || s.oldestID() > by {
		return false
	}
	s.ids.Delete(ID(s.arrived.PopFront()))
	return true
}

func (s *ScheduleValue) oldestID() int64 {
	return s.zero + int64(binary.BigEndian.Uint64(s.arrived.At(0)[len(ID{}):]))
}

// idSlack lets IDs outlive their window a little, so that they go in batches.
const idSlack = 25 * Millisecond

// due returns when the schedule next needs attention.
func (s *ScheduleValue) due(idWindow int64) int64 {
	due := int64(never)
	if d, ok := s.delayed.Min(); ok {
		due = s.zero + d.due
	}
	if s.ids.Len() > 0 {
		due = min(due, s.oldestID()+idWindow+idSlack)
	}
	return due
}

// Dump implements Value. A piece is the zero of time, then IDs and delayed
// elements, each after a flag that says which. The cursor counts both.
func (s *ScheduleValue) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	from, _ := binary.Uvarint(cursor)
	at, start := int(min(from, math.MaxInt)), len(dst)
	c := wire.Encoder(dst)
	wire.Number(&c, &s.zero)
	for ; at < s.Len(); at++ {
		if uint64(at) > from && len(c.Buffer())-start > limit {
			return c.Buffer(), binary.AppendUvarint(nil, uint64(at))
		}
		isID := at < s.ids.Len()
		if c.Bool(&isID); isID {
			arrival := s.arrived.At(at)
			c.Bytes(&arrival)
		} else {
			d, _ := s.delayed.GetAt(at - s.ids.Len())
			d.code(&c)
		}
	}
	return c.Buffer(), nil
}

// Load implements Value.
func (s *ScheduleValue) Load(payload []byte) error {
	c := wire.Decoder(payload)
	for wire.Number(&c, &s.zero); c.More(); {
		var isID bool
		if c.Bool(&isID); !isID {
			var d delayed
			d.code(&c)
			s.add(d)
			continue
		}
		var arrival []byte
		if c.Bytes(&arrival); len(arrival) != arrivalSize || s.Knows(ID(arrival)) {
			return ErrCorrupt
		}
		s.arrived.PushBack(arrival)
		s.ids.Set(ID(arrival))
	}
	if c.Failed() {
		return ErrCorrupt
	}
	return nil
}
