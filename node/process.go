package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/config"
	"quolist/node/control"
	"quolist/node/found"
	"quolist/node/gossip"
	"quolist/node/web"
	"quolist/raft"
	"quolist/raft/link"
	"quolist/raft/wakeup"
	"quolist/router"
	"quolist/router/acl"
	"quolist/router/dispatch"
)

// process is one run of a node or router, from binding its ports to closing them.
type process struct {
	config  config.Config
	version string
	log     *slog.Logger
	self    cluster.Node

	view       *cluster.View
	mesh       *link.Mesh
	gossip     *gossip.Gossip
	control    *control.Controller
	storage    *storage // nil on a router
	dispatcher *dispatch.Dispatcher
	users      *acl.Directory
	tls        *tls.Config // nil for plaintext
	usage      usageCache
	stopping   atomic.Bool
}

type sockets struct {
	clients, peers, http net.Listener
	packets              net.PacketConn
}

func listen(c config.Config) (s sockets, err error) {
	if s.clients, err = net.Listen("tcp", c.Listen); err != nil {
		return s, fmt.Errorf("--listen: %w", err)
	}
	if s.peers, s.packets, err = gossip.Listen(c.PeerListen); err != nil {
		return s, fmt.Errorf("--peer-listen: %w", err)
	}
	if s.http, err = net.Listen("tcp", c.HTTPListen); err != nil {
		return s, fmt.Errorf("--http-listen: %w", err)
	}
	return s, nil
}

// close closes those that no owner has closed yet.
func (s sockets) close() {
	for _, socket := range []interface{ Close() error }{s.clients, s.peers, s.http, s.packets} {
		if socket != nil {
			_ = socket.Close()
		}
	}
}

func advertised(flag, given string, l net.Listener) (string, error) {
	if given != "" {
		return given, nil
	}
	addr, err := gossip.Advertised(l.Addr())
	if err != nil {
		return "", fmt.Errorf("--%s is needed for %s: %w", flag, l.Addr(), err)
	}
	return addr, nil
}

// run returns when ctx ends or the process cannot go on. st is nil for a router.
func run(ctx context.Context, c config.Config, version string, log *slog.Logger, st *store) error {
	socks, err := listen(c)
	defer socks.close()
	if err != nil {
		return err
	}
	p := &process{config: c, version: version, log: log, view: new(cluster.View)}
	p.self = cluster.Node{ID: link.ID(found.NewID()), Zone: c.Zone}
	if p.self.ClientAddr, err = advertised("advertise", c.Advertise, socks.clients); err != nil {
		return err
	}
	if p.self.PeerAddr, err = advertised("peer-advertise", c.PeerAdvertise, socks.peers); err != nil {
		return err
	}
	p.self.Name = "router " + p.self.ClientAddr
	if st != nil {
		p.self.ID, p.self.Name, p.self.Boot = st.identity.ID, st.identity.Name, st.identity.Boot
	}

	// life outlasts ctx: peers are needed until the last step of shutting down.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	p.mesh = link.New(link.Config{Self: p.self.ID, Name: p.self.Name, Listener: socks.peers, Secret: []byte(c.PeerSecret), Log: log})
	defer p.mesh.Close()
	p.control = control.New(life, p.mesh, p.view, log)
	if socks.http, err = p.secure(web.Limit(socks.http, maxHTTPConnections)); err != nil {
		return err
	}
	p.gossip, err = gossip.New(gossip.Config{
		Self: gossip.Member{ID: p.self.ID, Boot: p.self.Boot, PeerAddr: p.self.PeerAddr, ClientAddr: p.self.ClientAddr},
		Mesh: p.mesh, Packets: socks.packets, Secret: []byte(c.PeerSecret), Expected: p.expectedPeers, Log: log,
	})
	if err != nil {
		return err
	}
	defer p.gossip.Close()
	if st != nil {
		if err := p.openStorage(st); err != nil {
			return err
		}
	}
	return p.serve(ctx, life, socks)
}

