// Package load holds the workloads that run while faults are injected, each with
// the check of its own results.
//
// To add one, implement Workload and list it in All.
package load

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"quolist/raft/wakeup"
	"quolist/test/cluster"
	"quolist/test/faults/history"
)

// Workload is used once.
type Workload interface {
	// Start starts clients with Env.Go and Env.Loop. It runs on the test's
	// goroutine, while the cluster is healthy.
	Start(e *Env)
	// Check returns the violations. It runs once the clients have stopped, the
	// cluster has healed and every put-back has been made.
	Check(e *Env) []error
}

// All returns a new instance of every workload.
func All() []Workload {
	return []Workload{
		&Rounds{Name: "one-shard", OneShard: true, Deal: Lists},
		&Rounds{Name: "lists", Deal: Lists},
		&Rounds{Name: "types", Deal: Types},
		&Ledger{}, &Waiters{}, &Counters{}, &Protocols{}, &Jobs{},
	}
}

// Env is what workloads share. Its clients may call only Client and Go.
type Env struct {
	Cluster *cluster.Cluster
	History *history.History

	members []*cluster.Member
	random  *rand.Rand
	ctx     context.Context
	stop    context.CancelFunc
	clients sync.WaitGroup
	opened  []*history.Client
}

// NewEnv returns an Env whose clients' choices all follow from the seed.
func NewEnv(c *cluster.Cluster, h *history.History, seed uint64) *Env {
	e := &Env{Cluster: c, History: h, members: c.Members(), random: rand.New(rand.NewPCG(seed, 0))}
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Random returns a source for one goroutine.
func (e *Env) Random() *rand.Rand { return split(e.random) }

// Client returns a recorded client of the process.
func (e *Env) Client(m *cluster.Member) *history.Client { return e.History.Client(m.Name, m.Addr) }

// Go runs f on a goroutine for which Stop waits.
func (e *Env) Go(f func()) { e.clients.Go(f) }

// Loop repeats step until Stop. The pause, a mean, leaves the processor to the
// servers, so that a stall is the fault's doing.
func (e *Env) Loop(pause time.Duration, step func(*rand.Rand)) {
	random := e.Random()
	e.Go(func() {
		for e.sleep(time.Duration(random.Int64N(int64(2 * pause)))) {
			step(random)
		}
	})
}

// LoopOn is Loop with a client of the process.
func (e *Env) LoopOn(m *cluster.Member, pause time.Duration, step func(*history.Client, *rand.Rand)) {
	c := e.Client(m)
	e.Loop(pause, func(random *rand.Rand) { step(c, random) })
	e.opened = append(e.opened, c)
}

// Abandon tells the clients to stop, and does not wait: they may be stuck.
func (e *Env) Abandon() { e.stop() }

// Stop lets each client finish what it has begun, and waits for them all.
func (e *Env) Stop() {
	e.stop()
	e.clients.Wait()
	for _, c := range e.opened {
		c.Close()
	}
}

// sleep reports false if it was cut short by Stop.
func (e *Env) sleep(d time.Duration) bool { return wakeup.Sleep(e.ctx, d) }

func split(random *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// journal collects records from several goroutines.
type journal[T any] struct {
	mu      sync.Mutex
	records []T
}

func (j *journal[T]) add(records ...T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.records = append(j.records, records...)
}
