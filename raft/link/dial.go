package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"syscall"
	"time"

	"quolist/raft/wakeup"
)

const (
	// answerTimeout is how long a peer has to accept a connection, and again
	// to send its preamble, before it counts as unreachable.
	answerTimeout = 400 * time.Millisecond

	// A node that returns dials its peers itself, so only routers depend on
	// the redial interval. It grows for a peer that has been gone for long.
	redialInterval     = 50 * time.Millisecond
	eagerRedials       = 200
	slowRedialInterval = 250 * time.Millisecond

	// directRetryInterval is how often a relayed link tries the direct way.
	directRetryInterval = 2 * time.Second
)

// dialer keeps the link to one peer up.
type dialer struct {
	mesh   *Mesh
	peer   ID
	addr   string
	ctx    context.Context
	cancel context.CancelFunc

	greeting bool // a hello is waiting for its answer; guarded by mesh.mu
}

func newDialer(m *Mesh, peer ID, addr string) *dialer {
	d := &dialer{mesh: m, peer: peer, addr: addr}
	d.ctx, d.cancel = context.WithCancel(m.ctx)
	return d
}

func (d *dialer) run() {
	m := d.mesh
	for failures := 0; d.ctx.Err() == nil; {
		m.mu.RLock()
		c := m.newest[d.peer]
		m.mu.RUnlock()
		if c != nil {
			failures = 0
			d.attend(c)
			continue
		}
		s, relayed, err := m.reach(d.ctx, d.peer, d.addr)
		if err == nil {
			err = d.link(s, relayed, nil)
		}
		if err == nil {
			continue
		}
		interval := redialInterval
		if failures++; failures > eagerRedials {
			interval = slowRedialInterval
		}
		if errors.Is(err, ErrRefused) {
			m.complain(fmt.Errorf("%s: %w", d.addr, err))
			interval = slowRedialInterval
		}
		wakeup.Sleep(d.ctx, interval)
	}
}

// attend waits for the end of c, and tries to replace it if it is relayed.
func (d *dialer) attend(c *Conn) {
	for {
		var retry <-chan time.Time
		if c.relayed {
			retry = time.After(directRetryInterval)
		}
		select {
		case <-retry:
			if s, err := d.mesh.connect(d.ctx, d.addr); err == nil {
				_ = d.link(s, false, c) // on failure the relayed link stays
			}
		case <-c.retired:
			return
		case <-d.ctx.Done():
			return
		}
	}
}

// link turns s into the link to the peer, unless a link other than replaced
// has come up in the meantime.
func (d *dialer) link(s *socket, relayed bool, replaced *Conn) error {
	m := d.mesh
	defer context.AfterFunc(d.ctx, func() { _ = s.Close() })()
	m.mu.Lock()
	if c := m.newest[d.peer]; c != nil && c != replaced {
		m.mu.Unlock()
		return s.Close()
	}
	d.greeting = true
	ours := m.introduce(hello{Purpose: forLink, Target: d.peer, Relayed: relayed})
	m.mu.Unlock()

	theirs, err := greet(s, ours)

	m.mu.Lock()
	defer m.mu.Unlock()
	d.greeting = false
	if err != nil {
		_ = s.Close()
		return err
	}
	c := newConn(m, s, theirs)
	c.relayed = relayed
	if m.cluster != ours.Cluster {
		c.tellCluster(m.cluster)
	}
	m.adopt(c)
	return nil
}

// DialStream opens a connection of its own to the process at addr, whose
// HandleStream function for k gets the other end.
func (m *Mesh) DialStream(ctx context.Context, addr string, k Kind) (net.Conn, error) {
	s, err := m.connect(ctx, addr)
	if err == nil {
		err = m.request(ctx, s, hello{Purpose: forStream, Kind: k})
	}
	if err != nil {
		if errors.Is(err, ErrRefused) {
			m.complain(fmt.Errorf("%s: %w", addr, err))
		}
		return nil, err
	}
	return s, nil
}

// DialPeer is DialStream to a node given to SetPeers, relayed if need be.
func (m *Mesh) DialPeer(ctx context.Context, peer ID, k Kind) (net.Conn, error) {
	addr := m.address(peer)
	if addr == "" {
		return nil, fmt.Errorf("no address is known for %s", peer)
	}
	s, _, err := m.reach(ctx, peer, addr)
	if err == nil {
		err = m.request(ctx, s, hello{Purpose: forStream, Kind: k, Target: peer})
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (m *Mesh) address(peer ID) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if d := m.dialers[peer]; d != nil {
		return d.addr
	}
	return ""
}

// request asks the acceptor for a stream or a relay. It closes s on failure.
func (m *Mesh) request(ctx context.Context, s *socket, h hello) error {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	m.mu.Lock()
	h = m.introduce(h)
	m.mu.Unlock()
	_, err := greet(s, h)
	if err != nil {
		_ = s.Close()
	}
	return err
}

// reach connects to a peer directly or, if it gives no sign of life, through
// another node. A peer whose machine answers that it is not there is dead, and
// no relay would help.
func (m *Mesh) reach(ctx context.Context, peer ID, addr string) (s *socket, relayed bool, err error) {
	s, err = m.connect(ctx, addr)
	if err == nil || answered(err) {
		return s, false, err
	}
	conns := m.Conns()
	rand.Shuffle(len(conns), func(i, j int) { conns[i], conns[j] = conns[j], conns[i] })
	for _, c := range conns {
		via := m.address(c.Peer())
		if via == "" || c.relayed || c.Peer() == peer {
			continue
		}
		s, err := m.connect(ctx, via)
		if err != nil || m.request(ctx, s, hello{Purpose: forRelay, Target: peer}) != nil {
			continue
		}
		if err := m.open(ctx, s); err != nil {
			return nil, false, err // the relay is fine; the peer is not
		}
		return s, true, nil
	}
	return nil, false, err
}

func answered(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET) ||
		errors.Is(err, io.EOF) || errors.Is(err, ErrRefused)
}

// connect returns a connection to addr that is ready for a hello.
func (m *Mesh) connect(ctx context.Context, addr string) (*socket, error) {
	tcp, err := dialTCP(ctx, addr)
	if err != nil {
		return nil, err
	}
	s := newSocket(tcp)
	return s, m.open(ctx, s)
}

// open does the dialer's part of the handshake up to the hello. It closes s
// on failure.
func (m *Mesh) open(ctx context.Context, s *socket) error {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	err := s.SetDeadline(time.Now().Add(answerTimeout))
	if err == nil {
		err = m.exchangePreambles(s)
	}
	if err == nil {
		err = m.secure(s, true)
	}
	if err != nil {
		_ = s.Close()
	}
	return err
}

// dialTCP starts answerTimeout only once the name is resolved, so that a slow
// resolver does not make every peer unreachable.
func dialTCP(ctx context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(2*handshakeTimeout, cancel)
	defer timer.Stop()
	d := net.Dialer{Control: func(string, string, syscall.RawConn) error {
		timer.Reset(answerTimeout)
		return nil
	}}
	return d.DialContext(ctx, "tcp", addr)
}
