package node

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/node/metrics"
	"quolist/node/web"
	"quolist/raft/wakeup"
	"quolist/router"
)

var errNoCluster = errors.New("this process has not found its cluster yet; its log says what it is waiting for")

// maxHTTPConnections keeps anonymous callers from taking the descriptors that storage needs.
const maxHTTPConnections = 128

func (p *process) httpServer(life context.Context, clients *router.Router) *http.Server {
	collectors := metrics.Clients(clients)
	if s := p.storage; s != nil {
		stored := metrics.Storage{Dir: p.config.DataDir, MaxMemory: p.config.MaxMemory, Groups: s.groups, Log: s.commits}
		collectors = append(collectors, stored.Collectors()...)
	}
	return &http.Server{
		Handler: web.Handler(life, web.Config{
			Name: p.self.Name, Version: p.version, Log: p.log, Pprof: p.config.Pprof,
			Checks: p.checks, Overview: p.overview, Queues: p.deepestQueues, Collectors: collectors,
			NeedsLogin: clients.NeedsLogin, Authorized: clients.Authorized,
		}),
		ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Second, MaxHeaderBytes: 16 << 10,
		// A load balancer's TCP probe of a TLS port counts as an error here.
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
	}
}

func (p *process) overview(ctx context.Context) control.Overview {
	if p.view.Load() == nil {
		return control.Overview{Status: cluster.Status{
			Problems: []string{errNoCluster.Error()}, Nodes: []cluster.NodeStatus{}, Shards: []cluster.ShardStatus{},
		}}
	}
	return p.control.Overview(ctx)
}

func (p *process) deepestQueues(ctx context.Context, limit int) cluster.Queues {
	if p.view.Load() == nil {
		return cluster.Queues{Queues: []cluster.Queue{}, Missing: []slot.Shard{}}
	}
	return p.control.Queues(ctx, limit)
}

// checks say whether clients should be sent here. A shard without a leader is
// listed but does not count, since every process would be unready at once.
func (p *process) checks() []web.Check {
	var running, member, caughtUp, leaders error
	if p.stopping.Load() {
		running = errors.New("shutting down")
	}
	if m := p.view.Load(); m == nil || p.storage != nil && m.Node(p.self.ID) == nil {
		member = errNoCluster
	}
	if p.storage != nil && !p.storage.caughtUp.Load() {
		caughtUp = errors.New("this node's replicas have not caught up since it started")
	}
	shards := p.dispatcher.Ready()
	if shards != nil && p.dispatcher.Isolated() > 0 {
		leaders = errors.New("no leader can be reached")
	}
	return []web.Check{
		{Name: "running", Err: running},
		{Name: "cluster", Err: member},
		{Name: "caught-up", Err: caughtUp},
		{Name: "leaders", Err: leaders},
		{Name: "all-shards", Err: shards, Advisory: true},
	}
}

const (
	catchUpInterval = 100 * time.Millisecond
	// leaderWait is how long a new process looks for a shard's leader before it
	// concludes that there is none to catch up with.
	leaderWait = 5 * time.Second
)

// watchCatchUp notes when this node first counts towards its shards' majorities.
// A rolling update waits for that, through readiness, before it stops the next.
func (p *process) watchCatchUp(ctx context.Context) {
	var since time.Time // when this node was first found in the map
	behind := func(s cluster.ShardStatus) bool {
		i := slices.IndexFunc(s.Replicas, func(r cluster.ReplicaStatus) bool { return r.Node == p.self.Name })
		return i >= 0 && !s.Replicas[i].CaughtUp && (s.Leader != "" || time.Since(since) < leaderWait)
	}
	for {
		if m := p.view.Load(); m == nil || m.Node(p.self.ID) == nil || since.IsZero() {
			since = time.Now()
		} else if !slices.ContainsFunc(p.control.Status(ctx).Shards, behind) {
			p.storage.caughtUp.Store(true)
			return
		}
		if !wakeup.Sleep(ctx, catchUpInterval) {
			return
		}
	}
}

// The cluster's usage is fetched this often, or sooner while it is being read.
const (
	usageIdleInterval = 2 * time.Second
	usageBusyInterval = 50 * time.Millisecond
)

// usageCache lets INFO answer without waiting for any peer.
type usageCache struct {
	latest atomic.Pointer[router.Usage]
	wanted wakeup.Signal
}

func (u *usageCache) get() router.Usage {
	u.wanted.Raise()
	if latest := u.latest.Load(); latest != nil {
		return *latest
	}
	return router.Usage{}
}

func (u *usageCache) refresh(ctx context.Context, c *control.Controller) {
	for {
		u.latest.Store(new(router.Usage(c.Usage(ctx))))
		time.Sleep(usageBusyInterval)
		select {
		case <-ctx.Done():
			return
		case <-u.wanted:
		case <-time.After(usageIdleInterval):
		}
	}
}
