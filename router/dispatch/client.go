package dispatch

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/raft/wakeup"
)

// Socket is a client's connection, as a parked command needs it.
type Socket interface {
	// Wait keeps reading the socket until Wake is called, the deadline passes
	// (zero means none), or the peer is gone.
	Wait(deadline time.Time) (gone bool)
	// Wake never blocks. A Wake before Wait makes that Wait return at once.
	Wake()
	// Deliver queues a pub/sub message. It never blocks.
	Deliver(m Message)
}

// Client runs one connection's commands. Its methods are for that connection's
// goroutine, except Unblock and Blocked.
type Client struct {
	dispatcher *Dispatcher
	socket     Socket
	signal     wakeup.Signal
	blocked    atomic.Bool

	// Dispatcher.mu guards these.
	inbox     []notice
	onSocket  bool // waiting in Socket.Wait rather than on signal
	displaced []*call

	anyDisplaced atomic.Bool

	notices  []notice // taken from inbox
	read     int      // how many of them have been looked at
	pipeline pipeline
	parking  parking // of the command that Next is running
	replies  [][]byte
	filled   []byte   // backs the replies that fillStreaks makes
	receipts []notice // Done events among replies that carry pops
	base     uint64   // the index of replies[0]
	refusal  error
	user     []byte
	watches  []watch
	topics   map[subscription]struct{}
}

// NewClient starts a connection.
func (d *Dispatcher) NewClient(socket Socket) *Client {
	return &Client{dispatcher: d, socket: socket, signal: wakeup.NewSignal(), topics: map[subscription]struct{}{}}
}

// SetUser gives the wire.Txn.User of the transactions sent from now on.
func (c *Client) SetUser(user []byte) { c.user = user }

// notify is called with Dispatcher.mu held. Without wake, the notice waits for
// the next one.
func (c *Client) notify(n notice, wake bool) {
	c.inbox = append(c.inbox, n)
	switch {
	case !wake:
	case c.onSocket:
		c.socket.Wake()
	default:
		c.signal.Raise()
	}
}

// fetch takes what is in the inbox, and reports whether there was anything. If
// not, the next notice wakes the socket or the signal, as onSocket says.
func (c *Client) fetch(onSocket bool) bool {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(c.notices)
	c.notices, c.inbox, c.read = c.inbox, c.notices[:0], 0
	c.onSocket = onSocket && len(c.notices) == 0
	return len(c.notices) > 0
}

// receive returns the next notice.
func (c *Client) receive() notice {
	for c.read == len(c.notices) {
		if <-c.signal; c.fetch(false) {
			break
		}
	}
	c.read++
	return c.notices[c.read-1]
}

// receiveParked is receive for a client that may wait long. It watches the socket
// and the deadline, but only when no notice is waiting.
func (c *Client) receiveParked(deadline time.Time) notice {
	for c.read == len(c.notices) && !c.fetch(true) {
		kind := timedOut
		if deadline.IsZero() || time.Now().Before(deadline) {
			if !c.socket.Wait(deadline) {
				continue
			}
			kind = hungUp
		}
		c.leaveSocket()
		return notice{Event: wire.Event{Kind: kind}}
	}
	return c.receive()
}

// leaveSocket has notices come by signal again, those already here included.
func (c *Client) leaveSocket() {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	c.onSocket = false
	c.signal.Raise()
}

// await returns the next notice about one call.
func (c *Client) await(id uint64) notice {
	for {
		n := c.receive()
		if n.ID == id {
			return n
		}
		c.discard(n)
	}
}

// discard takes a notice that nobody is looking for. What a reply popped goes back.
func (c *Client) discard(n notice) {
	// An earlier command's CLIENT UNBLOCK comes before this one's first ticket.
	if w := &c.parking; n.Kind == unblocked && w.tickets != nil {
		w.interrupted, w.asError = true, n.Flag
	}
	if n.Kind == wire.Done && n.Flag {
		c.dispatcher.mu.Lock()
		defer c.dispatcher.mu.Unlock()
		n.lane.confirm(n.ID, 0, true)
	}
}

// drain discards every notice so far. The calls they are about have all ended.
func (c *Client) drain() {
	for more := true; more; more = c.fetch(false) {
		for _, n := range c.notices[c.read:] {
			c.discard(n)
		}
	}
}

// Owes reports whether the last Next's replies carry popped elements.
func (c *Client) Owes() bool { return len(c.receipts) > 0 }

// Written says that the first n replies of the last Next reached the socket.
// What the others popped goes back.
func (c *Client) Written(n int) {
	if len(c.receipts) > 0 {
		c.dispatcher.mu.Lock()
		for _, r := range c.receipts {
			r.lane.confirm(r.ID, c.base+uint64(n), n < len(c.replies))
		}
		c.dispatcher.mu.Unlock()
		clear(c.receipts)
		c.receipts = c.receipts[:0]
	}
	// Replies alias whole link messages, which an idle client should not pin.
	clear(c.replies)
	clear(c.notices[:c.read])
}

// Blocked reports whether the client is parked.
func (c *Client) Blocked() bool { return c.blocked.Load() }

// Unblock ends a parked client's wait as a timeout would, or with an error.
func (c *Client) Unblock(asError bool) bool {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	blocked := c.Blocked()
	if blocked {
		c.notify(notice{Event: wire.Event{Kind: unblocked, Flag: asError}}, true)
	}
	return blocked
}

// Refused returns the error for commands pipelined behind the last Next's, if
// that ended in CLUSTERDOWN or UNCERTAIN.
func (c *Client) Refused() error { return c.refusal }

// Close gives back everything the connection has on the shards.
func (c *Client) Close() {
	c.Written(0)
	c.drain()
	c.Unwatch()
	c.forget(c.pipeline.watches())
	c.unsubscribeAll()
}

var (
	errBehind     = errors.New("CLUSTERDOWN an earlier command of this pipeline failed; this one did not run")
	errNoCluster  = errors.New("CLUSTERDOWN the cluster has not been found yet; the command did not run")
	errKeyHeld    = errors.New("CLUSTERDOWN the key is held by unfinished cross-shard work; the command did not run")
	errSlotMoving = errors.New("CLUSTERDOWN no shard answers for the key's slot; the command did not run")
)

// failure is the error for an event that ended a call without a result.
func failure(event wire.Event) error {
	group := fmt.Sprintf("shard %d", event.N)
	if slot.Shard(event.N) == slot.Control {
		group = "the control group"
	}
	switch event.Kind {
	case uncertain:
		return fmt.Errorf("UNCERTAIN %s stopped answering; the command may have run or may yet", group)
	case wire.Cancelled:
		return errKeyHeld
	case wire.Moved:
		return errSlotMoving
	default:
		return fmt.Errorf("CLUSTERDOWN %s has no majority that this router can reach; the command did not run", group)
	}
}
