package raft

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/wal"
)

const (
	// lastResort is hashicorp/raft's heartbeat, election and lease timeout.
	lastResort = 5 * time.Second

	// idleAppendInterval, times one to two, is how often an idle leader asks
	// each follower where its log ends.
	idleAppendInterval = 250 * time.Millisecond

	maxAppendEntries = 48
	inboxSize        = 64
)

// core is one instance of hashicorp/raft and the state of the adapters
// around it. A server's ID and its address are both its link.ID.
type core struct {
	group *Group
	host  *Host
	self  link.ID
	raft  *hraft.Raft
	inbox chan hraft.RPC

	// ctx ends when the core is halted. From then on, nothing that
	// hashicorp/raft does reaches the disk, a peer or the state machine.
	ctx  context.Context
	halt context.CancelFunc

	// While it starts, hashicorp/raft reads the whole log only to find the
	// configurations, so other entries before this index are not read from the disk.
	// It is 0 before that library's goroutines begin.
	scanTo uint64

	peerTerm atomic.Uint64 // the highest term that a peer has shown
	resigned atomic.Uint64 // a term whose leader has said that it no longer leads
	campaign sync.Mutex    // held while acting on a nomination

	mu          sync.Mutex
	tail        position // where the log ends
	mark        wal.Mark // covers tail
	followers   map[link.ID]*follower
	replies     map[uint64]chan appendReply // by call number
	electing    int                         // steps of an election in progress
	electedLast time.Time                   // when the last such step ended
	graceEnds   time.Time                   // until when the first voter is waited for
}

func newCore(g *Group, tail position) (*core, error) {
	c := &core{
		group:     g,
		host:      g.host,
		self:      g.host.mesh.Self(),
		inbox:     make(chan hraft.RPC, inboxSize),
		graceEnds: time.Now().Add(firstVoterGrace),
		tail:      tail,
		scanTo:    tail.Index,
		mark:      g.host.wal.Mark(),
		followers: make(map[link.ID]*follower),
		replies:   make(map[uint64]chan appendReply),
	}
	c.ctx, c.halt = context.WithCancel(g.ctx)
	config := &hraft.Config{
		ProtocolVersion:    hraft.ProtocolVersionMax,
		LocalID:            hraft.ServerID(c.self),
		HeartbeatTimeout:   lastResort,
		ElectionTimeout:    lastResort,
		LeaderLeaseTimeout: lastResort,
		CommitTimeout:      idleAppendInterval,
		MaxAppendEntries:   maxAppendEntries,
		BatchApplyCh:       true,
		NoLegacyTelemetry:  true,
		Logger:             debugLogger(g.log),

		// The host decides when to snapshot, what to keep and what to restore.
		SnapshotInterval:         24 * time.Hour,
		SnapshotThreshold:        math.MaxUint64,
		TrailingLogs:             math.MaxUint64,
		NoSnapshotRestoreOnStart: true,
	}
	logs := &logStore{Store: g.store, core: c}
	var err error
	c.raft, err = hraft.NewRaft(config, &applier{core: c}, logs, logs, snapshotStore{g.snapshots}, transport{c})
	if err == nil && c.halted() {
		c.shutDown()
		err = logs.failure()
	}
	if err != nil {
		c.halt()
		return nil, err
	}
	// An observer without a channel is a callback on hashicorp/raft's goroutine.
	c.raft.RegisterObserver(hraft.NewObserver(nil, false, func(*hraft.Observation) bool {
		g.review.Raise()
		return false
	}))
	return c, nil
}

// debugLogger passes on hashicorp/raft's log only for debugging: it reports
// as errors much that is routine here.
func debugLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{
		Output:      slog.NewLogLogger(log.Handler(), slog.LevelDebug).Writer(),
		DisableTime: true,
	})
}

func (c *core) halted() bool { return c.ctx.Err() != nil }

// shutDown halts the core and waits for hashicorp/raft's goroutines.
func (c *core) shutDown() {
	c.halt()
	_ = c.raft.Shutdown().Error() // always nil
}

// leading returns the term in which hashicorp/raft is the leader, or 0.
func (c *core) leading() uint64 {
	term := c.raft.CurrentTerm()
	if c.raft.State() != hraft.Leader || c.raft.CurrentTerm() != term {
		return 0
	}
	return term
}

func (c *core) leader() link.ID {
	_, id := c.raft.LeaderWithID()
	return link.ID(id)
}

// servers returns the latest configuration, committed or not. It is shared.
func (c *core) servers() []hraft.Server {
	return c.raft.GetConfiguration().Configuration().Servers
}

func (c *core) voters() []link.ID {
	servers := c.servers()
	voters := make([]link.ID, 0, len(servers))
	for _, s := range servers {
		if s.Suffrage == hraft.Voter {
			voters = append(voters, link.ID(s.ID))
		}
	}
	return voters
}

func (c *core) hasMember(id link.ID) bool {
	return slices.ContainsFunc(c.servers(), func(s hraft.Server) bool { return link.ID(s.ID) == id })
}

func majority(voters []link.ID) int { return len(voters)/2 + 1 }

// linkedToMajority reports whether a majority of the voters can be reached.
func (c *core) linkedToMajority() bool {
	voters, linked := c.voters(), 0
	for _, id := range voters {
		if c.host.mesh.Conn(id) != nil {
			linked++
		}
	}
	return linked >= majority(voters)
}

// sawTerm notes a peer's term. A reign of an earlier term then ends even if
// hashicorp/raft's loop is stuck on the disk.
func (c *core) sawTerm(term uint64) {
	for seen := c.peerTerm.Load(); term > seen; seen = c.peerTerm.Load() {
		if c.peerTerm.CompareAndSwap(seen, term) {
			c.group.review.Raise()
		}
	}
}

// end returns where the log ends, and the mark to sync for it to be durable.
func (c *core) end() (position, wal.Mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tail, c.mark
}

// header says who a request to hashicorp/raft comes from.
func header(from link.ID) hraft.RPCHeader {
	id := []byte(from)
	return hraft.RPCHeader{ProtocolVersion: hraft.ProtocolVersionMax, ID: id, Addr: id}
}

// step has hashicorp/raft handle a request, and returns its response.
func step[Response any](c *core, request any) (*Response, error) {
	responses := make(chan hraft.RPCResponse, 1)
	select {
	case c.inbox <- hraft.RPC{Command: request, RespChan: responses}:
	case <-c.ctx.Done():
	}
	select {
	case r := <-responses:
		return responseOf[Response](c, r)
	case <-c.ctx.Done():
		return nil, ErrStopped
	}
}

// responseOf withholds a halted core's responses: they may rest on writes
// that were not made.
func responseOf[Response any](c *core, r hraft.RPCResponse) (*Response, error) {
	response, ok := r.Response.(*Response)
	if c.halted() || !ok {
		return nil, ErrStopped
	}
	return response, r.Error
}

// follow makes the replica a follower in term, unless it is in a later one,
// and returns its term. The leader may be "".
func (c *core) follow(leader link.ID, term uint64) (uint64, error) {
	response, err := step[hraft.AppendEntriesResponse](c, &hraft.AppendEntriesRequest{RPCHeader: header(leader), Term: term})
	if err != nil {
		return 0, err
	}
	return response.Term, nil
}
