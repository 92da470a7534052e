package node

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"slices"
	"time"

	"quolist/node/cluster"
	"quolist/node/found"
	"quolist/node/gossip"
	"quolist/raft/link"
)

func (p *process) newFounder() *found.Founder {
	c := found.Config{
		Self: p.self, View: p.view, Log: p.log,
		Seeds: func(ctx context.Context) []string { return gossip.Resolve(ctx, p.config.Join) },
		Others: func() (addrs []string) {
			for _, m := range p.gossip.Members() {
				if m.ID != p.self.ID {
					addrs = append(addrs, m.PeerAddr)
				}
			}
			return addrs
		},
		Ask: func(ctx context.Context, addr string, q found.Request) (found.Reply, error) {
			return askStream[found.Reply](ctx, p.mesh, addr, cluster.KindDiscover, q)
		},
	}
	if s := p.storage; s != nil {
		c.Shape = found.Shape{Expect: p.config.BootstrapExpect, Shards: p.config.Shards, Replicas: p.config.Replicas}
		c.Vote, c.Save = s.store.identity.Vote, s.store.saveVote
	}
	founder := found.New(c)
	p.mesh.HandleStream(cluster.KindDiscover, serveStream(func(_ context.Context, q found.Request) (found.Reply, error) {
		return founder.Answer(q)
	}))
	return founder
}

// knownPeers returns the join addresses and those in m, which may be nil.
func knownPeers(ctx context.Context, join []string, m *cluster.Map) []string {
	addrs := gossip.Resolve(ctx, join)
	if m != nil {
		for _, addr := range gossip.Addresses(m, nil) {
			addrs = append(addrs, addr)
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

func (p *process) expectedPeers(ctx context.Context) []string {
	return knownPeers(ctx, p.config.Join, p.view.Load())
}

// followAddresses keeps the mesh dialling every node at its latest address.
func (p *process) followAddresses(ctx context.Context) {
	for {
		changed := p.view.Changed()
		if m := p.view.Load(); m != nil {
			p.mesh.SetCluster(m.ID)
			p.gossip.SetCluster(m.ID)
			addrs := gossip.Addresses(m, p.gossip.Members())
			delete(addrs, p.self.ID)
			p.mesh.SetPeers(addrs)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-p.gossip.Changed():
		}
	}
}

// liveRouters returns the client addresses of the processes that seem to be up.
// A link says so within half a second; only between two routers, which have no
// link, does it rest on gossip.
func (p *process) liveRouters() []string {
	addrs := []string{p.self.ClientAddr}
	if m := p.view.Load(); m != nil {
		for _, n := range m.Nodes {
			if n.ID != p.self.ID && p.mesh.Conn(n.ID) != nil {
				addrs = append(addrs, n.ClientAddr)
			}
		}
	}
	for _, m := range p.gossip.Members() {
		if m.Boot == 0 && (p.storage == nil || p.mesh.Conn(m.ID) != nil) {
			addrs = append(addrs, m.ClientAddr)
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

// A process that has no links yet asks one question on each stream, in JSON.
const (
	streamTimeout = 10 * time.Second
	streamLimit   = 16 << 20
)

type streamReply[A any] struct {
	Answer A
	Error  string `json:",omitempty"`
}

// peerError is an answer, as opposed to a failure to get one.
type peerError string

func (e peerError) Error() string { return string(e) }

func serveStream[Q, A any](answer func(context.Context, Q) (A, error)) func(net.Conn) {
	return func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		ctx, cancel := context.WithTimeout(context.Background(), streamTimeout)
		defer cancel()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		var question Q
		var reply streamReply[A]
		err := json.NewDecoder(io.LimitReader(conn, streamLimit)).Decode(&question)
		if err == nil {
			reply.Answer, err = answer(ctx, question)
		}
		if err != nil {
			reply.Error = err.Error()
		}
		_ = json.NewEncoder(conn).Encode(reply) // the asker tries again
	}
}

func askStream[A any](ctx context.Context, mesh *link.Mesh, addr string, kind link.Kind, question any) (A, error) {
	var reply streamReply[A]
	conn, err := mesh.DialStream(ctx, addr, kind)
	if err != nil {
		return reply.Answer, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = json.NewEncoder(conn).Encode(question); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, streamLimit)).Decode(&reply)
	}
	if err == nil && reply.Error != "" {
		err = peerError(reply.Error)
	}
	return reply.Answer, err
}
