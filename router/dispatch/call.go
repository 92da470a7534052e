package dispatch

import (
	"slices"

	"quolist/engine/slot"
	"quolist/engine/wire"
)

// Events that the router makes up itself. N is the shard at fault.
const (
	// refused: the call did not and will not run.
	refused wire.EventKind = 128 + iota
	// uncertain: it may have run, or may yet.
	uncertain
	// lost: the waiter went with its session, and must park again.
	lost
	// complete: a transaction has all its replies.
	complete
	// unblocked: CLIENT UNBLOCK; Flag asks for an error.
	unblocked
	// timedOut and hungUp: the client's deadline passed, or it is gone.
	timedOut
	hungUp
)

// reroutes reports whether an event has its command sent again by the newest map.
func reroutes(kind wire.EventKind) bool { return kind == wire.Moved || kind == lost }

type callKind uint8

const (
	runCall  callKind = iota // through the shard's log
	readCall                 // from the leader's memory
	txnCall                  // through the coordinator
)

// call is a client's open request. Dispatcher.mu guards it.
type call struct {
	id     uint64
	kind   callKind
	client *Client
	lane   *lane  // where it is sent
	ops    []byte // the client's, unchanged until the call ends
	ticket uint64
	moves  bool // a run that, once parked, may move an element for good

	sent  bool
	batch uint64 // a run's newest request went in this batch
	ended bool

	age        int  // ticks since it became active
	held       int  // ticks since its request was applied and not answered
	cancelling bool // a Cancel is on its way

	placed   bool // a run that has parked
	standIns []standIn
	stoodFor int // ticks since its first stand-in

	// Transactions only.
	user     []byte
	others   []*lane // the shards that will answer for their parts
	released bool    // queued on its lane
	decided  bool
	answered []*lane
	doubted  []*lane // whose answers may never come, and so are timed
}

// notice is an event for a client.
type notice struct {
	wire.Event
	lane *lane
}

func (c *call) involves(l *lane) bool { return c.lane == l || slices.Contains(c.others, l) }

// open registers a call. It fails at once if a shard it needs is known to be down.
func (d *Dispatcher) open(c *call) bool {
	d.lastID++
	c.id = d.lastID
	if l := c.blockedBy(0); l != nil {
		d.finish(c, wire.Event{Kind: refused, N: uint64(l.shard)})
		return false
	}
	d.active[c.id] = c
	return true
}

// run starts a run on a shard and returns its id.
func (d *Dispatcher) run(client *Client, shard slot.Shard, verb wire.Verb, ticket uint64, ops []byte) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.runLocked(client, shard, verb, ticket, ops)
}

func (d *Dispatcher) runLocked(client *Client, shard slot.Shard, verb wire.Verb, ticket uint64, ops []byte) uint64 {
	c := &call{client: client, lane: d.lane(shard), moves: verb == wire.Run && client.pipeline.startsWithMove()}
	if d.open(c) {
		c.lane.post(request{wire.Request{Verb: verb, ID: c.id, N: ticket, Ops: ops}, c}, true)
	}
	return c.id
}

// tell runs ops whose outcome nobody waits for.
func (d *Dispatcher) tell(shard slot.Shard, ops []byte) {
	d.lastID++
	d.lane(shard).post(request{Request: wire.Request{Verb: wire.Run, ID: d.lastID, Ops: ops}}, true)
}

// read starts a run of reads that skips the log.
func (d *Dispatcher) read(client *Client, shard slot.Shard, ops []byte) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &call{kind: readCall, client: client, lane: d.lane(shard), ops: ops}
	if d.open(c) {
		c.lane.queries = append(c.lane.queries, c)
		d.wake.Raise()
	}
	return c.id
}

// transact sends ops to the coordinator.
func (d *Dispatcher) transact(client *Client, shards []slot.Shard, ticket uint64, ops []byte) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := &call{kind: txnCall, client: client, lane: d.lane(slot.Control), ops: ops, ticket: ticket, user: client.user}
	for _, shard := range shards {
		c.others = append(c.others, d.lane(shard))
	}
	if d.open(c) {
		d.txnFloor()
		d.txns = append(d.txns, c)
		d.release(c)
	}
	return c.id
}

// release queues a transaction once each of its shards knows this router's
// session, through which its replies will come.
func (d *Dispatcher) release(c *call) {
	if !c.released && !slices.ContainsFunc(c.others, func(l *lane) bool { return l.fresh }) {
		c.released = true
		c.lane.queries = append(c.lane.queries, c)
		d.wake.Raise()
	}
}

