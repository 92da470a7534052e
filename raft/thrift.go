package raft

import (
	"sync"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

// A commit needs only a majority. A follower that acknowledges entries which a
// majority already has therefore rests, and then gets everything since in one
// append and one sync. That takes about a third off the cost of a small round.
// The followers that answer first keep working; if one of them stalls, commits
// wait at most one rest for the others.
const (
	restTime = 16 * time.Millisecond
	// From this size an append costs its bytes rather than its sync.
	lightBytes = 2 << 20
)

// isLight reports whether entries are few and small, so not part of a backlog.
func isLight(entries []*hraft.Log) bool {
	_, over := splitAt(entries, lightBytes)
	return len(entries) < maxAppendEntries && len(over) == 0
}

// restIfSpare delays the next append to f if a working majority is level with it.
func (c *core) restIfSpare(f *follower) {
	if !c.excuse(f) {
		return
	}
	select {
	case <-c.host.beat.rest.end():
	case <-f.roused:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f.resting = false
}

func (c *core) excuse(f *follower) bool {
	servers := c.servers()
	c.mu.Lock()
	defer c.mu.Unlock()
	voters, level := 0, 0
	for _, s := range servers {
		if s.Suffrage != hraft.Voter {
			continue
		}
		voters++
		other := c.followers[link.ID(s.ID)]
		if link.ID(s.ID) == c.self ||
			other != nil && other != f && other.term == f.term && !other.resting && other.match.Index >= f.match.Index && other.live() {
			level++
		}
	}
	f.resting = level > voters/2
	return f.resting
}

// Hasten is for a leader whose follower has a use for what is committed, and would
// otherwise hear of it with a later append. It is a hint, and may have to be repeated.
func (g *Group) Hasten(id link.ID) {
	c := g.core.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.followers[id]; f != nil && f.resting {
		f.roused.Raise()
	}
	g.review.Raise()
}

// rest ends at the same time for all of a node's groups, so that a peer gets
// their appends together.
type rest struct {
	mu   sync.Mutex
	ends chan struct{}
}

func (r *rest) end() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ends == nil {
		r.ends = make(chan struct{})
		time.AfterFunc(restTime, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			close(r.ends)
			r.ends = nil
		})
	}
	return r.ends
}
