package raft

import (
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

const (
	// maxAppendBytes caps one message, unless it holds a single entry.
	maxAppendBytes = 4 << 20

	// A follower that is linked but unavailable is asked again at growing intervals.
	firstRetry = 5 * time.Millisecond
	lastRetry  = 200 * time.Millisecond
)

// AppendEntries replicates to one follower. It fails only when this replica
// has no more reason to: after an error hashicorp/raft backs off for up to
// ten seconds, and would be late for the follower's return.
func (t transport) AppendEntries(id hraft.ServerID, _ hraft.ServerAddress, req *hraft.AppendEntriesRequest, resp *hraft.AppendEntriesResponse) error {
	a := appendRequest{group: t.group.id, term: req.Term, previous: position{req.PrevLogTerm, req.PrevLogEntry}}
	if req.PrevLogEntry == 0 && len(req.Entries) == 0 {
		*resp = hraft.AppendEntriesResponse{Term: req.Term, Success: true}
		return t.heartbeat(link.ID(id), a)
	}
	// After stepping down, hashicorp/raft can build one more request, with the
	// old term but from a log that the new leader has changed.
	if t.leading() != req.Term {
		return ErrNotLeader
	}
	f := t.engage(link.ID(id), req.Term)
	defer t.disengage(f)
	_, mark := t.end()

	var reply appendReply
	for rest := req.Entries; ; a.previous = a.last() {
		a.entries, rest = splitAt(rest, maxAppendBytes)
		// A follower would commit up to the end of its log, stale suffix and all.
		a.commit = min(req.LeaderCommitIndex, a.last().Index)
		var err error
		if reply, err = t.deliver(f, &a); err != nil {
			return err
		}
		if reply.verdict != accepted || len(rest) == 0 {
			break
		}
	}
	*resp = hraft.AppendEntriesResponse{Term: reply.term, LastLog: reply.lastIndex, Success: reply.verdict == accepted, NoRetryBackoff: true}
	if resp.Success && len(req.Entries) > 0 {
		if isLight(req.Entries) {
			t.restIfSpare(f)
		}
		return t.host.wal.Sync(mark) // the leader has counted itself already
	}
	return nil
}

func splitAt(entries []*hraft.Log, limit int) (first, rest []*hraft.Log) {
	size := 0
	for i, e := range entries {
		if size += len(e.Data); size > limit && i > 0 {
			return entries[:i], entries[i:]
		}
	}
	return entries, nil
}

// heartbeat waits for no answer, and so for no disk. hashicorp/raft would
// learn from one only that the peer is alive, which the link already says.
func (c *core) heartbeat(to link.ID, a appendRequest) error {
	conn := c.host.mesh.Conn(to)
	if conn == nil || c.halted() {
		return link.ErrDown
	}
	conn.Send(kindAppend, a.encode()...)
	return nil
}

// deliver sends a until the follower accepts or rejects it.
func (c *core) deliver(f *follower, a *appendRequest) (reply appendReply, err error) {
	err = c.persist(f, func(conn *link.Conn) bool {
		reply = c.exchange(f, conn, a)
		if reply.verdict == unavailable {
			return false
		}
		c.sawTerm(reply.term)
		if reply.verdict == accepted {
			c.matched(f, conn, a.last(), a.commit)
		} else {
			c.lagging(f, conn, 0)
		}
		return true
	})
	return reply, err
}

// persist calls try with the link to f until it succeeds, or there is no more
// reason to send to f. A member that has just been removed gets one try.
func (c *core) persist(f *follower, try func(*link.Conn) bool) error {
	for wait := firstRetry; !c.halted(); wait = min(2*wait, lastRetry) {
		changed := *c.host.linksChanged.Load()
		if conn := c.host.mesh.Conn(f.id); conn != nil && try(conn) {
			return nil
		}
		c.lagging(f, nil, 0)
		c.host.beat.sent.arrive(f)
		if c.leading() != f.term || !c.hasMember(f.id) {
			return ErrNotLeader
		}
		select {
		case <-changed:
			wait = firstRetry
		case <-time.After(wait):
		case <-c.ctx.Done():
		}
	}
	return ErrStopped
}

// exchange needs no deadline: a follower always answers while its link is up.
func (c *core) exchange(f *follower, conn *link.Conn, a *appendRequest) appendReply {
	a.call = c.host.calls.Add(1)
	replies := make(chan appendReply, 1)
	c.mu.Lock()
	c.replies[a.call] = replies
	c.mu.Unlock()

	conn.Queue(kindAppend, a.encode()...)
	if !c.host.beat.sent.arrive(f) {
		conn.Flush()
	}
	select {
	case reply := <-replies:
		return reply
	case <-conn.Done():
	case <-c.ctx.Done():
	}
	c.takeReplies(a.call)
	return appendReply{verdict: unavailable}
}

func (c *core) takeReplies(call uint64) chan appendReply {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.replies[call]
	delete(c.replies, call)
	return replies
}

func (h *Host) onAppendReply(conn *link.Conn, payload []byte) {
	reply, err := decodeAppendReply(payload)
	if err != nil {
		h.refuse(conn, err)
	} else if c := h.running(reply.group); c != nil {
		if replies := c.takeReplies(reply.call); replies != nil {
			replies <- reply
		}
	}
}

// announceCommit tells idle followers what has been committed since their
// last append, which they would otherwise learn only with the next.
func (c *core) announceCommit() {
	term, commit := c.leading(), c.raft.CommitIndex()
	if term == 0 || c.leading() != term { // or commit could be a successor's
		return
	}
	c.eachIdleFollower(term, func(f *follower) {
		if known := min(commit, f.match.Index); known > f.told {
			f.told = known
			a := appendRequest{group: c.group.id, term: term, previous: f.match, commit: known}
			f.conn.Send(kindAppend, a.encode()...)
		}
	})
}
