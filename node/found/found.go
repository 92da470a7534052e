// Package found takes a process from having no cluster to holding its first
// map, either by finding a cluster or by founding one with other new nodes.
//
// Founding is one round of Paxos whose value is the first map. A proposer needs
// the consent of every node that it has met, and those must include more than
// half of the join addresses. Any two attempts therefore share a node, which
// remembers across crashes what it accepted, so at most one map is ever chosen,
// however many nodes start and however the network is split. A node that has a
// cluster answers with its map instead, which ends the attempt.
package found

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/raft/link"
)

// Shape is what founders must agree on. A zero Expect never founds.
type Shape struct{ Expect, Shards, Replicas int }

func (s Shape) String() string {
	return fmt.Sprintf("--bootstrap-expect %d --shards %d --replicas %d", s.Expect, s.Shards, s.Replicas)
}

// Ballot orders attempts.
type Ballot struct {
	Round    uint64
	Proposer link.ID
}

func (b Ballot) compare(o Ballot) int {
	return cmp.Or(cmp.Compare(b.Round, o.Round), cmp.Compare(b.Proposer, o.Proposer))
}

// Vote is what a node must remember until it has a cluster.
type Vote struct {
	Promised, Accepted Ballot
	Map                *cluster.Map `json:",omitempty"`
}

// Request asks for a promise, or with a Map for its acceptance. The zero
// Request only asks who is there.
type Request struct {
	Ballot Ballot
	Map    *cluster.Map `json:",omitempty"`
}

// Reply gives the process's cluster or, if it has none, its vote after the request.
type Reply struct {
	Cluster *cluster.Map `json:",omitempty"`
	Node    cluster.Node
	Shape   Shape
	Vote    Vote
}

// Config connects a Founder to its disk and its peers.
type Config struct {
	Self  cluster.Node
	Shape Shape
	View  *cluster.View
	Vote  Vote             // as last saved
	Save  func(Vote) error // durable on return
	// Seeds returns the join addresses, and Others any more that are known.
	Seeds  func(context.Context) []string
	Others func() []string
	Ask    func(ctx context.Context, addr string, q Request) (Reply, error)
	Log    *slog.Logger
}

// Founder is one process's part in founding.
type Founder struct {
	Config
	mu sync.Mutex // guards Vote
}

// New returns a Founder, whose Answer should be served before Run is called.
func New(c Config) *Founder { return &Founder{Config: c} }

// Answer replies to a peer's Ask.
func (f *Founder) Answer(q Request) (Reply, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.View.Load(); m != nil {
		return Reply{Cluster: m}, nil
	}
	if f.Shape.Expect > 0 && q.Ballot.Round > 0 && q.Ballot.compare(f.Vote.Promised) >= 0 {
		vote := f.Vote
		vote.Promised = q.Ballot
		if q.Map != nil {
			vote.Accepted, vote.Map = q.Ballot, q.Map
		}
		if err := f.Save(vote); err != nil {
			return Reply{}, err
		}
		f.Vote = vote
	}
	return Reply{Node: f.Self, Shape: f.Shape, Vote: f.Vote}, nil
}

const (
	askTimeout = time.Second
	// The node with the first name proposes. The others leave it this long, which
	// only avoids duels: they are safe.
	deference = time.Second
	// Waiting is normal while nodes start, so it is reported only after a while.
	quietFor = 2 * time.Second
)

