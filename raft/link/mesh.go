// Package link keeps one connection between each pair of quolist processes
// and carries every kind of peer message over it.
//
// Invariant: on one Conn, messages of one lane arrive in the order sent, and
// none is lost unless the Conn goes down. A Conn never comes back up; the
// next link to the same peer is a new Conn, announced after the old one's
// end. So a protocol needs to resend only when it sees a new Conn.
//
// A link is also the failure detector: it goes down when its socket closes
// or its peer has been silent for about half a second.
package link

import (
	"context"
	"crypto/tls"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// ID names a process: random per data directory for a node, and per process
// for a router.
type ID string

// Kind selects a message's handler. Kinds 1-15 belong to Raft, 16-47 to
// shards and routers, and 48-63 to cluster management. Each range is a lane:
// order is kept within it, and a big message holds up no other lane.
type Kind uint8

const (
	kinds = 64
	lanes = 3
)

func (k Kind) lane() int {
	switch {
	case k < 16:
		return 0
	case k < 48:
		return 1
	default:
		return 2
	}
}

// Config describes this end of every link.
type Config struct {
	Self     ID
	Name     string       // for the peers' logs
	Listener net.Listener // closed by Close
	Secret   []byte       // shared by the cluster; empty means plaintext
	Log      *slog.Logger
}

// Mesh is a process's set of links. Handle, Serve, HandleStream and Watch
// must be called before Start; all else is safe for concurrent use.
type Mesh struct {
	self     ID
	name     string
	listener net.Listener
	tls      *tls.Config // nil without a secret
	log      *slog.Logger
	epoch    uint64 // tells this process from earlier ones with its ID

	handlers [kinds]func(*Conn, []byte)
	servers  [kinds]func(ID, []byte) ([]byte, error)
	streams  [kinds]func(net.Conn)
	watchers []func(*Conn, bool)

	loop   *Conn
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu         sync.RWMutex
	started    bool
	cluster    string
	serial     uint64         // counts the hellos that this process has sent
	dialers    map[ID]*dialer // one for each peer given to SetPeers
	newest     map[ID]*Conn   // the link that won its handshake; it may not be up yet
	up         map[ID]*Conn
	complaints map[string]time.Time // when each refusal was last logged
}

// New returns a mesh that neither dials nor accepts until Start.
func New(c Config) *Mesh {
	m := &Mesh{
		self:       c.Self,
		name:       c.Name,
		listener:   c.Listener,
		log:        c.Log,
		epoch:      rand.Uint64(),
		dialers:    make(map[ID]*dialer),
		newest:     make(map[ID]*Conn),
		up:         make(map[ID]*Conn),
		complaints: make(map[string]time.Time),
	}
	if m.log == nil {
		m.log = slog.New(slog.DiscardHandler)
	}
	if len(c.Secret) > 0 {
		m.tls = secretTLS(c.Secret)
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.loop = newConn(m, nil, hello{ID: m.self, Name: m.name})
	return m
}

// Handle registers the receiver of one kind of message. It runs on the
// link's reader, so it must not block. It owns payload.
func (m *Mesh) Handle(k Kind, h func(c *Conn, payload []byte)) { m.handlers[k] = h }

// HandleStream registers the receiver of one kind of stream. It runs on a
// goroutine of its own and must close the connection, then or later.
func (m *Mesh) HandleStream(k Kind, h func(net.Conn)) { m.streams[k] = h }

// Watch registers f to hear of every link, the loop to Self included: up
// before its first message, down after its last. f must not block.
func (m *Mesh) Watch(f func(c *Conn, up bool)) { m.watchers = append(m.watchers, f) }

// Start begins to accept and dial.
func (m *Mesh) Start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started || m.ctx.Err() != nil {
		return
	}
	m.started = true
	m.tasks.Go(m.loop.runLoop)
	m.tasks.Go(m.keepAlive)
	if m.listener != nil {
		m.tasks.Go(m.accept)
	}
	for _, d := range m.dialers {
		m.tasks.Go(d.run)
	}
}

// Close ends every link and waits until the watchers have been told.
func (m *Mesh) Close() {
	m.mu.Lock()
	m.cancel()
	for _, c := range m.newest {
		c.Close()
	}
	m.mu.Unlock()
	m.loop.fail(net.ErrClosed)
	if m.listener != nil {
		_ = m.listener.Close()
	}
	m.tasks.Wait()
}

// Self returns this process's ID.
func (m *Mesh) Self() ID { return m.self }

// SetCluster names the cluster that this process belongs to. From then on it
// has no link with a process of another cluster.
func (m *Mesh) SetCluster(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cluster == id {
		return
	}
	m.cluster = id
	for _, c := range m.newest {
		if foreign(id, c.peer.Cluster) {
			c.Close()
		} else {
			c.tellCluster(id)
		}
	}
}

// tellCluster brings the peer up to date on a link whose handshake came
// before this process knew its cluster.
func (c *Conn) tellCluster(id string) {
	c.enqueue(tagCluster, [][]byte{[]byte(id)})
	c.wake.Raise()
}

// onCluster is the other end of tellCluster.
func (c *Conn) onCluster(id string) error {
	m := c.mesh
	m.mu.Lock()
	defer m.mu.Unlock()
	c.peer.Cluster = id
	return checkCluster(hello{Name: m.name, Cluster: m.cluster}, c.peer)
}

// SetPeers replaces the set of nodes to keep dialled. A link to a node that
// leaves the set stays until it fails.
func (m *Mesh) SetPeers(addrs map[ID]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, d := range m.dialers {
		if addrs[id] != d.addr {
			d.cancel()
			delete(m.dialers, id)
		}
	}
	for id, addr := range addrs {
		if id == m.self || addr == "" || m.dialers[id] != nil || m.ctx.Err() != nil {
			continue
		}
		d := newDialer(m, id, addr)
		m.dialers[id] = d
		if m.started {
			m.tasks.Go(d.run)
		}
	}
}

// Conn returns the link to id, or nil while there is none. The link to Self
// is an in-process loop that is always up.
func (m *Mesh) Conn(id ID) *Conn {
	if id == m.self {
		return m.loop
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.up[id]
}

// Conns returns the links that are up, the loop to Self first.
func (m *Mesh) Conns() []*Conn {
	m.mu.RLock()
	defer m.mu.RUnlock()
	conns := append(make([]*Conn, 0, len(m.up)+1), m.loop)
	for _, c := range m.up {
		conns = append(conns, c)
	}
	return conns
}

// adopt makes c the link to its peer, in place of any other. The caller
// holds m.mu.
func (m *Mesh) adopt(c *Conn) {
	if m.ctx.Err() != nil {
		c.Close()
		return
	}
	old := m.newest[c.Peer()]
	if old != nil {
		old.Close()
	}
	m.newest[c.Peer()] = c
	m.tasks.Go(func() {
		if old != nil {
			<-old.retired
		}
		m.operate(c)
	})
}

// operate runs c from its announcement to its end.
func (m *Mesh) operate(c *Conn) {
	defer close(c.retired)
	m.mu.Lock()
	m.up[c.Peer()] = c
	m.mu.Unlock()
	m.log.Debug("link up", "peer", c.peer.Name, "relayed", c.relayed)
	m.tasks.Go(c.write)
	m.announce(c, true)

	c.fail(c.read())

	m.mu.Lock()
	delete(m.up, c.Peer())
	m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.log.Info("link down", "peer", c.peer.Name, "reason", c.cause)
	}
	m.announce(c, false)

	// Until here a successor finds c, and waits for it to retire.
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.newest[c.Peer()] == c {
		delete(m.newest, c.Peer())
	}
}

func (m *Mesh) announce(c *Conn, up bool) {
	for _, f := range m.watchers {
		f(c, up)
	}
}

// complain logs a refused handshake, but not each time the peer redials.
func (m *Mesh) complain(err error) {
	const interval, remembered = time.Minute, 64
	m.mu.Lock()
	last, seen := m.complaints[err.Error()]
	fresh := !seen || time.Since(last) > interval
	if fresh {
		if len(m.complaints) >= remembered {
			clear(m.complaints)
		}
		m.complaints[err.Error()] = time.Now()
	}
	m.mu.Unlock()
	if fresh {
		m.log.Warn("peer connection refused", "reason", err)
	}
}
