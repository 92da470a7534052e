package raft

import (
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// caughtUpWithin is how recently a follower of a busy group must have held
// every committed entry to count as caught up.
const caughtUpWithin = 500 * time.Millisecond

// follower is what a leader knows of another member during one term, which
// hashicorp/raft keeps to itself. Its fields are guarded by core.mu.
type follower struct {
	id   link.ID
	term uint64

	busy       int        // appends or installs in progress
	conn       *link.Conn // where it last answered; nil if it has been unavailable since
	match      position
	resting    bool // see thrift.go
	roused     wakeup.Signal
	told       uint64    // the highest commit index sent to it
	level      time.Time // when it last acknowledged all that it had been told was committed
	installing uint64    // the index of the snapshot that it is being sent
}

func (f *follower) live() bool {
	if f.conn == nil {
		return false
	}
	select {
	case <-f.conn.Done():
		return false
	default:
		return true
	}
}

// engage marks the start of a call to a follower.
func (c *core) engage(id link.ID, term uint64) *follower {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.followers[id]
	if f == nil || f.term != term {
		newer := f == nil || f.term < term
		if f = (&follower{id: id, term: term, roused: wakeup.NewSignal()}); newer {
			c.followers[id] = f
		}
	}
	f.busy++
	return f
}

func (c *core) disengage(f *follower) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.busy--
}

// matched records an accepted append.
func (c *core) matched(f *follower, conn *link.Conn, match position, told uint64) {
	commit := c.raft.CommitIndex()
	c.mu.Lock()
	defer c.mu.Unlock()
	f.conn, f.match, f.told, f.installing = conn, match, told, 0
	// Under load the commit index has moved on by a round or two.
	if match.Index+2*maxProposals >= commit {
		f.level = time.Now()
	}
}

// lagging records that f cannot take appends where it left off: it is
// unavailable (conn is nil), has rejected one, or is being sent a snapshot.
func (c *core) lagging(f *follower, conn *link.Conn, installing uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.conn, f.level, f.installing = conn, time.Time{}, installing
	if conn != nil {
		f.match = position{}
	}
}

// forget discards what was known of an earlier membership of id.
func (c *core) forget(id link.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.followers, id)
}

// eachIdleFollower calls visit, under c.mu, for each live member that is
// waiting for the next append.
func (c *core) eachIdleFollower(term uint64, visit func(*follower)) {
	servers := c.servers()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range servers {
		if f := c.followers[link.ID(s.ID)]; f != nil && f.term == term && f.busy == 0 && f.live() {
			visit(f)
		}
	}
}

func (c *core) members() []Member {
	servers, term, commit := c.servers(), c.leading(), c.raft.CommitIndex()
	members := make([]Member, len(servers))
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, s := range servers {
		m := Member{ID: link.ID(s.ID), Voter: s.Suffrage == hraft.Voter}
		if f := c.followers[m.ID]; f != nil && f.term == term {
			m.Live, m.Match = f.live(), f.match.Index
			m.CaughtUp = m.Live && (m.Match >= commit || time.Since(f.level) < caughtUpWithin)
		} else if m.ID == c.self && term != 0 {
			m.Live, m.CaughtUp, m.Match = true, true, c.tail.Index
		}
		members[i] = m
	}
	return members
}

// releasable returns the index, at most limit, up to which no live follower
// or running install needs the log.
func (c *core) releasable(limit uint64) uint64 {
	servers, term := c.servers(), c.leading()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range servers {
		// The entry at a follower's match is needed too, for its term.
		switch f := c.followers[link.ID(s.ID)]; {
		case f == nil || f.term != term:
		case f.installing > 0:
			limit = min(limit, f.installing-1)
		case f.live() && f.match.Index < limit:
			limit = max(f.match.Index, 1) - 1
		}
	}
	return limit
}