// txnFloor returns the lowest id that a transaction still to be decided can have.
func (d *Dispatcher) txnFloor() uint64 {
	for len(d.txns) > 0 && (d.txns[0].ended || d.txns[0].decided) {
		d.txns[0], d.txns = nil, d.txns[1:]
	}
	if len(d.txns) == 0 {
		return d.lastID
	}
	return d.txns[0].id
}

func (d *Dispatcher) find(id uint64) *call {
	if c := d.active[id]; c != nil {
		return c
	}
	return d.parked[id]
}

// follow sends an Accept, Renew or Cancel for a parked run. It reports false if
// the run has ended, in which case its last event is with the client.
func (d *Dispatcher) follow(id uint64, verb wire.Verb) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.find(id)
	if c == nil {
		return false
	}
	if verb != wire.Renew {
		delete(d.parked, id)
		d.active[id] = c
		c.age, c.held, c.cancelling, c.batch = 0, 0, verb == wire.Cancel, c.lane.number+1
	}
	c.lane.post(request{Request: wire.Request{Verb: verb, ID: id}}, true)
	return true
}

// abandon ends a call whose client no longer waits. If a run pops something all
// the same, deliver sends it back.
func (d *Dispatcher) abandon(id uint64, urgent bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.find(id); c != nil {
		d.withdraw(c, urgent)
	}
}

func (d *Dispatcher) withdraw(c *call, urgent bool) {
	d.end(c)
	switch l := c.lane; {
	case c.kind != runCall:
	case !c.sent:
		l.unsent = slices.DeleteFunc(l.unsent, func(r request) bool { return r.call == c })
	case !c.cancelling:
		l.cancel(c.id, urgent)
	}
}

func (d *Dispatcher) end(c *call) {
	c.ended, c.ops = true, nil
	delete(d.active, c.id)
	delete(d.parked, c.id)
	if len(c.standIns) > 0 && d.displaced[c.id] == nil {
		d.cancelStandIns(c)
	}
}

// finish ends a call with its last event.
func (d *Dispatcher) finish(c *call, event wire.Event) {
	if c.placed && reroutes(event.Kind) {
		d.displace(c)
	}
	d.end(c)
	event.ID = c.id
	c.client.notify(notice{event, c.lane}, true)
}

func (l *lane) cancel(id uint64, urgent bool) {
	l.post(request{Request: wire.Request{Verb: wire.Cancel, ID: id}}, urgent)
}

// confirm tells a shard how many replies of a run were written.
func (l *lane) confirm(id, written uint64, putBack bool) {
	l.post(request{Request: wire.Request{Verb: wire.Confirm, ID: id, N: written}}, putBack)
}

// deliver passes a shard's event to the client that waits for it.
func (d *Dispatcher) deliver(l *lane, event wire.Event) {
	c := d.find(event.ID)
	switch {
	case event.Kind == wire.Published:
		d.publish(event)
	case event.Kind == wire.StoodIn:
		d.claim(standIn{l, event.ID}, event.N)
	case c == nil:
		if event.Kind == wire.Done && event.Flag {
			l.confirm(event.ID, 0, true)
		}
	case c.kind == txnCall:
		d.deliverPart(c, l, event)
	case event.Kind == wire.Parked || event.Kind == wire.Offered:
		if c.placed = true; event.Kind == wire.Parked && !c.cancelling {
			delete(d.active, c.id)
			d.parked[c.id] = c
		}
		c.client.notify(notice{event, l}, true)
	default:
		d.finish(c, event)
	}
}

// deliverPart passes on a transaction's verdict or one shard's replies, which
// come in any order. The last is followed by complete.
func (d *Dispatcher) deliverPart(c *call, l *lane, event wire.Event) {
	if event.Kind == wire.Refused {
		d.finish(c, event)
		return
	}
	c.client.notify(notice{event, l}, false)
	if event.Kind == wire.Done {
		c.answered = append(c.answered, l)
	} else {
		// A script, or a newer slot map, may have brought in other shards.
		named := c.others
		c.decided, c.others = true, nil
		for parts := wire.Decoder(event.Parts); parts.More(); {
			var shard slot.Shard
			wire.Number(&parts, &shard)
			part := d.lane(shard)
			c.others = append(c.others, part)
			// Its replies went nowhere if the plan ran before the session opened.
			if (part.fresh || part.opened >= c.id) && !slices.Contains(named, part) && part != l {
				c.doubted, c.age = append(c.doubted, part), 0
			}
		}
	}
	if c.decided && len(c.answered) == len(c.others) {
		d.finish(c, wire.Event{Kind: complete})
	}
}
