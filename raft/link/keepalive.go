package link

import (
	"errors"
	"time"

	"quolist/raft/wakeup"
)

const (
	tickInterval = 100 * time.Millisecond

	// A link goes down after silentTicks punctual ticks without a byte from
	// the peer. Ticks are counted rather than time, so that being frozen
	// costs this process one tick. A late tick shows that the machine is
	// overloaded and the peer, if it shares it, may be too: it counts for less.
	silentTicks    = 5
	lateTick       = tickInterval * 3 / 2
	punctualWeight = 4
)

var errSilent = errors.New("the peer has gone silent")

// silence weighs the ticks since a peer was last heard.
type silence int

// tick records one tick and reports whether the peer has been silent too long.
func (s *silence) tick(heard, late bool) bool {
	switch {
	case heard:
		*s = 0
	case late:
		*s++
	default:
		*s += punctualWeight
	}
	return *s >= silentTicks*punctualWeight
}

// keepAlive pings idle links and ends silent ones.
func (m *Mesh) keepAlive() {
	for last := time.Now(); wakeup.Sleep(m.ctx, tickInterval); last = time.Now() {
		late := time.Since(last) > lateTick
		for _, c := range m.Conns()[1:] {
			if !c.spoke.Swap(false) {
				c.ping()
			}
			// Unread data means that the reader is starved, not the peer silent.
			// The kernel is asked first, or the reader could empty it unseen.
			waiting := c.silence > 0 && c.sock.readable()
			if c.silence.tick(c.heard.Swap(false) || waiting, late) {
				c.fail(errSilent)
			}
		}
	}
}

func (c *Conn) ping() {
	c.mu.Lock()
	if len(c.framed) == 0 {
		c.framed = appendHeader(c.framed, tagPing, 0, 0)
	}
	c.mu.Unlock()
	c.Flush()
}
