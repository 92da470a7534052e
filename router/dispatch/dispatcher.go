// Package dispatch carries clients' commands to the shards and brings the replies
// back, hiding failover.
//
// A router has one session with each shard. A Client cuts its connection's
// pipeline into runs, and has one run or transaction open at a time, which is
// what keeps the connection's order. The runs of all clients travel in numbered
// batches that are kept until the shard has applied them, and are sent again to
// each new leader.
package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// confirmDelay is how long a confirmation waits for a batch to ride on. Elements
// written to clients within this time of a router's death are delivered again.
const confirmDelay = 10 * time.Millisecond

// Config is what a Dispatcher needs from its process.
type Config struct {
	Mesh *link.Mesh
	View *cluster.View
	Log  *slog.Logger
	// Term gives wire.Reads.Term. It is nil in a process that has no replicas.
	Term func(slot.Shard) uint64
}

// Dispatcher is shared by all of a router's connections.
type Dispatcher struct {
	config  Config
	session wire.SessionID
	wake    wakeup.Signal // something is waiting to be sent
	stop    chan struct{}
	done    sync.WaitGroup

	hints     hints
	redundant redundant

	mu        sync.Mutex
	lanes     map[slot.Shard]*lane
	lastID    uint64
	active    map[uint64]*call // calls that should end soon, and are timed
	parked    map[uint64]*call // calls that wait for as long as their client does
	displaced map[uint64]*call // ended runs whose commands have yet to park again
	standing  map[uint64]*call // runs that have stand-ins
	txns      []*call          // in id order, from the oldest that is undecided
	topics    [2]topics        // by channel, by pattern
	lazy      *time.Timer
	lazySet   bool
	closing   bool
	// While flushing, messages are only queued, so that each link gets one write.
	flushing  bool
	unwritten []*link.Conn
}

// New registers its handlers, so it must be called before Mesh.Start.
func New(config Config) *Dispatcher {
	d := &Dispatcher{
		config: config, session: wire.SessionID(rand.Uint64()),
		wake: wakeup.NewSignal(), stop: make(chan struct{}),
		lanes: map[slot.Shard]*lane{}, active: map[uint64]*call{}, parked: map[uint64]*call{},
		displaced: map[uint64]*call{}, standing: map[uint64]*call{}, topics: [2]topics{{}, {}},
	}
	d.lazy = time.AfterFunc(time.Hour, d.flushLazy)
	d.lazy.Stop()
	config.Mesh.Watch(d.linkChanged)
	d.handle(wire.KindLeading, (*lane).onLeading)
	d.handle(wire.KindResigned, (*lane).onResigned)
	d.handle(wire.KindStream, (*lane).onStream)
	d.handle(wire.KindAnswers, (*lane).onAnswers)
	d.handle(wire.KindExpired, (*lane).onExpired)
	d.done.Go(d.sendLoop)
	d.done.Go(d.timeLoop)
	return d
}

func (d *Dispatcher) handle(kind link.Kind, handler func(*lane, *link.Conn, wire.Envelope)) {
	d.config.Mesh.Handle(kind, func(conn *link.Conn, payload []byte) {
		var env wire.Envelope
		c := wire.Decoder(payload)
		if env.Code(&c); c.Failed() {
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		handler(d.lane(env.Shard), conn, env)
	})
}

func (d *Dispatcher) linkChanged(conn *link.Conn, up bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lanes {
		if !up && l.conn == conn {
			l.detach()
		}
	}
}

// lane returns the way to a shard. The caller holds d.mu.
func (d *Dispatcher) lane(shard slot.Shard) *lane {
	l := d.lanes[shard]
	if l == nil {
		l = &lane{dispatcher: d, shard: shard, fresh: true}
		d.lanes[shard] = l
	}
	return l
}

func (d *Dispatcher) sendLoop() {
	var conns []*link.Conn
	for {
		select {
		case <-d.wake:
		case <-d.stop:
			return
		}
		// Let the connections that are ready to run add to the batch. With none,
		// this costs nothing.
		runtime.Gosched()
		d.mu.Lock()
		d.flushing = true
		for _, l := range d.lanes {
			l.flush()
		}
		conns, d.unwritten, d.flushing = d.unwritten, conns[:0], false
		d.mu.Unlock()
		for _, conn := range conns {
			conn.Flush()
		}
	}
}

// flushLazy sends the requests that found no batch to ride on.
func (d *Dispatcher) flushLazy() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lazySet = false
	for _, l := range d.lanes {
		if len(l.unsent) > 0 {
			l.due = true
			l.flush()
		}
	}
}

// Ready returns nil if every shard's leader is attached.
func (d *Dispatcher) Ready() error {
	m := d.config.View.Load()
	if m == nil {
		return errors.New("the cluster has not been found yet")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, shard := range m.Shards {
		if !d.lane(shard.ID).attached {
			return fmt.Errorf("shard %d has no reachable leader", shard.ID)
		}
	}
	return nil
}

// Isolated returns for how long no leader at all has been reachable.
func (d *Dispatcher) Isolated() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	least := -1
	for _, l := range d.lanes {
		if l.attached {
			return 0
		}
		if least < 0 || l.stalled < least {
			least = l.stalled
		}
	}
	return time.Duration(max(least, 0)) * tick
}

// Close confirms what was delivered and ends the sessions, so that nothing is
// delivered twice. The clients must be closed first.
func (d *Dispatcher) Close(ctx context.Context) {
	d.mu.Lock()
	d.closing = true
	d.mu.Unlock()
	poll := time.NewTicker(2 * time.Millisecond)
	defer poll.Stop()
	for !d.endSessions() && ctx.Err() == nil {
		<-poll.C
	}
	d.lazy.Stop()
	close(d.stop)
	d.done.Wait()
}

// endSessions moves Close along, and reports whether it is done.
func (d *Dispatcher) endSessions() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	done := true
	for _, l := range d.lanes {
		drained := len(l.unsent) == 0 && len(l.unapplied) == 0
		switch {
		case l.fresh, l.down(), drained && !l.attached: // left to expire
			continue
		case !drained:
			l.due = true
			l.flush()
		case !l.ending:
			l.ending = true
			l.send(wire.KindEnd, nil, nil)
		}
		done = false
	}
	return done
}
