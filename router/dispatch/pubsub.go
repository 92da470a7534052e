package dispatch

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// Message is a published message, for one subscription.
type Message struct {
	Pattern, Channel, Payload []byte
	ByPattern                 bool
}

// topics lists this router's subscribers by channel or by pattern. The control
// group knows only how many there are.
type topics map[string]map[*Client]struct{}

func (d *Dispatcher) topicsOf(pattern bool) topics {
	if pattern {
		return d.topics[1]
	}
	return d.topics[0]
}

// inRuns cuts names into groups that each fit one run.
func inRuns(names []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for rest := names; len(rest) > 0; {
			n := 0
			for size := 0; n < min(len(rest), runLength) && size < runBytes; n++ {
				size += len(rest[n])
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// counts returns the ops that tell the control group the names' current counts.
// They must be posted before d.mu is released, or they could overtake newer ones.
func (d *Dispatcher) counts(pattern bool, names []string) (ops []byte) {
	kind := wire.ByChannel
	if pattern {
		kind = wire.ByPattern
	}
	op := wire.Op{Flags: wire.Silent, Args: [][]byte{[]byte("_subscribe"), []byte(kind), nil, nil}}
	for _, name := range names {
		op.Args[2] = append(op.Args[2][:0], name...)
		op.Args[3] = strconv.AppendInt(op.Args[3][:0], int64(len(d.topicsOf(pattern)[name])), 10)
		ops = op.Append(ops)
	}
	return ops
}

// Subscribe returns once every later message for the names will be delivered. The
// client must have none of them yet, and has none after an error.
func (c *Client) Subscribe(pattern bool, names []string) error {
	sent := 0
	for group := range inRuns(names) {
		id, ok := c.subscribe(pattern, group)
		if ok {
			sent += len(group)
		}
		if !ok || c.await(id).Kind != wire.Done {
			c.unsubscribe(pattern, names[:sent], false)
			return failure(wire.Event{Kind: refused})
		}
	}
	return nil
}

// subscribe returns the id of the run that says so, unless the control group is down.
func (c *Client) subscribe(pattern bool, names []string) (id uint64, ok bool) {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lane(slot.Control).down() {
		return 0, false
	}
	all := d.topicsOf(pattern)
	for _, name := range names {
		if all[name] == nil {
			all[name] = map[*Client]struct{}{}
		}
		all[name][c] = struct{}{}
		c.topics[subscription{pattern, name}] = struct{}{}
	}
	return d.runLocked(c, slot.Control, wire.Run, 0, d.counts(pattern, names)), true
}

type subscription struct {
	pattern bool
	name    string
}

// Unsubscribe stops deliveries for the names. Unless the control group is out of
// reach, no PUBLISH that starts afterwards counts this client.
func (c *Client) Unsubscribe(pattern bool, names []string) { c.unsubscribe(pattern, names, true) }

func (c *Client) unsubscribe(pattern bool, names []string, wait bool) {
	for group := range inRuns(names) {
		if id, ok := c.leaveTopics(pattern, group, wait); ok && c.await(id).Kind != wire.Done {
			// The run may have been withdrawn, and the counts must arrive some time.
			wait = false
			c.leaveTopics(pattern, group, wait)
		}
	}
}

// leaveTopics returns the id of the run that says so, if there is one to wait for.
func (c *Client) leaveTopics(pattern bool, names []string, wait bool) (id uint64, ok bool) {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.topicsOf(pattern)
	for _, name := range names {
		delete(c.topics, subscription{pattern, name})
		if delete(all[name], c); len(all[name]) == 0 {
			delete(all, name)
		}
	}
	ops := d.counts(pattern, names)
	if !wait || !d.lane(slot.Control).attached {
		d.tell(slot.Control, ops)
		return 0, false
	}
	return d.runLocked(c, slot.Control, wire.Run, 0, ops), true
}

// unsubscribeAll is for a client that is closing, and so does not wait.
func (c *Client) unsubscribeAll() {
	for _, pattern := range []bool{false, true} {
		var names []string
		for s := range c.topics {
			if s.pattern == pattern {
				names = append(names, s.name)
			}
		}
		c.unsubscribe(pattern, names, false)
	}
}

// resubscribe tells a new session of the old one's subscribers.
func (d *Dispatcher) resubscribe() {
	for _, pattern := range []bool{false, true} {
		for group := range inRuns(slices.Collect(maps.Keys(d.topicsOf(pattern)))) {
			d.tell(slot.Control, d.counts(pattern, group))
		}
	}
}

func (d *Dispatcher) publish(event wire.Event) {
	split := min(event.N, uint64(len(event.Data)))
	m := Message{Channel: event.Data[:split], Payload: event.Data[split:]}
	for c := range d.topicsOf(false)[string(m.Channel)] {
		c.socket.Deliver(m)
	}
	m.ByPattern = true
	for pattern, clients := range d.topicsOf(true) {
		if m.Pattern = []byte(pattern); command.Match(m.Pattern, m.Channel) {
			for c := range clients {
				c.socket.Deliver(m)
			}
		}
	}
}
