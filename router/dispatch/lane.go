package dispatch

import (
	"slices"

	"quolist/engine/bulk"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/raft/link"
)

const (
	// batchBytes caps a batch, except that one request always fits.
	batchBytes = 1 << 20
	// unconfirmedBytes of events are confirmed at once, since every replica keeps them.
	unconfirmedBytes = 4 << 20
)

// lane is a router's session with one shard. Dispatcher.mu guards it.
type lane struct {
	dispatcher *Dispatcher
	shard      slot.Shard

	generation uint64
	fresh      bool   // no shard has been heard to know this generation
	opened     uint64 // the newest call when one first was

	conn     *link.Conn // to the leader; nil while there is none
	reign    uint64
	attempt  uint64
	attached bool
	ending   bool

	// A request is numbered only when it is first sent, so that one still in
	// unsent can be refused for certain.
	unsent    []request
	due       bool    // unsent holds something urgent, or a batch is wanted anyway
	unapplied []batch // sent, oldest first
	number    uint64  // of the newest batch
	applied   uint64
	queries   []*call // reads and transactions to send; they need no number

	received  uint64 // bytes of whole events taken from the stream
	confirmed uint64 // how many of them the shard has been told of
	partial   []byte // the start of an event whose end is still to come

	stalled int // ticks without progress, while unattached or owed an answer
}

type request struct {
	wire.Request
	call *call // nil unless the request starts a call
}

type batch struct {
	number   uint64
	requests []byte
}

// send wraps head and body, which together are the message, for the leader.
func (l *lane) send(kind link.Kind, head wire.Message, body []byte) {
	wrapped := wire.Envelope{Shard: l.shard, Reign: l.reign, Attempt: l.attempt}.Wrap(head)
	d := l.dispatcher
	if !d.flushing {
		l.conn.Send(kind, wrapped, body)
		return
	}
	if l.conn.Queue(kind, wrapped, body); !slices.Contains(d.unwritten, l.conn) {
		d.unwritten = append(d.unwritten, l.conn)
	}
}

// post queues a request. One that is not urgent waits a little for company.
func (l *lane) post(req request, urgent bool) {
	d := l.dispatcher
	l.unsent = append(l.unsent, req)
	if urgent {
		l.hurry()
	} else if !d.lazySet {
		d.lazySet = true
		d.lazy.Reset(confirmDelay)
	}
}

// hurry has a batch sent, even an empty one.
func (l *lane) hurry() {
	l.due = true
	l.dispatcher.wake.Raise()
}

func (l *lane) flush() {
	if !l.attached {
		return
	}
	if len(l.queries) > 0 {
		l.flushQueries()
	}
	for rest := l.unsent; l.due; l.due = len(rest) > 0 {
		n, size := 0, 0
		for ; n < len(rest) && (n == 0 || size+len(rest[n].Ops) < batchBytes); n++ {
			size += len(rest[n].Ops) + 24
		}
		l.number++
		c := wire.Encoder(make([]byte, 0, size))
		for i := range n {
			if rest[i].Code(&c); rest[i].call != nil {
				rest[i].call.sent, rest[i].call.batch = true, l.number
			}
		}
		b := batch{l.number, c.Buffer()}
		l.unapplied = append(l.unapplied, b)
		l.sendBatch(b)
		if rest = rest[n:]; len(rest) == 0 {
			clear(l.unsent)
			l.unsent = l.unsent[:0]
		}
	}
}

func (l *lane) sendBatch(b batch) {
	l.confirmed = l.received
	l.send(wire.KindBatch, &wire.Batch{
		Session: l.dispatcher.session, Generation: l.generation, Number: b.number, Received: l.received,
	}, b.requests)
}

func (l *lane) flushQueries() {
	d := l.dispatcher
	var reads, txns wire.Coder
	for _, c := range l.queries {
		switch {
		case c.ended:
		case c.kind == readCall:
			c.sent = true
			(&wire.Request{Verb: wire.Run, ID: c.id, Ops: c.ops}).Code(&reads)
		default:
			c.sent = true
			(&wire.Txn{Session: d.session, ID: c.id, Floor: d.txnFloor(), Ticket: c.ticket, User: c.user, Ops: c.ops}).Code(&txns)
		}
	}
	clear(l.queries)
	l.queries = l.queries[:0]
	if len(reads.Buffer()) > 0 {
		var head wire.Reads
		if d.config.Term != nil {
			head.Term = d.config.Term(l.shard)
		}
		l.send(wire.KindReads, &head, reads.Buffer())
	}
	if len(txns.Buffer()) > 0 {
		l.send(wire.KindTxns, nil, txns.Buffer())
	}
}

