package keyspace

import (
	"bytes"
	"encoding/binary"

	"quolist/engine/ledger"
	"quolist/engine/policy"
	"quolist/engine/quicklist"
)

// ListValue is a quicklist held by a key, with the records of its elements. It
// overrides every method that moves or removes an element, so that a record always
// stays with its own.
type ListValue struct {
	quicklist.List
	records *ledger.Ledger // nil unless there are any
	turn    uint64         // the list is in the keyspace's backlog until that many have left it
}

// listOverhead is what a ListValue's own fields add to its list's allocation.
const listOverhead = 16

func init() { Register(List, func() Value { return new(ListValue) }) }

// Type implements Value.
func (*ListValue) Type() Type { return List }

// Encoding implements Value.
func (*ListValue) Encoding() string { return "quicklist" }

// Bytes implements Value.
func (l *ListValue) Bytes() int64 { return l.List.Bytes() + listOverhead + l.records.Bytes() }

// Clone implements Value.
func (l *ListValue) Clone() Value {
	return &ListValue{*l.List.Clone(), l.records.Clone(), 0} // nothing else refers to the header that is moved
}

// Records returns the list's records for reading, or nil if it has none.
func (l *ListValue) Records() *ledger.Ledger { return l.records }

// Record gives the element at position i a record, unless r is zero.
func (l *ListValue) Record(i int, r policy.Record, clock int64) {
	if r.Deliveries == 0 {
		return
	}
	if l.records == nil {
		l.records = ledger.New(clock)
	}
	l.records.Set(i, r, clock, l)
}

// OldestEqual is Ledger.OldestEqual, and so needs a list that may be changed.
func (l *ListValue) OldestEqual(wanted []byte) ledger.Entry { return l.records.OldestEqual(wanted, l) }

// Restore puts back entries, at their new positions and with their old times, that
// were taken out of records, which the list had at that time.
func (l *ListValue) Restore(records *ledger.Ledger, entries []ledger.Entry) {
	for _, e := range entries {
		l.records = records
		records.Restore(e, l)
	}
}

func (l *ListValue) spliced(from, to, added int) {
	if l.records != nil {
		if l.records.Splice(from, to, added); l.records.Len() == 0 {
			l.records = nil
		}
	}
}

// PushFront adds a copy of v before the first element.
func (l *ListValue) PushFront(v []byte) {
	l.spliced(0, 0, 1)
	l.List.PushFront(v)
}

// PopFront removes and returns the first element.
func (l *ListValue) PopFront() []byte {
	l.spliced(0, 1, 0)
	return l.List.PopFront()
}

// PopBack removes and returns the last element.
func (l *ListValue) PopBack() []byte {
	if l.records != nil {
		l.spliced(l.Len()-1, l.Len(), 0)
	}
	return l.List.PopBack()
}

// Set replaces the element at position i with a new one, which has no record.
func (l *ListValue) Set(i int, v []byte) {
	l.spliced(i, i+1, 1)
	l.List.Set(i, v)
}

// Insert adds a copy of v at position i.
func (l *ListValue) Insert(i int, v []byte) {
	l.spliced(i, i, 1)
	l.List.Insert(i, v)
}

// DeleteRange removes the positions [from, to).
func (l *ListValue) DeleteRange(from, to int) {
	l.spliced(from, to, 0)
	l.List.DeleteRange(from, to)
}

// Remove deletes the first limit elements equal to v, or with fromBack the last,
// and returns how many it deleted. A limit of 0 deletes them all.
func (l *ListValue) Remove(v []byte, limit int, fromBack bool) int {
	if l.records == nil {
		return l.List.Remove(v, limit, fromBack)
	}
	walk, at, step := l.Forward(0), 0, 1
	if fromBack {
		walk, at, step = l.Backward(l.Len()-1), l.Len()-1, -1
	}
	var found []int
	for element := range walk {
		if bytes.Equal(element, v) {
			if found = append(found, at); len(found) == limit {
				break
			}
		}
		at += step
	}
	for removed, at := range found {
		if !fromBack {
			at -= removed
		}
		l.DeleteRange(at, at+1)
	}
	return len(found)
}

// The first byte of a list's piece. All elements come before any record.
const (
	elementsPiece = iota
	recordsPiece
)

// Dump implements Value. The cursor is a position in the list, to which the length
// is added once the records have begun.
func (l *ListValue) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	at, _ := binary.Uvarint(cursor)
	position := int(min(at, 2*uint64(l.Len())))
	if position >= l.Len() && l.records != nil {
		if dst, position = l.records.Dump(append(dst, recordsPiece), position-l.Len(), limit); position == 0 {
			return dst, nil
		}
		return dst, binary.AppendUvarint(nil, uint64(l.Len()+position))
	}
	dst = append(dst, elementsPiece)
	start := len(dst)
	for element := range l.Forward(position) {
		if len(dst) > start && len(dst)-start+len(element) > limit {
			break
		}
		dst = AppendField(dst, element)
		position++
	}
	if position >= l.Len() && l.records == nil {
		return dst, nil
	}
	return dst, binary.AppendUvarint(nil, uint64(position))
}

// Load implements Value.
func (l *ListValue) Load(payload []byte) error {
	if len(payload) == 0 || payload[0] > recordsPiece {
		return ErrCorrupt
	}
	if payload[0] == recordsPiece {
		if l.records == nil {
			l.records = ledger.New(0)
		}
		if !l.records.Load(payload[1:], l.Len()) {
			return ErrCorrupt
		}
		return nil
	}
	for payload = payload[1:]; len(payload) > 0; {
		element, rest, ok := CutField(payload)
		if !ok {
			return ErrCorrupt
		}
		l.PushBack(element)
		payload = rest
	}
	return nil
}
