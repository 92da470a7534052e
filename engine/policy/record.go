package policy

import (
	"encoding/binary"
	"math"

	"quolist/engine/command"
)

// Record is what a list knows of one element beyond its bytes. An element that is
// in flight has a source; one that was reclaimed has only its count. Most have the
// zero Record.
type Record struct {
	Deliveries uint32
	InFlight   bool
	Source     string
	Left       bool // the end of Source that it came from
}

// Deliver returns the tags, in the order pushed, of n elements that m takes to a
// list with RECLAIM-AFTER. earlier is their tags in the order taken, or nil. Moving
// on while in flight starts a new stage of work, with a count of its own.
func Deliver(m command.Move, n int, earlier [][]byte) [][]byte {
	tags, source := make([][]byte, n), string(m.Source)
	for i := range tags {
		r := Record{Deliveries: 1, InFlight: true, Source: source, Left: m.FromLeft}
		if earlier != nil {
			if before := ParseTag(earlier[i]); !before.InFlight {
				r.Deliveries += before.Deliveries
			}
		}
		tags[i] = r.Tag()
	}
	tags, _ = m.Arrange(tags)
	return tags
}

// Return says where the policy sends an element that is overdue, and with what
// record. A dead letter goes to the tail of its list, and has none.
func (p *Policy) Return(r Record) (key []byte, left bool, kept Record) {
	if p.MaxDeliveries != 0 && int64(r.Deliveries) >= p.MaxDeliveries {
		return p.DeadLetter, false, Record{}
	}
	return []byte(r.Source), r.Left, Record{Deliveries: r.Deliveries}
}

// Tag returns the record as it travels between lists: nothing for the zero Record,
// else the count and, if in flight, the end and the source.
func (r Record) Tag() []byte {
	if r.Deliveries == 0 {
		return nil
	}
	tag := binary.AppendUvarint(nil, uint64(r.Deliveries))
	switch {
	case !r.InFlight:
	case r.Left:
		tag = append(append(tag, 'L'), r.Source...)
	default:
		tag = append(append(tag, 'R'), r.Source...)
	}
	return tag
}

// ParseTag undoes Tag. Anything else gives some valid Record.
func ParseTag(tag []byte) Record {
	n, width := binary.Uvarint(tag)
	if n == 0 {
		return Record{}
	}
	r := Record{Deliveries: uint32(min(n, math.MaxInt32))}
	if tag = tag[width:]; len(tag) > 0 {
		r.InFlight, r.Left, r.Source = true, tag[0] == 'L', string(tag[1:])
	}
	return r
}

// Zip puts each element after its tag, which is how they travel together.
func Zip(tags, elements [][]byte) [][]byte {
	pairs := make([][]byte, 0, 2*len(elements))
	for i, element := range elements {
		pairs = append(pairs, tags[i], element)
	}
	return pairs
}

// Unzip undoes Zip.
func Unzip(pairs [][]byte) (tags, elements [][]byte) {
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		tags, elements = append(tags, pairs[0]), append(elements, pairs[1])
	}
	return tags, elements
}

// ErrLongSource refuses a move whose elements would each have to remember a long name.
const ErrLongSource command.Error = "ERR a list with RECLAIM-AFTER takes elements only from a source whose name has at most 1024 bytes"

// CanTrack reports whether the elements of a move can be given records.
func CanTrack(m command.Move) bool { return len(m.Source) <= maxNameLength }
