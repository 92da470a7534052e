package membership

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/test/cluster"
	"quolist/test/proc"
)

// pushing streams numbers to every shard through m. The function that it returns
// stops it and checks that each arrived once, in order, with no error.
func pushing(t *testing.T, c *cluster.Cluster, m *cluster.Member) (check func()) {
	t.Helper()
	keys, conn := c.Keys("numbers"), m.Connect()
	var (
		stop    atomic.Bool
		pusher  sync.WaitGroup
		pushed  []string
		failure error
	)
	pusher.Go(func() {
		for ; !stop.Load(); time.Sleep(2 * time.Millisecond) { // leaves the processor to the cluster
			next := strconv.Itoa(len(pushed) + 1)
			for _, key := range keys {
				if r, err := conn.Conn.Do("RPUSH", key, next); err != nil || r.String() != next {
					failure = fmt.Errorf("RPUSH %s %s: %v %w", key, next, r, err)
					return
				}
			}
			pushed = append(pushed, next)
		}
	})
	finish := func() { stop.Store(true); pusher.Wait() }
	t.Cleanup(finish)
	return func() {
		t.Helper()
		if finish(); failure != nil {
			t.Fatal(failure)
		}
		for _, key := range keys {
			if got := conn.Do("LRANGE %s 0 -1", key).Strings(); !slices.Equal(got, pushed) {
				t.Fatalf("%s has %d numbers, want 1 to %d", key, len(got), len(pushed))
			}
		}
	}
}

// waitEven waits until the cluster is healthy with n nodes, whose shares of
// replicas and of leaders differ by at most one.
func waitEven(c *cluster.Cluster, n int) cluster.Status {
	return c.WaitStatus(fmt.Sprintf("an even spread over %d nodes", n), func(s cluster.Status) bool {
		if !s.Healthy || len(s.Nodes) != n {
			return false
		}
		replicas, leaders := make([]int, n), make([]int, n)
		for i, node := range s.Nodes {
			for _, shard := range s.Shards {
				if slices.ContainsFunc(shard.Replicas, func(r cluster.Replica) bool { return r.Node == node.Name }) {
					replicas[i]++
				}
				if shard.Leader == node.Name {
					leaders[i]++
				}
			}
		}
		return slices.Max(replicas)-slices.Min(replicas) <= 1 && slices.Max(leaders)-slices.Min(leaders) <= 1
	})
}

func wantCtl(t *testing.T, m *cluster.Member, line string, exit int, text string) {
	t.Helper()
	if output, got := m.Ctl(strings.Fields(line)...); got != exit || !strings.Contains(output, text) {
		t.Fatalf("quolistctl %s: want exit %d and %q, got %d:\n%s", line, exit, text, got, output)
	}
}

func wantFailure(t *testing.T, m *cluster.Member, text string) {
	t.Helper()
	if state := m.WaitExit(); state.ExitCode() != 1 || !strings.Contains(m.Log(), text) {
		t.Fatalf("%s: want exit 1 and %q, got %v:\n%s", m.Name, text, state, m.Log())
	}
}

func waitLog(t *testing.T, m *cluster.Member, text string) {
	t.Helper()
	proc.Eventually(t, m.Name+" to log "+text, func() error {
		if !strings.Contains(m.Log(), text) {
			return fmt.Errorf("its log is:\n%s", m.Log())
		}
		return nil
	})
}

func waitCtl(t *testing.T, m *cluster.Member, line, text string) {
	t.Helper()
	proc.Eventually(t, "quolistctl "+line+" to print "+text, func() error {
		if output, _ := m.Ctl(strings.Fields(line)...); !strings.Contains(output, text) {
			return fmt.Errorf("it prints:\n%s", output)
		}
		return nil
	})
}
