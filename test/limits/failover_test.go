package limits

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

const (
	// clientsPerShard push and pop without a pause, and one more moves elements
	// to the next shard.
	clientsPerShard = 4
	// faultTime is how long a fault lasts while stalls are watched for.
	faultTime = 2 * time.Second
)

// traffic keeps every shard busy through one router.
type traffic struct {
	longest atomic.Int64 // of the commands that have ended since the last reset
}

func startTraffic(b *testing.B, c *cluster.Cluster) *traffic {
	var (
		t       traffic
		stop    atomic.Bool
		clients sync.WaitGroup
	)
	loop := func(commands ...[]string) {
		conn := c.Routers[0].Connect().Conn
		clients.Go(func() {
			for i := 0; !stop.Load(); i++ {
				start := time.Now()
				if r, err := conn.Do(commands[i%len(commands)]...); err != nil || r.IsError() {
					b.Errorf("a client of the surviving router got %v, %v", r, err)
					return
				}
				t.observe(time.Since(start))
			}
		})
	}
	keys := c.Keys("q")
	for i, key := range keys {
		for range clientsPerShard {
			loop(client.Line("RPUSH %s %0100d", key, i), client.Line("LPOP %s", key))
		}
		loop(client.Line("LMOVE %s %s LEFT RIGHT", key, keys[(i+1)%len(keys)]))
	}
	b.Cleanup(func() {
		stop.Store(true)
		clients.Wait()
	})
	return &t
}

func (t *traffic) observe(d time.Duration) {
	for old := t.longest.Load(); int64(d) > old && !t.longest.CompareAndSwap(old, int64(d)); {
		old = t.longest.Load()
	}
}

// stall returns the longest wait that a fault causes.
func (t *traffic) stall(fault func()) time.Duration {
	t.longest.Store(0)
	fault()
	time.Sleep(faultTime)
	return time.Duration(t.longest.Load())
}

// report gives the median and the maximum, in milliseconds.
func report(b *testing.B, name string, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(samples[len(samples)/2].Seconds()*1000, name+"-median-ms")
	b.ReportMetric(samples[len(samples)-1].Seconds()*1000, name+"-max-ms")
}

// BenchmarkFailover does each fault to each node in turn. Every node leads
// something. "none" shows the machine's own pauses.
func BenchmarkFailover(b *testing.B) {
	for _, fault := range []struct {
		name string
		do   func(*cluster.Cluster, *cluster.Member)
	}{
		{"none", func(*cluster.Cluster, *cluster.Member) {}},
		{"kill", func(_ *cluster.Cluster, m *cluster.Member) { m.Kill() }},
		{"sigterm", func(_ *cluster.Cluster, m *cluster.Member) { m.Terminate() }},
		{"freeze", func(_ *cluster.Cluster, m *cluster.Member) { m.Freeze() }},
		{"partition", func(c *cluster.Cluster, m *cluster.Member) { c.Isolate(m) }},
	} {
		b.Run(fault.name, func(b *testing.B) {
			c := cluster.Start(b, cluster.Options{Routers: 1, Partitions: fault.name == "partition"})
			load := startTraffic(b, c)
			var stalls []time.Duration
			for b.Loop() {
				c.WaitSpread()
				m := c.Nodes[len(stalls)%len(c.Nodes)]
				stalls = append(stalls, load.stall(func() { fault.do(c, m) }))
				m.Thaw()
				c.Heal()
				c.StartAll()
			}
			report(b, "stall", stalls)
		})
	}
}

// BenchmarkReturn times a killed node from the start of its process: until its
// replicas have applied all that was committed by then, and until it leads again.
func BenchmarkReturn(b *testing.B) {
	c := cluster.Start(b, cluster.Options{Routers: 1})
	load := startTraffic(b, c)
	var caughtUp, spread []time.Duration
	for b.Loop() {
		c.WaitSpread()
		m := c.Nodes[len(spread)%len(c.Nodes)]
		load.stall(m.Kill)
		before, start := c.Status(), time.Now()
		m.Start()
		c.WaitStatus(m.Name+" to catch up", func(s cluster.Status) bool {
			return !slices.ContainsFunc(before.Shards, func(was cluster.Shard) bool {
				return s.Shard(was.ID).Replica(m).Applied < was.Replica(c.Node(was.Leader)).Applied
			})
		})
		caughtUp = append(caughtUp, time.Since(start))
		c.WaitSpread()
		spread = append(spread, time.Since(start))
	}
	report(b, "caught-up", caughtUp)
	report(b, "leading", spread)
}

// BenchmarkIdle reports the share of a core that the busiest idle node uses.
func BenchmarkIdle(b *testing.B) {
	c := cluster.Start(b, cluster.Options{})
	c.WaitSpread()
	used := func() (times []time.Duration) {
		for _, m := range c.Nodes {
			cpu, err := proc.CPU(m.PID())
			if err != nil {
				b.Fatal(err)
			}
			times = append(times, cpu)
		}
		return times
	}
	before := used()
	for b.Loop() {
		time.Sleep(faultTime)
	}
	var most time.Duration
	for i, after := range used() {
		most = max(most, after-before[i])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*most.Seconds()/b.Elapsed().Seconds(), "%-of-a-core")
}
