package raft

import (
	"context"
	"errors"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

const voteTimeout = 2 * time.Second

var errLeaving = errors.New("this node is shutting down")

// transport is the mesh as hashicorp/raft sees it. Appends are in
// replicate.go, and snapshots in install.go.
type transport struct{ *core }

// Pre-vote is silently off for a transport that lacks this interface.
var _ hraft.WithPreVote = transport{}

func (t transport) Consumer() <-chan hraft.RPC     { return t.inbox }
func (t transport) LocalAddr() hraft.ServerAddress { return hraft.ServerAddress(t.self) }

func (transport) EncodePeer(id hraft.ServerID, _ hraft.ServerAddress) []byte { return []byte(id) }
func (transport) DecodePeer(b []byte) hraft.ServerAddress                    { return hraft.ServerAddress(b) }

// SetHeartbeatHandler declines the fast path, which changes the term off the
// main goroutine and can stamp an entry with another leader's. It is the last
// call that hashicorp/raft makes as it starts.
func (t transport) SetHeartbeatHandler(func(hraft.RPC)) { t.scanTo = 0 }

// AppendEntriesPipeline declines pipelining, under which a backlog is sent
// one batch per timeout.
func (transport) AppendEntriesPipeline(hraft.ServerID, hraft.ServerAddress) (hraft.AppendPipeline, error) {
	return nil, hraft.ErrPipelineReplicationNotSupported
}

// TimeoutNow is never called: Group.Transfer nominates instead.
func (transport) TimeoutNow(hraft.ServerID, hraft.ServerAddress, *hraft.TimeoutNowRequest, *hraft.TimeoutNowResponse) error {
	return errors.ErrUnsupported
}

// ballot is a request for a vote or a pre-vote. The candidate is its sender.
type ballot struct {
	Term      uint64
	Last      position
	Nominated bool // a majority or the leader wants this election
}

type vote struct {
	Term    uint64
	Granted bool
}

func (t transport) RequestVote(id hraft.ServerID, _ hraft.ServerAddress, req *hraft.RequestVoteRequest, resp *hraft.RequestVoteResponse) error {
	defer t.electionStep()()
	v, err := t.canvass(link.ID(id), kindVote, ballot{req.Term, position{req.LastLogTerm, req.LastLogIndex}, req.LeadershipTransfer})
	*resp = hraft.RequestVoteResponse{Term: v.Term, Granted: v.Granted}
	return err
}

func (t transport) RequestPreVote(id hraft.ServerID, _ hraft.ServerAddress, req *hraft.RequestPreVoteRequest, resp *hraft.RequestPreVoteResponse) error {
	v, err := t.canvass(link.ID(id), kindPreVote, ballot{Term: req.Term, Last: position{req.LastLogTerm, req.LastLogIndex}})
	*resp = hraft.RequestPreVoteResponse{Term: v.Term, Granted: v.Granted}
	return err
}

func (c *core) canvass(voter link.ID, k link.Kind, b ballot) (vote, error) {
	if c.halted() {
		return vote{}, ErrStopped
	}
	if c.host.leaving.Load() {
		return vote{}, errLeaving
	}
	if c.belowFloor() {
		return vote{}, errBelowFloor
	}
	ctx, cancel := context.WithTimeout(c.ctx, voteTimeout)
	defer cancel()
	return ask[vote](ctx, c, voter, k, b)
}

func (c *core) onVote(from link.ID, b ballot) (vote, error) {
	candidate := header(from)
	if b.Nominated {
		// Given an ID, hashicorp/raft refuses a candidate whose promotion has not
		// arrived here, though it may be the only one that can win and send it.
		candidate.ID = nil
	}
	resp, err := step[hraft.RequestVoteResponse](c, &hraft.RequestVoteRequest{
		RPCHeader: candidate, Term: b.Term, LastLogTerm: b.Last.Term, LastLogIndex: b.Last.Index, LeadershipTransfer: b.Nominated,
	})
	if err != nil {
		return vote{}, err
	}
	return vote{resp.Term, resp.Granted}, nil
}

func (c *core) onPreVote(from link.ID, b ballot) (vote, error) {
	resp, err := step[hraft.RequestPreVoteResponse](c, &hraft.RequestPreVoteRequest{
		RPCHeader: header(from), Term: b.Term, LastLogTerm: b.Last.Term, LastLogIndex: b.Last.Index,
	})
	if err != nil {
		return vote{}, err
	}
	return vote{resp.Term, resp.Granted}, nil
}
