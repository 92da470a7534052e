package link

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// A request is a call number and a body. A reply is the same number, a status
// byte, and a body or the text of an error.
const (
	callNumberSize = 8
	replyOK        = 0
	replyError     = 1

	// maxServing bounds the goroutines that one peer's requests can hold.
	maxServing = 4096
)

// ErrDown means that there was no link to the peer, or that it went down
// before the reply came. The request may have been served.
var ErrDown = errors.New("link to peer is down")

// calls tracks one link's open requests in both directions.
type calls struct {
	serving atomic.Int32

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan []byte
}

// Serve registers the answerer of one kind of Call. It runs on a goroutine of
// its own. Only the text of its error reaches the caller.
func (m *Mesh) Serve(k Kind, h func(from ID, req []byte) ([]byte, error)) { m.servers[k] = h }

// Call sends req to a peer and waits for the reply. It does not wait for a
// link that is down.
func (m *Mesh) Call(ctx context.Context, to ID, k Kind, req []byte) ([]byte, error) {
	c := m.Conn(to)
	if c == nil {
		return nil, ErrDown
	}
	number, replies := c.calls.open()
	defer c.calls.take(number)
	c.enqueue(tag(k)|tagRequest, [][]byte{binary.BigEndian.AppendUint64(nil, number), req})
	c.Flush()
	select {
	case reply := <-replies:
		if reply[0] != replyOK {
			return nil, errors.New(string(reply[1:]))
		}
		return reply[1:], nil
	case <-c.done:
		return nil, ErrDown
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *calls) open() (uint64, chan []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(map[uint64]chan []byte)
	}
	s.last++
	s.waiting[s.last] = make(chan []byte, 1)
	return s.last, s.waiting[s.last]
}

func (s *calls) take(number uint64) chan []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	replies := s.waiting[number]
	delete(s.waiting, number)
	return replies
}

func (s *calls) complete(reply []byte) error {
	if len(reply) <= callNumberSize {
		return errMalformed
	}
	if replies := s.take(binary.BigEndian.Uint64(reply)); replies != nil {
		replies <- reply[callNumberSize:]
	}
	return nil
}

func (c *Conn) serve(k Kind, request []byte) error {
	if len(request) < callNumberSize {
		return errMalformed
	}
	reply := func(body []byte, err error) {
		status := byte(replyOK)
		if err != nil {
			status, body = replyError, []byte(err.Error())
		}
		c.enqueue(tag(k)|tagReply, [][]byte{request[:callNumberSize], {status}, body})
		c.Flush()
	}
	switch h := c.mesh.servers[k]; {
	case h == nil:
		reply(nil, fmt.Errorf("%s does not serve requests of kind %d", c.mesh.name, k))
	case c.calls.serving.Load() >= maxServing:
		reply(nil, fmt.Errorf("%s has too many open requests", c.mesh.name))
	default:
		c.calls.serving.Add(1)
		go func() {
			defer c.calls.serving.Add(-1)
			reply(h(c.Peer(), request[callNumberSize:]))
		}()
	}
	return nil
}
