package link

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"quolist/raft/wakeup"
)

const (
	// readBuffer gathers small messages. Most of a large one goes past it, uncopied.
	readBuffer = 16 << 10

	// maxBacklog bounds what a link holds for a peer that is alive but slow.
	// Senders have windows of their own, so reaching it ends the link.
	maxBacklog int64 = 3 * MaxMessage
)

var errBacklog = errors.New("message too large, or too much unsent data")

// Conn is one life of the link to a peer. It is safe for concurrent use.
type Conn struct {
	mesh    *Mesh
	sock    *socket // nil for the loop to Self
	peer    hello   // Cluster is guarded by mesh.mu
	relayed bool

	wake    wakeup.Signal // tells the writer that there is work
	done    chan struct{}
	retired chan struct{} // closed once the watchers have heard of the end
	cause   error         // why it ended; set before done is closed

	heard     atomic.Bool // bytes have arrived since the last keep-alive tick
	spoke     atomic.Bool // a message was queued since the last keep-alive tick
	silence   silence
	receiving atomic.Pointer[time.Time]
	calls     calls

	mu          sync.Mutex
	closed      bool
	framed      []byte            // the next write
	spare       []byte            // the previous write's buffer
	writing     bool              // a write is in progress, outside mu
	backlog     [lanes][]outgoing // big messages, and those behind them
	backlogSize int64
}

func newConn(m *Mesh, sock *socket, peer hello) *Conn {
	return &Conn{
		mesh:    m,
		sock:    sock,
		peer:    peer,
		wake:    wakeup.NewSignal(),
		done:    make(chan struct{}),
		retired: make(chan struct{}),
	}
}

// Peer returns the ID of the process at the other end.
func (c *Conn) Peer() ID { return c.peer.ID }

// Relayed reports whether the link runs through another node. Such a link is
// replaced by a direct one as soon as that works.
func (c *Conn) Relayed() bool { return c.relayed }

// Done is closed when the link has gone down.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Close takes the link down; it is redialled like any other. The loop to
// Self stays up.
func (c *Conn) Close() {
	if c.sock != nil {
		c.fail(net.ErrClosed)
	}
}

// Receiving returns when a piece of a big message last arrived, so that a
// timeout can tell a slow transfer from none.
func (c *Conn) Receiving() time.Time {
	if t := c.receiving.Load(); t != nil {
		return *t
	}
	return time.Time{}
}

// Send sends the concatenation of parts as one message. It never blocks and
// calls no handler. The parts must not be changed afterwards.
func (c *Conn) Send(k Kind, parts ...[]byte) {
	c.enqueue(tag(k), parts)
	c.wake.Raise()
}

// Queue is Send without the write, for a caller that has several messages
// for one system call. It must be followed by Flush or Send.
func (c *Conn) Queue(k Kind, parts ...[]byte) { c.enqueue(tag(k), parts) }

// Flush writes what is queued. It never blocks: what the socket takes at once
// is written on the caller's goroutine, which saves waking the writer.
func (c *Conn) Flush() {
	if c.sock == nil || !c.sock.plain() {
		c.wake.Raise()
		return
	}
	c.mu.Lock()
	if !c.writing && len(c.framed) > 0 {
		buf := c.take()
		c.mu.Unlock()
		n := c.sock.writeNow(buf)
		c.mu.Lock()
		if n < len(buf) {
			c.framed = slices.Insert(c.framed, 0, buf[n:]...)
		}
		c.writing, c.spare = false, buf
	}
	more := c.pending()
	c.mu.Unlock()
	if more {
		c.wake.Raise()
	}
}

func (c *Conn) enqueue(t tag, parts [][]byte) {
	size := 0
	for _, p := range parts {
		size += len(p)
	}
	lane := t.kind().lane()
	c.spoke.Store(true)

	c.mu.Lock()
	overflow := false
	switch {
	case c.closed:
	case c.sock != nil && len(c.backlog[lane]) == 0 && len(c.framed)+size <= chunkSize:
		c.framed = appendHeader(c.framed, t, size, 0)
		for _, p := range parts {
			c.framed = append(c.framed, p...)
		}
	case c.sock != nil && (size > MaxMessage || c.backlogSize > maxBacklog):
		overflow = true
	default:
		c.backlog[lane] = append(c.backlog[lane], outgoing{t, slices.Clone(parts), size})
		c.backlogSize += int64(size)
	}
	c.mu.Unlock()
	if overflow {
		c.fail(errBacklog)
	}
}

