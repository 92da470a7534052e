package ledger

import (
	"encoding/binary"

	"quolist/engine/policy"
	"quolist/engine/wire"
)

// A piece is the ledger's zero and next time, then for each record its position,
// its tag and, if it is in flight, its time.

// Dump appends about limit bytes of the records from a position on, and returns
// the position to go on from, or 0 after the last.
func (l *Ledger) Dump(dst []byte, from, limit int) (piece []byte, next int) {
	start := len(dst)
	c := wire.Encoder(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(l.zero)), uint64(l.next)))
	for e := range l.From(from) {
		if next != 0 && len(c.Buffer())-start > limit {
			return c.Buffer(), next
		}
		e.Since, next = e.Since-l.zero, e.Position+1
		e.code(&c)
	}
	return c.Buffer(), 0
}

func (e *Entry) code(c *wire.Coder) {
	tag := e.Tag()
	wire.Number(c, &e.Position)
	if c.Bytes(&tag); c.Decoding() {
		e.Record = policy.ParseTag(tag)
	}
	if e.InFlight {
		wire.Number(c, &e.Since)
	}
}

// Load adds the next piece that Dump gave, and reports whether it makes sense for
// a list of the given length.
func (l *Ledger) Load(piece []byte, length int) bool {
	l.index = nil
	c := wire.Decoder(piece)
	wire.Number(&c, &l.zero)
	wire.Number(&c, &l.next)
	for c.More() {
		var e Entry
		e.code(&c)
		if e.Deliveries == 0 || e.Position < l.root.span() || e.Position >= length || e.InFlight && (e.Since < 0 || e.Since >= l.next) {
			return false
		}
		l.put(e.Position, e.Record, e.Since, nil)
	}
	return !c.Failed() && l.root != nil && l.next >= 0 && l.next < never/2
}
