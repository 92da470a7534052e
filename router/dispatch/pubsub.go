package dispatch

import (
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

// subscription returns the op that tells the control group the current count.
func (d *Dispatcher) subscription(pattern bool, name string) []byte {
	kind := wire.ByChannel
	if pattern {
		kind = wire.ByPattern
	}
	count := strconv.Itoa(len(d.topicsOf(pattern)[name]))
	op := wire.Op{Args: [][]byte{[]byte("_subscribe"), []byte(kind), []byte(name), []byte(count)}}
	return op.Append(nil)
}

// Subscribe returns once every later message for name will be delivered.
func (c *Client) Subscribe(pattern bool, name []byte) error {
	d, topic := c.dispatcher, string(name)
	d.mu.Lock()
	if d.lane(slot.Control).down() {
		d.mu.Unlock()
		return failure(wire.Event{Kind: refused})
	}
	all := d.topicsOf(pattern)
	if all[topic] == nil {
		all[topic] = map[*Client]struct{}{}
	}
	all[topic][c] = struct{}{}
	c.topics[subscription{pattern, topic}] = struct{}{}
	id := d.runLocked(c, slot.Control, wire.Run, 0, d.subscription(pattern, topic))
	d.mu.Unlock()
	if n := c.await(id); n.Kind != wire.Done {
		c.Unsubscribe(pattern, name)
		return failure(wire.Event{Kind: refused})
	}
	return nil
}

type subscription struct {
	pattern bool
	name    string
}

// Unsubscribe stops deliveries for name at once.
func (c *Client) Unsubscribe(pattern bool, name []byte) {
	if id, ok := c.unsubscribe(subscription{pattern, string(name)}, c); ok {
		c.await(id) // so that a later PUBLISH does not count this client
	}
}

// unsubscribe returns the id of the run that says so, if there is one for waiter.
func (c *Client) unsubscribe(s subscription, waiter *Client) (id uint64, ok bool) {
	if _, subscribed := c.topics[s]; !subscribed {
		return 0, false
	}
	delete(c.topics, s)
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.topicsOf(s.pattern)
	if delete(all[s.name], c); len(all[s.name]) == 0 {
		delete(all, s.name)
	}
	ops := d.subscription(s.pattern, s.name)
	if waiter == nil || !d.lane(slot.Control).attached {
		d.tell(slot.Control, ops)
		return 0, false
	}
	return d.runLocked(waiter, slot.Control, wire.Run, 0, ops), true
}

// resubscribe tells a new session of the old one's subscribers.
func (d *Dispatcher) resubscribe() {
	for _, pattern := range []bool{false, true} {
		for name := range d.topicsOf(pattern) {
			d.tell(slot.Control, d.subscription(pattern, name))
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
