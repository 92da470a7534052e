package dispatch

import (
	"hash/maphash"
	"slices"
	"sync/atomic"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
)

// hints remembers which keys gave an element when last tried. A wrong hint costs
// a round and nothing else.
type hints [1024]atomic.Bool

var hintSeed = maphash.MakeSeed()

func (h *hints) of(key []byte) *atomic.Bool { return &h[maphash.Bytes(hintSeed, key)%uint64(len(h))] }

// across is a blocking command whose keys lie on several shards.
type across struct {
	*Client
	spec *command.Spec
	op   wire.Op
	keys []int
}

func (c *Client) across() across {
	spec, parsed := c.pipeline.parse(c.pipeline.head)
	op := *parsed
	op.Args = slices.Clone(op.Args)
	for at, id := range c.parking.ids {
		op.Args[at] = id
	}
	return across{c, spec, op, spec.KeyIndexes(nil, op.Args)}
}

func (a across) owner(key []byte) slot.Shard { return a.pipeline.m.Owner(slot.Of(key)) }

// narrowed encodes the command with only some of its keys.
func (a across) narrowed(keys []int) []byte {
	op := a.op
	op.Args = a.spec.Narrow(op.Args, keys)
	return op.Append(nil)
}

// parkOnAll sends posts for the keys that have none.
func (a across) parkOnAll(w *parking, verb wire.Verb) {
	for _, part := range span.Parts(a.owner, a.op.Args, w.unposted(a.keys)) {
		for _, keys := range w.byTicket(part.Keys) {
			a.park(w, part.Shard, verb, keys, a.narrowed(keys))
		}
	}
}

// byTicket groups the keys that can share a post. Each shard numbers its own
// tickets, so when a slot move brings keys together, one key's ticket would be the
// wrong place in another's line.
func (w *parking) byTicket(keys []int) (groups [][]int) {
	if w.tickets == nil {
		return [][]int{keys}
	}
	for i, k := range keys {
		ticket := w.ticket(keys[i : i+1])
		if g := slices.IndexFunc(groups, func(group []int) bool { return w.ticket(group) == ticket }); g >= 0 {
			groups[g] = append(groups[g], k)
		} else {
			groups = append(groups, []int{k})
		}
	}
	return groups
}

// popAcross is a blocking pop over several shards. It first goes through the keys
// in order. Once each has been seen empty none has priority any more, so it then
// waits on all, and takes the first offer.
func (c *Client) popAcross(w *parking) error {
	a := c.across()
	if !w.begun() {
		if n := a.popInOrder(); n.Kind != wire.Empty {
			return c.conclude(n)
		}
	}
	for {
		a.parkOnAll(w, wire.Watch)
		n := c.wait(w)
		if n.Kind == wire.Offered {
			if n = c.accept(w, n.ID); n.Kind == wire.Parked {
				continue
			}
		}
		if !w.goesOn(n) {
			return c.finishWait(w, n)
		}
		c.leave(w, 0)
	}
}

// accept takes a post's offer. It gives Parked if the element has gone meanwhile.
func (c *Client) accept(w *parking, id uint64) notice {
	// Holding a second offer meanwhile could deadlock with another waiter.
	c.leave(w, id)
	c.dispatcher.follow(id, wire.Accept)
	for {
		if n := c.await(id); n.Kind != wire.Offered {
			w.posts[0].open = n.Kind == wire.Parked
			return n
		}
	}
}

// goesOn reports whether the command must park again after an event. A null
// needs an instant at which all of the keys were empty, so after a timeout it
// waits on for as long as it keeps seeing elements that others take.
func (w *parking) goesOn(n notice) bool { return n.Kind == timedOut && n.Flag && !w.interrupted }

// popInOrder pops from the first key that has an element, or returns Empty.
func (a across) popInOrder() notice {
	d := a.dispatcher
	keys := a.keys
	if first := a.op.Args[keys[0]]; d.hints.of(first).Load() {
		if n := a.probe(keys[0]); n.Kind != wire.Empty {
			return n
		}
		keys = keys[1:]
	}
	for _, k := range a.mayExist(keys) {
		if n := a.probe(k); n.Kind != wire.Empty {
			return n
		}
	}
	return notice{Event: wire.Event{Kind: wire.Empty}}
}

func (a across) probe(k int) notice {
	d, key := a.dispatcher, a.op.Args[k]
	n := a.await(d.run(a.Client, a.owner(key), wire.Probe, 0, a.narrowed([]int{k})))
	d.hints.of(key).Store(n.Kind == wire.Done)
	return n
}

var existsName = []byte("exists")

// mayExist returns the keys that a read, which writes to no disk, did not find
// absent. It stops waiting once it knows of a first one that exists.
func (a across) mayExist(keys []int) (found []int) {
	d := a.dispatcher
	reads := map[uint64][]int{}
	for _, part := range span.Parts(a.owner, a.op.Args, keys) {
		var ops []byte
		for _, k := range part.Keys {
			op := wire.Op{DB: a.op.DB, Index: uint32(k), Args: [][]byte{existsName, a.op.Args[k]}}
			ops = op.Append(ops)
		}
		reads[d.read(a.Client, part.Shard, ops)] = part.Keys
	}
	answered, absent := map[int]bool{}, map[int]bool{}
	for next := 0; next < len(keys) && (!answered[keys[next]] || absent[keys[next]]); {
		if answered[keys[next]] {
			next++
			continue
		}
		n := a.receive()
		for _, k := range reads[n.ID] {
			answered[k] = true
		}
		if _, ours := reads[n.ID]; !ours {
			a.discard(n)
			continue
		}
		delete(reads, n.ID)
		for k, reply := range wire.Replies(n.Data) {
			absent[int(k)] = string(reply) == ":0\r\n"
		}
	}
	for id := range reads {
		d.abandon(id, false)
	}
	for _, k := range keys {
		if !absent[k] {
			found = append(found, k)
		}
	}
	return found
}

// moveAcross is a blocking move between shards that found nothing to take. It
// waits in its source's line, and answers an offer with a transaction.
func (c *Client) moveAcross(w *parking) error {
	a, d, p := c.across(), c.dispatcher, &c.pipeline
	source := a.keys[:1]
	for {
		if len(w.posts) == 0 {
			c.park(w, a.owner(a.op.Args[source[0]]), wire.Watch, source, p.bytes(p.head, p.head+1))
		}
		n := c.wait(w)
		switch {
		case n.Kind == wire.Offered:
			if err := c.transact(p.head+1, w.ticket(source)); err != nil || len(c.replies) > 0 {
				// A move that succeeded has left the line already.
				d.abandon(n.ID, err != nil || c.replies[0][0] == '-')
				w.posts = w.posts[:0]
				return err
			}
			if !d.follow(n.ID, wire.Renew) {
				w.posts = w.posts[:0]
			}
		case w.goesOn(n):
			c.leave(w, 0)
		default:
			return c.finishWait(w, n)
		}
	}
}

// readAcross is a blocking XREAD over several shards that found nothing. It takes
// nothing away, so it can simply run on each and keep the first answer.
func (c *Client) readAcross(w *parking) error {
	c.across().parkOnAll(w, wire.Run)
	return c.finishWait(w, c.wait(w))
}
