package wire

import "quolist/engine/slot"

// SlotRange is the slots from From up to, but not including, To.
type SlotRange struct{ From, To slot.Slot }

// Code implements Message.
func (r *SlotRange) Code(c *Coder) {
	Number(c, &r.From)
	if Number(c, &r.To); r.From > r.To || r.To > slot.Count {
		*r = SlotRange{}
		c.Fail()
	}
}

// Empty reports whether the range has no slots.
func (r SlotRange) Empty() bool { return r.From == r.To }

// Has reports whether a key's slot is in the range.
func (r SlotRange) Has(key []byte) bool {
	if r.Empty() {
		return false
	}
	s := slot.Of(key)
	return r.From <= s && s < r.To
}

// Change is one step in rebuilding keys elsewhere: a piece of a value or, if Op
// is set, a command to repeat. A value's pieces are consecutive. Times on the
// shard's clock, in values too, count from the start of the export.
type Change struct {
	Key      Key
	Payload  []byte
	Last     bool // the value is complete
	ExpireAt int64

	Op    []byte
	Time  int64
	Clock int64
	Seed  uint64
}

// Code implements Message.
func (ch *Change) Code(c *Coder) {
	if c.Bytes(&ch.Op); len(ch.Op) > 0 {
		Number(c, &ch.Time)
		Number(c, &ch.Clock)
		Number(c, &ch.Seed)
		return
	}
	ch.Key.Code(c)
	c.Bool(&ch.Last)
	Number(c, &ch.ExpireAt)
	c.Bytes(&ch.Payload)
}

// Export asks a replica for the next part of a copy of its keys. Nothing is logged.
type Export struct {
	ID Epoch
	// Number counts the requests. The first starts the export, and gets no changes.
	Number uint64
	// Slots are exported with all later changes to them. Left empty, the whole
	// shard is, as it stands.
	Slots SlotRange
	// Held, if set, is an epoch whose holds the replica must have taken.
	Held Epoch
	// Idle asks for no changes: it only keeps the export from being dropped.
	Idle bool
}

// Code implements Message.
func (e *Export) Code(c *Coder) {
	e.ID.Code(c)
	Number(c, &e.Number)
	e.Slots.Code(c)
	e.Held.Code(c)
	c.Bool(&e.Idle)
}

// ExportResult answers an Export.
type ExportResult struct {
	// Slots is the start of the range asked for that is small enough to move at once.
	Slots SlotRange
	// More says that further changes are waiting.
	More bool
	// Settled says that the slots are held and no pop from them can be put back.
	Settled bool
	// Age is how far the shard's clock has advanced since the export started.
	Age int64
	// Tickets is the last ticket that the shard has given out.
	Tickets uint64
	// Guests, once Settled, are the ops that recreate the slots' waiters and watches.
	Guests  []byte
	Changes []byte
}

// Code implements Message.
func (r *ExportResult) Code(c *Coder) {
	r.Slots.Code(c)
	c.Bool(&r.More)
	c.Bool(&r.Settled)
	Number(c, &r.Age)
	Number(c, &r.Tickets)
	c.Bytes(&r.Guests)
	c.Rest(&r.Changes)
}

// Import logs changes to keys that a shard builds on the side, unseen until a
// plan adopts them. It is answered by a StepResult.
type Import struct {
	ID Epoch
	// Number counts the parts. The first discards any earlier import.
	Number uint64
	// Seal, on the last part, is the epoch whose plan will adopt the keys.
	Seal    Epoch
	Changes []byte
}

// Code implements Message.
func (m *Import) Code(c *Coder) {
	m.ID.Code(c)
	Number(c, &m.Number)
	m.Seal.Code(c)
	c.Rest(&m.Changes)
}