func (l *lane) onLeading(conn *link.Conn, env wire.Envelope) {
	if env.Reign > l.reign || env.Reign == l.reign && conn != l.conn {
		l.conn, l.reign = conn, env.Reign
		l.attach()
	}
}

func (l *lane) onResigned(_ *link.Conn, env wire.Envelope) {
	if env.Reign >= l.reign {
		l.detach()
		l.reign = env.Reign + 1 // a late announcement of that reign is void
	}
}

func (l *lane) detach() {
	l.conn, l.attached = nil, false
	l.attempt++
}

func (l *lane) attach() {
	d := l.dispatcher
	l.attached, l.ending = false, false
	l.attempt++
	l.partial = nil
	if !d.closing || !l.fresh {
		l.send(wire.KindAttach, &wire.Attach{
			Session: d.session, Generation: l.generation, Fresh: l.fresh,
			Owner: string(d.config.Mesh.Self()), Received: l.received,
		}, nil)
	}
}

func (l *lane) onStream(_ *link.Conn, env wire.Envelope) {
	var stream wire.Stream
	c := wire.Decoder(env.Body)
	if stream.Code(&c); env.Attempt != l.attempt {
		return
	}
	if stream.Applied > l.applied {
		l.applied, l.stalled = stream.Applied, 0
		l.unapplied = slices.DeleteFunc(l.unapplied, func(b batch) bool { return b.number <= l.applied })
	}
	events := stream.Events
	if l.partial != nil {
		events = bulk.Append(l.partial, events)
	}
	l.partial = l.dispatch(events)
	l.received += uint64(len(events) - len(l.partial))
	if !l.attached {
		l.resume()
	}
	if l.received-l.confirmed > unconfirmedBytes {
		l.hurry()
	}
}

// dispatch hands out whole events, and returns the bytes of an unfinished one.
func (l *lane) dispatch(events []byte) (partial []byte) {
	for c := wire.Decoder(events); c.More(); {
		partial = c.Buffer()
		var event wire.Event
		if event.Code(&c); c.Failed() {
			return partial
		}
		l.dispatcher.deliver(l, event)
	}
	return nil
}

// resume sends a new leader everything that is unanswered.
func (l *lane) resume() {
	d := l.dispatcher
	if l.fresh {
		l.opened = d.lastID
	}
	l.attached, l.fresh, l.stalled = true, false, 0
	for _, b := range l.unapplied {
		l.sendBatch(b)
	}
	for _, c := range d.active {
		if c.lane == l && c.kind != runCall && c.sent && !c.decided && !slices.Contains(l.queries, c) {
			l.queries = append(l.queries, c)
		}
		if c.kind == txnCall {
			d.release(c)
		}
	}
	l.flush()
}

func (l *lane) onAnswers(_ *link.Conn, env wire.Envelope) {
	if env.Attempt == l.attempt {
		l.dispatch(env.Body)
	}
}

// onExpired starts a new session. Whatever the old one may have done is unknown.
func (l *lane) onExpired(_ *link.Conn, env wire.Envelope) {
	d := l.dispatcher
	if env.Attempt != l.attempt {
		return
	}
	if !d.closing {
		d.config.Log.Warn("the session expired while this router was cut off; opening a new one", "shard", l.shard)
	}
	l.endSessionCalls()
	l.generation++
	l.fresh, l.unapplied, l.partial = true, nil, nil
	l.number, l.applied, l.received, l.confirmed = 0, 0, 0, 0
	if l.shard == slot.Control {
		d.resubscribe()
	}
	l.attach()
}

// endSessionCalls ends the calls whose answers were to come through the session.
func (l *lane) endSessionCalls() {
	d := l.dispatcher
	for _, c := range d.parked {
		switch {
		case c.lane != l:
		case c.moves: // no put-back undoes a move
			d.finish(c, wire.Event{Kind: uncertain, N: uint64(l.shard)})
		default:
			d.finish(c, wire.Event{Kind: lost})
		}
	}
	for _, c := range d.active {
		if c.kind != readCall && c.sent && c.involves(l) {
			d.finish(c, wire.Event{Kind: uncertain, N: uint64(l.shard)})
		}
	}
}
