package found

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"quolist/node/cluster"
	"quolist/raft/link"
)

// world is a simulated network of nodes, whose addresses are their names.
type world struct {
	t     *testing.T
	seeds []string

	mu       sync.Mutex
	random   *rand.Rand
	loss     float64
	side     map[string]int // nodes on different sides cannot talk
	running  map[string]*Founder
	stop     map[string]func()
	disks    map[string]Vote
	clusters map[string]bool // every one that any node has held
}

func newWorld(t *testing.T, seed uint64, seeds ...string) *world {
	w := &world{
		t: t, seeds: seeds, random: rand.New(rand.NewPCG(seed, 0)), side: map[string]int{},
		running: map[string]*Founder{}, stop: map[string]func(){}, disks: map[string]Vote{}, clusters: map[string]bool{},
	}
	t.Cleanup(func() {
		for name := range w.stop {
			w.crash(name)
		}
		time.Sleep(time.Second) // lets messages in flight land
	})
	return w
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// carry delays a message, and returns its receiver unless it is lost.
func (w *world) carry(from, to string) (receiver *Founder) {
	var delay time.Duration
	w.locked(func() { delay = time.Duration(w.random.IntN(20)) * time.Millisecond })
	time.Sleep(delay)
	w.locked(func() {
		if w.side[from] == w.side[to] && w.random.Float64() >= w.loss {
			receiver = w.running[to]
		}
	})
	return receiver
}

var errLost = errors.New("lost")

func (w *world) start(name string, shape Shape) {
	ctx, cancel := context.WithCancel(context.Background())
	f := New(Config{
		Self: cluster.Node{ID: link.ID(name), Name: name}, Shape: shape, View: new(cluster.View), Log: slog.New(slog.DiscardHandler),
		Seeds: func(context.Context) []string { return w.seeds },
		Others: func() (names []string) {
			w.locked(func() {
				for other := range w.running {
					names = append(names, other)
				}
			})
			return names
		},
		Save: func(v Vote) (err error) {
			w.locked(func() {
				if err = ctx.Err(); err == nil {
					w.disks[name] = v
				}
			})
			return err
		},
		Ask: func(_ context.Context, addr string, q Request) (Reply, error) {
			// What a node sent before it crashed still lands, but it sends no more: it
			// would be a second proposer with its successor's ballots.
			if ctx.Err() != nil {
				return Reply{}, errLost
			}
			if receiver := w.carry(name, addr); receiver != nil {
				if reply, err := receiver.Answer(q); w.carry(addr, name) != nil {
					return reply, err
				}
			}
			return Reply{}, errLost
		},
	})
	w.locked(func() { f.Vote, w.running[name], w.stop[name] = w.disks[name], f, cancel })
	go func() {
		if f.Run(ctx); f.View.Load() != nil {
			w.locked(func() { w.clusters[f.View.Load().ID] = true })
		}
	}()
}

// crash loses the node's map, as if it had not been saved yet, but not its vote.
func (w *world) crash(name string) {
	w.locked(func() {
		w.stop[name]()
		delete(w.running, name)
	})
}

// expect lets time pass, then checks how many clusters there have ever been and
// how many running nodes are in one.
func (w *world) expect(after time.Duration, clusters, members int) {
	w.t.Helper()
	time.Sleep(after)
	w.mu.Lock()
	defer w.mu.Unlock()
	in := 0
	for _, f := range w.running {
		if f.View.Load() != nil {
			in++
		}
	}
	if len(w.clusters) != clusters || in != members {
		w.t.Fatalf("%d clusters with %d members, want %d with %d", len(w.clusters), in, clusters, members)
	}
}

var three = Shape{Expect: 3, Shards: 2, Replicas: 3}

func TestFoundsOnceTheExpectedNodesMeet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "a", "b", "c")
		w.start("b", three)
		w.start("c", three)
		w.start("router", Shape{})
		w.expect(time.Minute, 0, 0)
		w.start("a", three)
		w.expect(time.Second, 1, 4)

		w.crash("a")
		w.locked(func() { delete(w.disks, "a") })
		w.start("a", three)
		w.expect(time.Second, 1, 4)
	})
}

func TestDisagreementFoundsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "a", "b", "c")
		w.start("a", three)
		w.start("b", three)
		w.start("c", Shape{Expect: 3, Shards: 8, Replicas: 3})
		w.expect(time.Minute, 0, 0)
	})
}

func TestOnlyTheSideWithMostJoinAddressesFounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "a", "b", "c")
		w.side = map[string]int{"a": 1, "d": 1, "e": 1}
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			w.start(name, three)
		}
		w.expect(time.Minute, 1, 3)
		w.locked(func() { clear(w.side) })
		w.expect(2*time.Second, 1, 6)
	})
}

func TestNeverTwoClusters(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "f"}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, random := newWorld(t, seed, names[3:]...), rand.New(rand.NewPCG(seed, 1))
				w.loss = 0.05
				for _, name := range slices.Backward(names) {
					w.start(name, three)
				}
				for range 60 {
					time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
					name := names[random.IntN(len(names))]
					w.locked(func() { w.side[name] = random.IntN(2) })
					w.crash(name)
					w.start(name, three)
				}
				w.locked(func() { clear(w.side); w.loss = 0 })
				w.expect(20*time.Second, 1, len(names))
			})
		})
	}
}
