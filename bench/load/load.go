// Package load generates queue workloads against a Redis-protocol server.
//
// It usually shares a machine with the server that it measures, so it spends
// one write and, typically, one read on a batch, and does not build replies.
// Only acknowledged work is counted, and any error reply ends the run.
package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Options say where and for how long a workload runs.
type Options struct {
	Addrs    []string    // connections are dealt out over these in turn
	Prefix   string      // starts every key; a {hash tag} here puts all on one shard
	WaitAOF  bool        // follow each batch with Redis's WAITAOF 1 1 0
	TLS      *tls.Config // nil for plaintext
	Password string      // the default user's, if it has one
	Warmup   time.Duration
	Duration time.Duration

	// Mark, if set, is called when the measured time starts and when it ends.
	Mark func()
}

// Result is the work done during the measured time.
type Result struct {
	Count   int64 // pushes, or completed jobs if the workload has consumers
	Elapsed time.Duration
	P99     time.Duration // only from RunOpenLoop
}

// Rate returns the count per second.
func (r Result) Rate() float64 { return float64(r.Count) / r.Elapsed.Seconds() }

// run is the state that the connections of one run share.
type run struct {
	Options
	ctx     context.Context
	stop    context.CancelCauseFunc // the first cause wins, so errors after the end are ignored
	workers sync.WaitGroup
	count   atomic.Int64
}

var errFinished = errors.New("finished")

func newRun(ctx context.Context, o Options) *run {
	r := &run{Options: o}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	return r
}

// dial opens n connections, which close when the run stops.
func (r *run) dial(n int) ([]*conn, error) {
	conns := make([]*conn, n)
	for i := range conns {
		socket, err := new(net.Dialer).DialContext(r.ctx, "tcp", r.Addrs[i%len(r.Addrs)])
		if err != nil {
			r.stop(err)
			return nil, err
		}
		context.AfterFunc(r.ctx, func() { socket.Close() })
		if conns[i], err = r.open(socket); err != nil {
			r.stop(err)
			return nil, err
		}
	}
	return conns, nil
}

// open starts TLS and logs in, as the options ask.
func (r *run) open(socket net.Conn) (c *conn, err error) {
	if r.TLS != nil {
		socket = tls.Client(socket, r.TLS)
	}
	c = &conn{socket: socket, in: bufio.NewReaderSize(socket, 16<<10)}
	if r.Password != "" {
		c.add("AUTH", r.Password)
		_, err = c.exchange()
	}
	c.waitAOF = r.WaitAOF
	return c, err
}

// loop repeats step until the run stops, counting what it returns.
func (r *run) loop(step func() (int, error)) {
	r.workers.Go(func() {
		for {
			n, err := step()
			if err != nil {
				r.stop(err)
				return
			}
			r.count.Add(int64(n))
		}
	})
}

// measure lets the workers run for the set time and then stops them.
func (r *run) measure() (Result, error) {
	read := func(after time.Duration) (int64, time.Time) {
		select {
		case <-time.After(after):
		case <-r.ctx.Done():
		}
		if r.Mark != nil {
			r.Mark()
		}
		return r.count.Load(), time.Now()
	}
	before, start := read(r.Warmup)
	after, end := read(r.Duration)
	r.stop(errFinished)
	r.workers.Wait()
	if err := context.Cause(r.ctx); !errors.Is(err, errFinished) {
		return Result{}, err
	}
	return Result{Count: after - before, Elapsed: end.Sub(start)}, nil
}

// Run drives the workload as fast as the server answers. It leaves its keys
// behind, and expects not to find those of an earlier run.
func Run(ctx context.Context, w Workload, o Options) (Result, error) {
	r := newRun(ctx, o)
	conns, err := r.dial(w.producers + w.consumers)
	if err != nil {
		return Result{}, err
	}
	lanes := make([]*lane, w.lanes)
	for i := range lanes {
		lanes[i] = &lane{backlog: make(chan uint64, w.backlog)}
		for _, key := range w.keys(i) {
			lanes[i].keys = append(lanes[i].keys, o.Prefix+key)
		}
	}
	for i, c := range conns {
		step, number := w.produce, i
		if i >= w.producers {
			step, number = w.consume, i-w.producers
		}
		me := &worker{
			conn: c, lane: lanes[number%len(lanes)], ctx: r.ctx,
			id: i, random: rand.New(rand.NewPCG(uint64(i), 0)),
		}
		r.loop(func() (int, error) { return step(me) })
	}
	return r.measure()
}

// lane is the keys that a set of producers and consumers share.
type lane struct {
	keys    []string
	backlog chan uint64 // one ticket for each batch pushed and not yet completed
}

// worker is one producer or consumer.
type worker struct {
	*conn
	*lane
	ctx    context.Context
	id     int
	jobs   int // how many it has made or taken
	random *rand.Rand
}

// admit waits for room in the backlog and leaves a ticket there.
func (w *worker) admit(ticket uint64) error {
	select {
	case w.backlog <- ticket:
		return nil
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}

// submit sends the batch as a job once the backlog has room for it.
func (w *worker) submit() (int, error) {
	if err := w.admit(0); err != nil {
		return 0, err
	}
	_, err := w.exchange()
	return 0, err
}

// complete takes a submitted batch of n jobs off the backlog.
func (w *worker) complete(n int) (int, error) {
	select {
	case <-w.backlog:
		return n, nil
	default:
		return 0, errors.New("received more jobs than were pushed")
	}
}
