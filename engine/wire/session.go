package wire

import "encoding/binary"

// SessionID is chosen at random by a router process, which uses it with every
// shard. Results of cross-shard work find their way back by it.
type SessionID uint64

// Attach opens a router's session with a shard, or resumes it with a new leader
// or over a new link.
type Attach struct {
	Session SessionID
	// Generation tells a session from the expired ones that had its id.
	Generation uint64
	// Fresh permits creating the session. A router sets it only until the first
	// answer, so an expired session is refused and never silently reopened.
	Fresh bool
	// Owner is the router's link id. An owner has one session at a time.
	Owner string
	// Drop is SessionRef.Drop for the owner's previous session.
	Drop bool
	// Received is how much of the event stream the router has.
	Received uint64
}

// Code implements Message.
func (a *Attach) Code(c *Coder) {
	Number(c, &a.Session)
	Number(c, &a.Generation)
	c.Bool(&a.Fresh)
	c.Text(&a.Owner)
	c.Bool(&a.Drop)
	Number(c, &a.Received)
}

// SessionRef names the session that is detached or ended.
type SessionRef struct {
	Session    SessionID
	Generation uint64
	// Drop discards unconfirmed pops instead of putting them back.
	Drop bool
}

// Code implements Message.
func (r *SessionRef) Code(c *Coder) {
	Number(c, &r.Session)
	Number(c, &r.Generation)
	c.Bool(&r.Drop)
}

// Batch carries requests from all of a router's clients. A shard applies each
// Number once, in order.
type Batch struct {
	Session    SessionID
	Generation uint64
	Number     uint64
	Received   uint64 // the shard may forget the event stream up to here
	Requests   []byte
}

// Code implements Message.
func (b *Batch) Code(c *Coder) {
	Number(c, &b.Session)
	Number(c, &b.Generation)
	Number(c, &b.Number)
	Number(c, &b.Received)
	c.Rest(&b.Requests)
}

// Verb says what a Request asks.
type Verb uint8

// The verbs. The first three start a run: consecutive ops of one connection.
const (
	// Run executes the ops in order. Only the first may park; the run ends
	// early at one that parks, would park or has moved, and the router sends
	// the remainder again. N is a ticket to park under, or 0.
	Run Verb = iota + 1
	// Probe is Run, but answers Empty instead of parking.
	Probe
	// Watch parks one op without running it, to be Offered an element when its
	// turn comes. N is a ticket to park under, or 0.
	Watch
	// Accept runs an Offered op. It ends in Done, unless it is Parked again.
	Accept
	// Renew gives an offer back and asks for the next.
	Renew
	// Cancel withdraws a run that is parked or queued behind a hold.
	Cancel
	// Confirm says that the replies with an index below N reached the client.
	// What the run's other replies popped goes back.
	Confirm
	// GiveUp is Cancel for a run that is held up. One that has come free and parked
	// meanwhile keeps its place.
	GiveUp
)

// Request is one item of a Batch.
type Request struct {
	Verb Verb
	ID   uint64 // of the run; unique within the router
	N    uint64
	Ops  []byte
}

// Code implements Message.
func (r *Request) Code(c *Coder) {
	Number(c, &r.Verb)
	Number(c, &r.ID)
	Number(c, &r.N)
	c.Bytes(&r.Ops)
}

// EventKind says what became of a run.
type EventKind uint8

// The kinds of Event. All but Parked, Offered, Published and StoodIn end their run.
const (
	// Done carries replies in Data. Flag: they hold pops and need a Confirm.
	Done EventKind = iota + 1
	// Parked gives the waiter's ticket in N. It also answers an Accept that found
	// nothing to take. For a read of streams, Data is the op with "$" resolved.
	Parked
	// Offered invites an Accept.
	Offered
	// Empty says that a Probe found nothing to take.
	Empty
	// Cancelled says that nothing ran. Flag: there may have been elements
	// for the waiter all along, had its turn come.
	Cancelled
	// Moved says that nothing ran, because a key belongs to another shard.
	Moved
	// NeedsLog says that an unlogged read met a held or expired key.
	NeedsLog
	// Planned says that the first N ops of a Txn are committed. Data holds the
	// replies computed by the coordinator; a Done event from each shard
	// in Parts will follow, or has come already.
	Planned
	// Refused says that a Txn did not and will not run; N is the silent shard.
	Refused
	// Published carries a pub/sub message: N bytes of channel, then the payload.
	Published
	// StoodIn says that a stand-in with this ID keeps a place for run N, until a
	// Cancel, or until a run parks there with its ticket.
	StoodIn
)

// Event is one item of the stream from a shard to a session.
type Event struct {
	Kind  EventKind
	Flag  bool
	ID    uint64
	N     uint64
	Parts []byte // shard numbers, as varints
	Data  []byte
}

// Code implements Message.
func (e *Event) Code(c *Coder) {
	Number(c, &e.Kind)
	c.Bool(&e.Flag)
	Number(c, &e.ID)
	Number(c, &e.N)
	c.Bytes(&e.Parts)
	c.Bytes(&e.Data)
}

// EventRoom is enough for what precedes the Data of an event that has no Parts.
const EventRoom = 4 * binary.MaxVarintLen64

// EncodeAround encodes an event that has no Parts without copying its Data, which
// is taken to be buf[EventRoom:]. It overwrites the room, and returns a tail of buf.
func (e Event) EncodeAround(buf []byte) []byte {
	e.Data = nil
	c := Encoder(buf[:0:EventRoom])
	e.Code(&c)
	// Data is the last field, so the last byte is its length.
	head := binary.AppendUvarint(c.buf[:len(c.buf)-1], uint64(len(buf)-EventRoom))
	encoded := buf[EventRoom-len(head):]
	copy(encoded, head)
	return encoded
}

// The kind argument of _subscribe.
const (
	ByChannel = "channel"
	ByPattern = "pattern"
)
