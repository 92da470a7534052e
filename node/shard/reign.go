package shard

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/coordinator"
	"quolist/node/fault"
	"quolist/raft"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// entryBytes caps a log entry, except that one item always fits.
const entryBytes = 2 << 20

// reign is one unbroken spell of leading a group. Nothing in it outlives the
// spell: routers attach anew to the next one and resend what is unconfirmed.
type reign struct {
	raft.Reign
	replica     *Replica
	ctx         context.Context
	end         context.CancelFunc
	coordinator *coordinator.Coordinator // control group only

	// The shard's clock read startClock at started.
	started    time.Time
	startClock int64
	due        int64         // the earliest timer that the timekeeper knows of; guarded by the replica's lock
	earlier    wakeup.Signal // an entry has set an earlier one

	mu        sync.Mutex
	queue     []wire.Item
	stamped   time.Time // when the last entry was made
	token     uint64    // starts at random, so that no other reign's item matches
	callbacks map[uint64]func(result []byte)
	routers   map[*link.Conn]*attachment
	sessions  map[wire.SessionID]*attachment
	absent    map[wire.SessionID]int // ticks without an attachment
	sweeping  bool
}

func newReign(r *Replica, term raft.Reign) *reign {
	r.mu.Lock()
	clock, now := r.engine.Clock(), time.Now()
	r.mu.Unlock()
	g := &reign{
		Reign: term, replica: r, stamped: now, token: rand.Uint64N(1 << 62),
		started: now, startClock: clock, earlier: wakeup.NewSignal(),
		callbacks: map[uint64]func([]byte){},
		routers:   map[*link.Conn]*attachment{},
		sessions:  map[wire.SessionID]*attachment{},
		absent:    map[wire.SessionID]int{},
	}
	g.ctx, g.end = context.WithCancel(r.server.ctx)
	if r.id == slot.Control {
		config := r.server.config
		g.coordinator = coordinator.New(coordinator.Config{
			Reign: term.Index, Term: term.Term, Mesh: config.Mesh, View: config.View,
			Propose: g.Propose, Inspect: r.server.inspect,
		})
	}
	return g
}

// rule does the reign's timed work until it ends.
func (g *reign) rule() {
	select {
	case <-g.replica.bound:
	case <-g.ctx.Done():
		return
	}
	g.replica.group.Hurry()
	g.announceToAll(wire.KindLeading)
	if g.coordinator != nil {
		go g.coordinator.Run(g.ctx)
	} else {
		go g.keepTime()
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		g.patrol()
		select {
		case <-ticker.C:
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *reign) hasten(follower link.ID) {
	if r := g.replica; r.isBound() {
		r.group.Hasten(follower)
	}
}

func (g *reign) resign() {
	g.end()
	g.announceToAll(wire.KindResigned)
}

func (g *reign) announceToAll(kind link.Kind) {
	mesh := g.replica.server.config.Mesh
	for _, conn := range mesh.Conns() {
		if conn.Peer() != mesh.Self() {
			g.announce(conn, kind)
		}
	}
	if self := mesh.Conn(mesh.Self()); self != nil {
		g.announce(self, kind)
	}
}

func (g *reign) announce(conn *link.Conn, kind link.Kind) {
	conn.Send(kind, wire.Encode(&wire.Envelope{Shard: g.replica.id, Reign: g.Index}))
}

// enqueue adds an item to the next entry. done, if not nil, gets its result
// during Apply, with g.mu held. The caller holds g.mu.
func (g *reign) enqueue(kind wire.ItemKind, body []byte, done func(result []byte)) {
	item := wire.Item{Kind: kind, Body: body}
	if done != nil {
		g.token++
		item.Token, g.callbacks[g.token] = g.token, done
	}
	g.queue = append(g.queue, item)
	switch {
	case !g.replica.isBound(): // rule will wake it
	case kind == wire.ItemBatch:
		g.replica.group.Wake(len(body))
	default:
		g.replica.group.Hurry()
	}
}

func (g *reign) complete(token uint64, result []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if done, ok := g.callbacks[token]; ok {
		delete(g.callbacks, token)
		done(result)
	}
}

// Propose logs an item and waits for its result.
func (g *reign) Propose(ctx context.Context, kind wire.ItemKind, body []byte) ([]byte, error) {
	results := make(chan []byte, 1)
	g.mu.Lock()
	g.enqueue(kind, body, func(result []byte) { results <- result })
	g.mu.Unlock()
	select {
	case result := <-results:
		return result, nil
	case <-g.ctx.Done():
		return nil, ErrNotLeader
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// nextEntry packs what is waiting, and stamps it.
func (g *reign) nextEntry() (entry []byte, more bool) {
	const header = 32
	g.mu.Lock()
	defer g.mu.Unlock()
	n, size := 0, header
	for n < len(g.queue) && (n == 0 || size+len(g.queue[n].Body) < entryBytes) {
		size += header + len(g.queue[n].Body)
		n++
	}
	if n == 0 {
		return nil, false
	}
	elapsed := time.Since(g.stamped).Truncate(time.Microsecond)
	g.stamped = g.stamped.Add(elapsed)
	c := wire.Encoder(make([]byte, 0, size))
	stamp := wire.Entry{
		Version: wire.Version, Time: fault.Now().UnixMilli(), Elapsed: uint64(elapsed.Microseconds()),
		Full: g.replica.server.config.Full(g.replica.id),
	}
	stamp.Code(&c)
	for i := range n {
		g.queue[i].Code(&c)
	}
	left := copy(g.queue, g.queue[n:])
	clear(g.queue[left:])
	g.queue = g.queue[:left]
	return c.Buffer(), left > 0
}