// pending reports whether anything is unwritten. The caller holds c.mu.
func (c *Conn) pending() bool {
	return len(c.framed)+len(c.backlog[0])+len(c.backlog[1])+len(c.backlog[2]) > 0
}

// take starts a write of c.framed. The caller holds c.mu.
func (c *Conn) take() []byte {
	buf := c.framed
	c.framed, c.spare, c.writing = c.spare[:0], nil, true
	return buf
}

// frameBacklog frames about a chunk of each lane. The caller holds c.mu.
func (c *Conn) frameBacklog() {
	for lane, queue := range c.backlog {
		for limit := len(c.framed) + chunkSize; len(queue) > 0 && len(c.framed) < limit; {
			o := &queue[0]
			c.backlogSize -= int64(min(o.size, chunkSize))
			c.framed = o.appendFrame(c.framed)
			if o.size == 0 {
				*o = outgoing{}
				queue = queue[1:]
			}
		}
		c.backlog[lane] = queue
	}
}

// write is the link's writer.
func (c *Conn) write() {
	for c.awaitWork() {
		c.mu.Lock()
		// A Flush that is writing wakes the writer again if it leaves work.
		for !c.writing && c.pending() {
			c.frameBacklog()
			buf := c.take()
			c.mu.Unlock()
			if _, err := c.sock.Write(buf); err != nil {
				c.fail(err)
				return
			}
			c.mu.Lock()
			c.writing, c.spare = false, buf
		}
		c.mu.Unlock()
	}
}

func (c *Conn) awaitWork() bool {
	select {
	case <-c.wake:
		return true
	case <-c.done:
		return false
	}
}

// read delivers messages until the link fails.
func (c *Conn) read() error {
	a := assembler{
		r:       bufio.NewReaderSize(hearing{c}, readBuffer),
		onChunk: func() { c.receiving.Store(new(time.Now())) },
	}
	for {
		t, payload, err := a.next()
		if err != nil {
			return err
		}
		if err := c.deliver(t, payload); err != nil {
			return err
		}
	}
}

// hearing reads a link's socket and notes that the peer is alive.
type hearing struct{ c *Conn }

func (h hearing) Read(p []byte) (int, error) {
	n, err := h.c.sock.Read(p)
	h.c.heard.Store(true)
	return n, err
}

// runLoop delivers the messages that this process sends to itself.
func (c *Conn) runLoop() {
	c.mesh.announce(c, true)
	defer c.mesh.announce(c, false)
	var taken [lanes][]outgoing
	for c.awaitWork() {
		c.mu.Lock()
		taken, c.backlog, c.backlogSize = c.backlog, taken, 0
		c.mu.Unlock()
		for lane, queue := range taken {
			for _, o := range queue {
				_ = c.deliver(o.tag, bytes.Join(o.parts, nil)) // only a peer can send a bad one
			}
			clear(queue)
			taken[lane] = queue[:0]
		}
	}
}

// deliver ignores a plain message of a kind that has no handler, so that a
// newer peer may send kinds that this process does not know.
func (c *Conn) deliver(t tag, payload []byte) error {
	switch t - tag(t.kind()) {
	case 0:
		if h := c.mesh.handlers[t]; h != nil {
			h(c, payload)
		}
		return nil
	case tagRequest:
		return c.serve(t.kind(), payload)
	case tagReply:
		return c.calls.complete(payload)
	default:
		return c.onCluster(string(payload))
	}
}

func (c *Conn) fail(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed, c.cause = true, cause
	c.framed, c.backlog = nil, [lanes][]outgoing{}
	close(c.done)
	if c.sock != nil {
		_ = c.sock.Close()
	}
}
