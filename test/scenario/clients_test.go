package scenario

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// start runs a cluster with one router, whose clients outlive any node.
func start(t *testing.T, options cluster.Options) (*cluster.Cluster, *cluster.Member) {
	t.Helper()
	options.Routers = max(options.Routers, 1)
	c := cluster.Start(t, options)
	return c, c.Routers[0]
}

// park sends a blocking command on a new connection and waits until it blocks,
// so that the next waiter comes after it.
func park(t *testing.T, through *cluster.Member, format string, args ...any) *client.Tester {
	t.Helper()
	info, err := client.Info(through.Addr, "clients")
	if err != nil {
		t.Fatal(err)
	}
	before, err := strconv.Atoi(info["blocked_clients"])
	if err != nil {
		t.Fatal(err)
	}
	waiter := through.Connect().Send(format, args...)
	through.WaitBlocked(before + 1)
	return waiter
}

// waitList waits until a list has exactly the given elements.
func waitList(t *testing.T, c *client.Tester, key, want string) {
	t.Helper()
	proc.Eventually(t, key+" to be "+want, func() error {
		if got := c.Do("LRANGE %s 0 -1", key).String(); got != want {
			return errors.New("it is " + got)
		}
		return nil
	})
}

// unavailable reports whether text is one of the two errors that tell a client
// that a shard could not be reached.
func unavailable(text string) bool {
	return strings.HasPrefix(text, "CLUSTERDOWN ") || strings.HasPrefix(text, "UNCERTAIN ")
}

// errInterrupted marks a step that ended through a lost connection or an
// unreachable shard rather than a wrong answer.
var errInterrupted = errors.New("interrupted")

// pipeline runs commands, none of which may be answered with an error, and
// returns the last reply.
func pipeline(conn *client.Conn, commands ...[]string) (client.Reply, error) {
	replies, err := conn.Pipeline(commands...)
	if err != nil {
		return client.Reply{}, fmt.Errorf("%w: %.40q: %w", errInterrupted, commands[len(replies)%len(commands)], err)
	}
	for i, r := range replies {
		if r.IsError() && unavailable(r.Text) {
			return r, fmt.Errorf("%w: %.40q: %s", errInterrupted, commands[i], r.Text)
		} else if r.IsError() {
			return r, fmt.Errorf("%.40q: %s", commands[i], r.Text)
		}
	}
	return replies[len(replies)-1], nil
}

// do is pipeline for one command.
func do(conn *client.Conn, format string, args ...any) (client.Reply, error) {
	return pipeline(conn, client.Line(format, args...))
}

// crowd is a set of clients that each repeat a step while the test injects
// faults. Any error fails the test, unless it comes from loopThroughFaults and
// is an interruption.
type crowd struct {
	t        *testing.T
	clients  sync.WaitGroup
	stopping atomic.Bool
	steps    []*atomic.Int64 // completed by each client of loop
}

func newCrowd(t *testing.T) *crowd {
	g := &crowd{t: t}
	t.Cleanup(g.stop)
	return g
}

// loop adds a client that must never see an error.
func (g *crowd) loop(through *cluster.Member, step func(*client.Conn) error) {
	steps := new(atomic.Int64)
	g.steps = append(g.steps, steps)
	g.clients.Go(func() { g.report(through, g.connection(through, step, steps)) })
}

// loopThroughFaults adds a client whose own router may be killed. It reconnects.
func (g *crowd) loopThroughFaults(through *cluster.Member, step func(*client.Conn) error) {
	g.clients.Go(func() {
		err := errInterrupted
		for errors.Is(err, errInterrupted) {
			err = g.connection(through, step, new(atomic.Int64))
			time.Sleep(20 * time.Millisecond) // paces redials of a dead process
		}
		g.report(through, err)
	})
}

// connection repeats step on a new connection until the crowd stops.
func (g *crowd) connection(through *cluster.Member, step func(*client.Conn) error, steps *atomic.Int64) error {
	if g.stopping.Load() {
		return nil
	}
	conn, err := client.Dial(through.Addr)
	if err != nil {
		return fmt.Errorf("%w: %w", errInterrupted, err)
	}
	defer conn.Close()
	defer context.AfterFunc(g.t.Context(), func() { conn.Close() })()
	for !g.stopping.Load() {
		if err := step(conn); err != nil {
			return err
		}
		steps.Add(1)
	}
	return nil
}

func (g *crowd) report(through *cluster.Member, err error) {
	if err != nil && g.t.Context().Err() == nil {
		g.t.Errorf("client of %s: %v", through.Name, err)
	}
}

// advance waits until every client of loop has completed n more steps.
func (g *crowd) advance(n int64) {
	g.t.Helper()
	goals := make([]int64, len(g.steps))
	for i, steps := range g.steps {
		goals[i] = steps.Load() + n
	}
	proc.Eventually(g.t, "clients to make progress", func() error {
		if g.t.Failed() {
			g.t.FailNow()
		}
		for i, steps := range g.steps {
			if missing := goals[i] - steps.Load(); missing > 0 {
				return fmt.Errorf("client %d is %d steps short", i, missing)
			}
		}
		return nil
	})
}

// stop lets each client finish its step and waits for all.
func (g *crowd) stop() {
	g.stopping.Store(true)
	g.clients.Wait()
}