func (p *process) serve(ctx, life context.Context, socks sockets) error {
	founder := p.newFounder()
	p.mesh.HandleStream(cluster.KindSpare, serveStream(p.answerSpare))
	routing := dispatch.Config{Mesh: p.mesh, View: p.view, Log: p.log}
	if s := p.storage; s != nil {
		routing.Term = func(id slot.Shard) uint64 { return s.host.Term(raft.GroupID(id)) }
	}
	p.dispatcher = dispatch.New(routing)
	p.usage.wanted = wakeup.NewSignal()
	clients := router.New(router.Config{
		Listener: socks.clients, Dispatcher: p.dispatcher, View: p.view, Version: p.version, Advertise: p.self.ClientAddr,
		Log: p.log, Admin: p.admin, Usage: p.usage.get, Live: p.liveRouters,
		Users: p.users, TLS: p.tls, SlowThreshold: p.config.SlowThreshold,
	})
	health := p.httpServer(life, clients)
	defer func() { _ = health.Close() }()

	p.log.Info("starting", "version", p.version, "id", p.self.ID,
		"clients", socks.clients.Addr(), "peers", socks.peers.Addr(), "http", socks.http.Addr())
	p.mesh.Start()
	p.gossip.Start()
	go p.followAddresses(life)

	// Whatever ends first ends the process, with its error as the cause.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failure := make(chan error, 1)
	fail := func(err error) {
		if ctx.Err() == nil {
			select {
			case failure <- err:
			default:
			}
		}
		stop()
	}
	go func() { fail(clients.Serve()) }()
	go func() { fail(health.Serve(socks.http)) }()
	var tasks sync.WaitGroup
	tasks.Go(func() {
		if err := p.enter(ctx, founder); err != nil {
			fail(err)
			return
		}
		go p.seedPassword(ctx)
		go p.usage.refresh(ctx, p.control)
	})
	if s := p.storage; s != nil {
		tasks.Go(func() { fail(p.followMaps(ctx)) })
		go p.watchCatchUp(ctx)
		if p.config.MaxMemory > 0 {
			go s.guard.Watch(life, p.config.MaxMemory, s.groups.Bytes)
		}
	}
	<-ctx.Done()
	p.stopping.Store(true)
	tasks.Wait()

	var cause error
	select {
	case cause = <-failure:
	default:
	}
	return errors.Join(cause, p.shutDown(life, clients))
}

// enter returns once the process is part of a cluster.
func (p *process) enter(ctx context.Context, founder *found.Founder) error {
	if founder.Run(ctx); ctx.Err() != nil {
		return ctx.Err()
	}
	if p.storage != nil {
		if err := p.control.Join(ctx, p.self); err != nil {
			return err
		}
	}
	p.log.Info("part of a cluster", "cluster", p.view.Load().ID, "nodes", len(p.view.Load().Nodes))
	return nil
}

// Each step of shutting down has its own limit, so that one that cannot finish,
// as when every node stops at once, leaves time for the next.
const (
	handoverTimeout = time.Second
	clientsTimeout  = 3 * time.Second
	confirmTimeout  = time.Second
)

// shutDown gives leadership away first, so that the clients' last commands and
// the confirmation of their deliveries commit without waiting for an election.
func (p *process) shutDown(life context.Context, clients *router.Router) error {
	p.log.Info("stopping")
	within := func(limit time.Duration, step func(context.Context)) {
		ctx, cancel := context.WithTimeout(life, limit)
		defer cancel()
		step(ctx)
	}
	s := p.storage
	if s != nil {
		s.groups.Stop()
		within(handoverTimeout, s.host.Handover)
	}
	within(clientsTimeout, clients.Close)
	within(confirmTimeout, p.dispatcher.Close)
	if s == nil {
		p.gossip.Leave() // routers have no links to one another by which to notice
		return nil
	}
	defer s.server.Close()
	return s.host.Close()
}
