package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"quolist/raft/wakeup"
)

// maxHandshakes bounds the connections that have yet to say who they are. A new
// one closes the oldest, so silent ones cannot keep peers out.
const maxHandshakes = 256

var errCrossed = errors.New("a connection in the other direction won")

func (m *Mesh) accept() {
	var handshakes [maxHandshakes]atomic.Pointer[net.Conn]
	for turn := 0; ; turn++ {
		tcp, err := m.listener.Accept()
		if err != nil {
			if errors.Is(err, net.ErrClosed) || !wakeup.Sleep(m.ctx, redialInterval) {
				return
			}
			continue
		}
		place := &handshakes[turn%maxHandshakes]
		if oldest := place.Swap(&tcp); oldest != nil {
			_ = (*oldest).Close()
		}
		m.tasks.Go(func() {
			defer place.CompareAndSwap(&tcp, nil)
			defer context.AfterFunc(m.ctx, func() { _ = tcp.Close() })()
			if err := m.admit(newSocket(tcp)); err != nil {
				_ = tcp.Close()
				if errors.Is(err, ErrRefused) {
					m.complain(err)
				}
			}
		})
	}
}

// admit is the acceptor's half of the handshake. Unless it fails, it has
// passed s on to its user.
func (m *Mesh) admit(s *socket) error {
	if err := s.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	if err := m.exchangePreambles(s); err != nil {
		return err
	}
	if err := m.secure(s, false); err != nil {
		return err
	}
	theirs, err := readHello(s)
	if err != nil {
		return err
	}

	m.mu.Lock()
	ours := m.introduce(hello{})
	refusal := m.vet(ours, theirs)
	if refusal == nil && theirs.Purpose == forLink {
		// The decision and the adoption are one step, or a dial in the other
		// direction could come between them. The hello fits in the socket's
		// empty buffer, so the write does not wait.
		defer m.mu.Unlock()
		if err := welcome(s, ours, nil); err != nil {
			return err
		}
		c := newConn(m, s, theirs)
		c.relayed = theirs.Relayed
		m.adopt(c)
		return nil
	}
	m.mu.Unlock()

	if refusal == nil && theirs.Purpose == forRelay {
		return m.relay(s, ours, theirs.Target)
	}
	if err := welcome(s, ours, refusal); err != nil {
		return err
	}
	go m.streams[theirs.Kind](s)
	return nil
}

// welcome sends the acceptor's hello, and returns the refusal if there is one.
func welcome(s *socket, ours hello, refusal error) error {
	if refusal != nil {
		ours.Refusal = refusal.Error()
		_ = writeHello(s, ours)
		return refusal
	}
	if err := writeHello(s, ours); err != nil {
		return err
	}
	return s.SetDeadline(time.Time{})
}

// vet returns the reason to refuse a hello, if any. The caller holds m.mu.
func (m *Mesh) vet(ours, theirs hello) error {
	if err := checkCluster(ours, theirs); err != nil {
		return err
	}
	if theirs.Purpose != forRelay && theirs.Target != "" && theirs.Target != m.self {
		return fmt.Errorf("this address belongs to %s, not %s", m.self, theirs.Target)
	}
	switch theirs.Purpose {
	case forLink:
		return m.vetLink(theirs)
	case forStream:
		if theirs.Kind >= kinds || m.streams[theirs.Kind] == nil {
			return fmt.Errorf("no streams of kind %d are served here", theirs.Kind)
		}
		return nil
	case forRelay:
		return nil
	default:
		return fmt.Errorf("unknown purpose %q", theirs.Purpose)
	}
}

// vetLink settles simultaneous dials: the one by the lower ID wins, whether
// the loser's hello arrives while it is in progress or after it. Any other
// hello means that the peer has lost the current link, and replaces it.
func (m *Mesh) vetLink(theirs hello) error {
	if theirs.ID == "" || theirs.ID == m.self {
		return fmt.Errorf("%w: %q has no ID of its own; was its data directory copied?", ErrRefused, theirs.Name)
	}
	if d := m.dialers[theirs.ID]; d != nil && d.greeting && m.self < theirs.ID {
		return errCrossed
	}
	if c := m.newest[theirs.ID]; c != nil && c.peer.Epoch == theirs.Epoch && c.peer.Serial > theirs.Serial {
		return errCrossed
	}
	return nil
}

// relay splices s to a node that this process reaches directly. The two ends
// then shake hands through it as if it were not there.
func (m *Mesh) relay(s *socket, ours hello, target ID) error {
	addr, c := m.address(target), m.Conn(target)
	if addr == "" || c == nil || c.relayed {
		return welcome(s, ours, fmt.Errorf("no direct link to %s", target))
	}
	onward, err := dialTCP(m.ctx, addr)
	if err != nil {
		return welcome(s, ours, err)
	}
	if err := welcome(s, ours, nil); err != nil {
		_ = onward.Close()
		return err
	}
	hangUp := func() {
		_ = s.Close()
		_ = onward.Close()
	}
	splice := func(dst io.Writer, src io.Reader) {
		defer context.AfterFunc(m.ctx, hangUp)()
		defer hangUp()
		_, _ = io.Copy(dst, src)
	}
	m.tasks.Go(func() { splice(onward, s.Conn) })
	m.tasks.Go(func() { splice(s.Conn, onward) })
	return nil
}
