package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"quolist/raft/vfs"
	"quolist/test/client"
)

// route is where a lone client connects.
type route int

// A route's value is its number of round trips. The leader's to a follower is one.
const (
	atLeader  route = 2
	elsewhere route = 3
)

// connect starts a cluster and returns a way to reach the queue along the route.
func (p route) connect(l *lab, queue string) func() *client.Tester {
	c := startQuolist(l).cluster
	node := c.LeaderOf(queue)
	if p == elsewhere {
		node = c.Others(node)[0]
	}
	return node.Connect
}

// typical repeats a step and returns the median of its times, in milliseconds.
// A step takes so little that half of the usual time gives hundreds.
func typical(l *lab, step func() time.Duration) sample {
	var times []float64
	for end := time.Now().Add(l.duration / 2); len(times) == 0 || time.Now().Before(end); {
		times = append(times, milliseconds(step()))
	}
	return sample{figure: median(times)}
}

// succeed fails the lab on an error reply.
func succeed(l *lab, r client.Reply) {
	if r.IsError() {
		l.Fatalf("%v", r)
	}
}

// push times one connection's RPUSH.
func (p route) push(l *lab) sample {
	c := p.connect(l, "queue")()
	return typical(l, func() time.Duration {
		began := time.Now()
		succeed(l, c.Do("RPUSH queue %s", element))
		return time.Since(began)
	})
}

// handOver times an element from its RPUSH to a parked consumer on the same node.
func (p route) handOver(l *lab) sample {
	connect := p.connect(l, "queue")
	producer, consumer := connect(), connect()
	return typical(l, func() time.Duration {
		consumer.Send("BLPOP queue 0")
		producer.WaitBlocked(1)
		succeed(l, producer.Do("INCR {queue}:barrier")) // follows the waiter through the shard's log
		began := time.Now()
		producer.Send("RPUSH queue %s", element)
		succeed(l, consumer.Receive())
		took := time.Since(began)
		succeed(l, producer.Receive())
		return took
	})
}

// floor times what no push along the route can avoid: one fdatasync of bytes that
// the file already had, and the round trips. A PING to a plain Redis is the round
// trip, since that is as little as a second process can do.
func (p route) floor(l *lab) sample {
	const size = 4 << 20
	peer := client.Connect(l, startPlainRedis(l).options.Addrs[0])
	name, data := filepath.Join(l.TempDir(), "log"), vfs.Aligned(size)
	copy(data, strings.Repeat("x", size))
	l.check(os.WriteFile(name, data, 0o600))
	file, err := vfs.OS{}.OpenDirect(name) // as the nodes open their logs
	l.check(err)
	defer file.Close()
	l.check(file.Sync())

	var syncs, trips []float64
	got := typical(l, func() time.Duration {
		began := time.Now()
		_, err := file.WriteAt(data[:vfs.Block], int64(len(syncs)*vfs.Block%size))
		l.check(cmp.Or(err, file.Sync()))
		synced := time.Now()
		for range p {
			succeed(l, peer.Do("PING"))
		}
		end := time.Now()
		syncs, trips = append(syncs, milliseconds(synced.Sub(began))), append(trips, milliseconds(end.Sub(synced)))
		return end.Sub(began)
	})
	got.note = fmt.Sprintf(" (fdatasync %s, %d round trips %s)", number(median(syncs)), p, number(median(trips)))
	return got
}