// Run returns once the view holds a map, or ctx ends.
func (f *Founder) Run(ctx context.Context) {
	began := time.Now()
	couldNot, reported := began, ""
	for {
		changed := f.View.Changed()
		if f.View.Load() != nil {
			return
		}
		met, err := f.meet(ctx)
		if err != nil {
			couldNot = time.Now()
		} else if rank := slices.IndexFunc(met, func(p peer) bool { return p.Node.ID == f.Self.ID }); time.Since(couldNot) >= time.Duration(rank)*deference {
			err = f.propose(ctx, met)
		}
		if err != nil && f.View.Load() == nil && err.Error() != reported && time.Since(began) > quietFor {
			reported = err.Error()
			f.Log.Warn("waiting for a cluster", "reason", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(min(10*time.Millisecond+time.Since(began)/10, 500*time.Millisecond)):
		}
	}
}

// self stands for this process in a list of addresses.
const self = ""

type peer struct {
	addr string
	Reply
}

var errFoundCluster = errors.New("a cluster exists")

// askAll returns the replies of those that answer. It publishes a cluster as
// soon as any of them names one.
func (f *Founder) askAll(ctx context.Context, addrs []string, q Request) (replies []peer, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	type answer struct {
		peer
		err error
	}
	answers := make(chan answer, len(addrs))
	for _, addr := range addrs {
		go func() {
			a := answer{peer: peer{addr: addr}}
			if addr == self {
				a.Reply, a.err = f.Answer(q)
			} else {
				a.Reply, a.err = f.Ask(ctx, addr, q)
			}
			answers <- a
		}()
	}
	for range addrs {
		switch a := <-answers; {
		case a.err != nil:
			f.Log.Debug("no answer", "addr", a.addr, "err", a.err)
		case a.Cluster != nil:
			f.View.Publish(a.Cluster)
			return nil, errFoundCluster
		default:
			replies = append(replies, a.peer)
		}
	}
	return replies, nil
}

// meet returns, by name, the nodes with which this one may found a cluster.
func (f *Founder) meet(ctx context.Context) ([]peer, error) {
	seeds := f.Seeds(ctx)
	addrs := slices.Concat([]string{self}, seeds, f.Others())
	slices.Sort(addrs)
	replies, err := f.askAll(ctx, slices.Compact(addrs), Request{})
	if err != nil {
		return nil, err
	}
	if f.Shape.Expect == 0 {
		return nil, fmt.Errorf("no node at %s has one yet", strings.Join(seeds, ", "))
	}
	met, silent, seedCount := map[link.ID]peer{}, slices.Clone(seeds), len(seeds)
	for _, p := range replies {
		switch seed := slices.Contains(seeds, p.addr); {
		case p.Shape == f.Shape:
			met[p.Node.ID] = p
		case p.Shape.Expect > 0:
			return nil, fmt.Errorf("%s was started with %v, but this node with %v", p.Node.Name, p.Shape, f.Shape)
		case seed:
			seedCount-- // a router has no vote to give
		}
		silent = slices.DeleteFunc(silent, func(addr string) bool { return addr == p.addr })
	}
	peers := slices.SortedFunc(maps.Values(met), func(a, b peer) int {
		return cmp.Or(cmp.Compare(a.Node.Name, b.Node.Name), cmp.Compare(a.Node.ID, b.Node.ID))
	})
	if n := len(founders(peers)); n < f.Shape.Expect {
		return nil, fmt.Errorf("met %d of %d expected nodes (each needs its own --name); no answer from %v", n, f.Shape.Expect, silent)
	}
	if _, ok := met[f.Self.ID]; !ok || len(seeds) > 0 && 2*len(silent) >= seedCount {
		return nil, fmt.Errorf("more than half of the --join addresses must be new nodes that answer; no answer from %v", silent)
	}
	return peers, nil
}

// founders keeps one node of each name. The others are refused when they join.
func founders(peers []peer) (nodes []cluster.Node) {
	for _, p := range peers {
		nodes = append(nodes, p.Node)
	}
	return slices.CompactFunc(nodes, func(a, b cluster.Node) bool { return a.Name == b.Name })
}

func (f *Founder) propose(ctx context.Context, met []peer) error {
	q := Request{Ballot: Ballot{Proposer: f.Self.ID}}
	for _, p := range met {
		q.Ballot.Round = max(q.Ballot.Round, p.Vote.Promised.Round+1)
	}
	promises, err := f.consent(ctx, met, q)
	if err != nil {
		return err
	}
	latest := slices.MaxFunc(promises, func(a, b peer) int { return a.Vote.Accepted.compare(b.Vote.Accepted) })
	if q.Map = latest.Vote.Map; q.Map == nil {
		q.Map = control.Found(NewID(), founders(met), f.Shape.Shards, f.Shape.Replicas)
	}
	if _, err := f.consent(ctx, met, q); err != nil {
		return err
	}
	f.Log.Info("founded a cluster", "cluster", q.Map.ID, "nodes", len(q.Map.Nodes), "shards", q.Map.FoundingShards)
	f.View.Publish(q.Map)
	return nil
}

// consent succeeds if the very nodes that were met all grant the request.
func (f *Founder) consent(ctx context.Context, met []peer, q Request) ([]peer, error) {
	addrs := make([]string, len(met))
	for i, p := range met {
		addrs[i] = p.addr
	}
	replies, err := f.askAll(ctx, addrs, q)
	if err != nil {
		return nil, err
	}
	for _, p := range met {
		if !slices.ContainsFunc(replies, func(r peer) bool { return r.Node.ID == p.Node.ID && r.Vote.Promised == q.Ballot }) {
			return nil, fmt.Errorf("%s did not agree to this attempt at founding", p.Node.Name)
		}
	}
	return replies, nil
}

// NewID returns a random id for a node or a cluster.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }
