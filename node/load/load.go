// Package load generates queue workloads against a Redis-protocol server.
//
// It often shares a machine with the server that it measures, so it spends
// one write and, typically, one read on a batch, and does not build replies.
// Only acknowledged work is counted, and any error reply ends the run.
package load

import (
	"bufio"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"quolist/raft/wakeup"
)

// Options say where and for how long a workload runs.
type Options struct {
	Addrs    []string // connections are dealt out over these in turn
	Prefix   string   // starts every key; a {hash tag} here puts all on one shard
	WaitAOF  bool     // follow each batch with Redis's WAITAOF 1 1 0
	Warmup   time.Duration
	Duration time.Duration

	// Dial, if set, replaces plain TCP and returns a connection that has logged in.
	Dial func(ctx context.Context, addr string) (net.Conn, error)

	// During, if set, replaces Duration: the measured time is that of one call.
	During func() error

	// Mark, if set, is called when the measured time starts and when it ends.
	Mark func()

	// Guest is for servers that have other work. Run then keeps its data bounded,
	// and deletes it however it ends.
	Guest bool
}

// Result is the work done during the measured time.
type Result struct {
	Count   int64 // pushes, or completed jobs if the workload has consumers
	Elapsed time.Duration
	Latency Latency // from sending a producer's batch to its last reply
	Late    Latency // how long after it was due RunOpenLoop sent a push
}

// Rate returns the count per second.
func (r Result) Rate() float64 { return float64(r.Count) / r.Elapsed.Seconds() }

// run is the state that the connections of one run share.
type run struct {
	Options

	// Producers go on while active lasts, and connections while open does.
	active, open context.Context
	stop         context.CancelCauseFunc // the first cause wins, so errors after the end are ignored
	hangUp       context.CancelFunc

	workers    sync.WaitGroup
	count      atomic.Int64
	unfinished atomic.Int64 // producers that have not ended, and batches on a backlog
	lost       atomic.Bool  // a command may have an effect that its reply did not tell

	begun, over atomic.Bool // the measured time
	from, to    time.Time   // its bounds; from is set before begun is
	latencies   *histogram
}

var errFinished = errors.New("finished")

func newRun(ctx context.Context, o Options) *run {
	r := &run{Options: o, latencies: newHistogram()}
	r.active, r.stop = context.WithCancelCause(ctx)
	r.open, r.hangUp = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

// connect opens a connection, which closes when ctx ends.
func (o Options) connect(ctx context.Context, addr string) (c *conn, err error) {
	var socket net.Conn
	if o.Dial != nil {
		socket, err = o.Dial(ctx, addr)
	} else {
		socket, err = new(net.Dialer).DialContext(ctx, "tcp", addr)
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	return &conn{socket: socket, in: bufio.NewReaderSize(socket, 16<<10), waitAOF: o.WaitAOF}, nil
}

// dial opens n connections.
func (r *run) dial(n int) (conns []*conn, err error) {
	defer context.AfterFunc(r.active, r.hangUp)() // nothing has been sent, so nothing need settle
	conns = make([]*conn, n)
	for i := range conns {
		if conns[i], err = r.connect(r.open, r.Addrs[i%len(r.Addrs)]); err != nil {
			r.stop(err)
			r.hangUp()
			return nil, context.Cause(r.active)
		}
	}
	return conns, nil
}

// repeat calls step while ctx lasts, counting what it returns.
func (r *run) repeat(ctx context.Context, step func() (int, error)) {
	for ctx.Err() == nil {
		n, err := step()
		if err != nil {
			reply, answered := errors.AsType[replyError](err)
			ownDoing := r.open.Err() != nil || errors.Is(err, r.active.Err())
			if !answered && !ownDoing || strings.HasPrefix(string(reply), "UNCERTAIN") {
				r.lost.Store(true)
			}
			r.stop(err)
			return
		}
		r.count.Add(int64(n))
	}
}

// observe adds the time since began to h, if that is within the measured time.
func (r *run) observe(h *histogram, began time.Time) {
	if r.begun.Load() && !r.over.Load() && !began.Before(r.from) {
		h.add(time.Since(began))
	}
}

// measure lets the workers run for the set time and then ends them.
func (r *run) measure() (Result, error) {
	mark := func(at *time.Time) int64 {
		if r.Mark != nil {
			r.Mark()
		}
		*at = time.Now()
		return r.count.Load()
	}
	wakeup.Sleep(r.active, r.Warmup)
	before := mark(&r.from)
	r.begun.Store(true)
	if r.During == nil {
		wakeup.Sleep(r.active, r.Duration)
	} else if err := r.During(); err != nil {
		r.stop(err)
	}
	after := mark(&r.to)
	r.over.Store(true)
	r.stop(errFinished)
	if r.Guest {
		r.settle()
	}
	r.hangUp()
	r.workers.Wait()
	if err := context.Cause(r.active); !errors.Is(err, errFinished) {
		return Result{}, err
	}
	return Result{Count: after - before, Elapsed: r.to.Sub(r.from), Latency: r.latencies.latency()}, nil
}

// Run drives the workload as fast as the server answers. It expects not to find
// the keys of an earlier run, and leaves its own behind unless it is a guest.
func Run(ctx context.Context, w Workload, o Options) (Result, error) {
	r := newRun(ctx, o)
	conns, err := r.dial(w.Connections())
	if err != nil {
		return Result{}, err
	}
	lanes := make([]*lane, w.lanes)
	for i := range lanes {
		lanes[i] = &lane{keys: w.keys(prefix(o.Prefix), i), backlog: make(chan uint64, w.backlog)}
	}
	r.unfinished.Store(int64(w.producers))
	for i, c := range conns {
		me := &worker{conn: c, run: r, id: i, random: rand.New(rand.NewPCG(uint64(i), 0))}
		r.workers.Go(func() {
			if i < w.producers {
				defer r.unfinished.Add(-1)
				me.lane = lanes[i%len(lanes)]
				r.repeat(r.active, func() (int, error) { return w.produce(me) })
			} else {
				me.lane = lanes[(i-w.producers)%len(lanes)]
				r.repeat(r.open, func() (int, error) { return w.consume(me) })
			}
		})
	}
	result, err := r.measure()
	if o.Guest {
		err = errors.Join(err, r.leave(w))
	}
	return result, err
}
