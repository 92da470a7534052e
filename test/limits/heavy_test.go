package limits

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"quolist/node/load"
	"quolist/test/client"
	"quolist/test/cluster"
)

var heavy = flag.Duration("heavy", 0, "run the heavy tests, saturating the processors for this long")

// startSteady starts a cluster in which no group may change its term.
func startSteady(t *testing.T) *cluster.Cluster {
	if *heavy == 0 {
		t.Skip("needs -heavy; see make saturate")
	}
	c := cluster.Start(t, cluster.Options{})
	before := c.WaitSpread()
	t.Cleanup(func() {
		for _, shard := range c.WaitHealthy().Shards {
			if was := before.Shard(shard.ID).Term; shard.Term != was {
				t.Errorf("shard %d went from term %d to %d", shard.ID, was, shard.Term)
			}
		}
	})
	return c
}

func TestTenMillionElementsCauseNoElection(t *testing.T) {
	const elements, batch = 10_000_000, 10_000
	c := startSteady(t)
	key := c.Key(1, "q")
	conn := c.Others(c.Leader(1))[0].Connect()
	push := append([]string{"RPUSH", key}, slices.Repeat([]string{"0123456789abcdef"}, batch)...)
	for range elements / batch {
		conn.Pipeline(push)
	}
	if got := len(conn.Do("LRANGE %s 0 -1", key).Elems); got != elements {
		t.Errorf("LRANGE returned %d elements", got)
	}
	conn.Send("DEL %s", key).Want("1")
	conn.Send("RPUSH %s x", key).Want("1")
}

func TestHugeElementCrossesShardsWithNoElection(t *testing.T) {
	c := startSteady(t)
	keys, conn, element := c.Keys("q"), c.Nodes[0].Connect(), hugeElement()
	conn.Pipeline([]string{"RPUSH", keys[0], element})
	for _, r := range []client.Reply{conn.Do("LMOVE %s %s LEFT RIGHT", keys[0], keys[1]), conn.Do("LPOP %s", keys[1])} {
		if r.Text != element {
			t.Errorf("got %d other bytes", len(r.Text))
		}
	}
}

func TestSaturatedProcessorsCauseNoElection(t *testing.T) {
	c := startSteady(t)
	var spinners sync.WaitGroup
	end := time.Now().Add(*heavy)
	for range runtime.NumCPU() {
		spinners.Go(func() {
			for time.Now().Before(end) && t.Context().Err() == nil {
				continue
			}
		})
	}
	options := load.Options{Duration: min(*heavy, 5*time.Second)}
	for _, m := range c.Nodes {
		options.Addrs = append(options.Addrs, m.Addr)
	}
	workloads := []load.Workload{load.PushPop(64), load.SafeQueues(), load.Push(50, 64, 100, 16)}
	for i := 0; time.Now().Before(end); i++ {
		options.Prefix = fmt.Sprint(i, ":")
		if _, err := load.Run(t.Context(), workloads[i%len(workloads)], options); err != nil {
			t.Fatal(err)
		}
		c.Nodes[0].Connect().Pipeline(client.Line("FLUSHALL"))
	}
	spinners.Wait()
}
