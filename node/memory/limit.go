// Package memory keeps a node within its means: it picks the default limit on
// data, tells peers when that is reached, and paces the garbage collector.
package memory

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
)

// DefaultLimit returns half of the memory of this process's cgroup or machine,
// or 0 if neither is known. The rest is for garbage, buffers, and the old copies
// of what changes while a snapshot is written.
func DefaultLimit() int64 {
	total, err := memlimit.FromSystem()
	if limit, cgroupErr := memlimit.FromCgroup(); cgroupErr == nil && (err != nil || limit < total) {
		total = limit
	}
	return int64(total / 2)
}

// Guard knows which nodes are at their limit.
type Guard struct {
	mesh *link.Mesh
	view *cluster.View
	log  *slog.Logger

	mu   sync.Mutex // orders changes of full, and announcements
	full atomic.Pointer[map[link.ID]*link.Conn]
}

// NewGuard must be called before the mesh starts.
func NewGuard(mesh *link.Mesh, view *cluster.View, log *slog.Logger) *Guard {
	g := &Guard{mesh: mesh, view: view, log: log}
	g.full.Store(&map[link.ID]*link.Conn{})
	mesh.Handle(cluster.KindFull, func(c *link.Conn, payload []byte) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if c.Peer() != mesh.Self() {
			g.set(c.Peer(), c, slices.Equal(payload, []byte{1}))
		}
	})
	mesh.Watch(func(c *link.Conn, up bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if up && g.AtLimit() {
			c.Send(cluster.KindFull, []byte{1})
		} else if !up && (*g.full.Load())[c.Peer()] == c {
			g.set(c.Peer(), nil, false) // a node that is gone must not stop the others
		}
	})
	return g
}

func (g *Guard) isFull(id link.ID) bool {
	_, full := (*g.full.Load())[id]
	return full
}

// AtLimit reports whether this node has announced that it is at its limit.
func (g *Guard) AtLimit() bool { return g.isFull(g.mesh.Self()) }

// set records a node's state, and the link on which it was heard.
func (g *Guard) set(id link.ID, from *link.Conn, full bool) {
	next := maps.Clone(*g.full.Load())
	if delete(next, id); full {
		next[id] = from
	}
	g.full.Store(&next)
}

// Full reports whether any node that should hold the shard is at its limit.
func (g *Guard) Full(id slot.Shard) bool {
	if len(*g.full.Load()) == 0 || g.view.Load() == nil {
		return false
	}
	s := g.view.Load().Shard(id)
	return s != nil && slices.ContainsFunc(s.Target, g.isFull)
}

// Usage is checked often while it changes, and seldom on an idle node.
const (
	busyInterval = 4 * time.Millisecond
	idleInterval = 64 * time.Millisecond
)

// Watch announces whether used has reached limit, until ctx ends.
func (g *Guard) Watch(ctx context.Context, limit int64, used func() int64) {
	var last int64
	var warned time.Time
	timer := time.NewTimer(0)
	for interval := busyInterval; ; timer.Reset(interval) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		now := used()
		if interval = min(2*interval, idleInterval); now != last {
			last, interval = now, busyInterval
		}
		full := now >= limit
		if full != g.AtLimit() {
			g.announce(full)
		}
		if full && time.Since(warned) > time.Minute {
			warned = time.Now()
			g.log.Warn("at the memory limit; commands that add data are refused", "used", now, "max-memory", limit)
		}
	}
}

func (g *Guard) announce(full bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.set(g.mesh.Self(), nil, full)
	payload := []byte{0}
	if full {
		payload[0] = 1
	}
	for _, c := range g.mesh.Conns() {
		c.Send(cluster.KindFull, payload)
	}
}
