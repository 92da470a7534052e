package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"quolist/node/load"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// The sizes that -scale multiplies.
const (
	manyElements = 10_000_000
	manyLists    = 1_000_000
	manyParked   = 10_000
)

const (
	elementSize = 100
	deepList    = "deep"
	megabyte    = 1e6
)

var (
	element = strings.Repeat("x", elementSize)

	// cycle works on queues, which are also those of the open loop.
	cycle  = load.PushThenPop(64)
	queues = cycle.Keys("")
)

// fill sends n commands, in pipelines of the given depth, over several connections.
func fill(l *lab, s servers, n, depth int, command func(i int) []string) servers {
	const connections = 12
	group, ctx := errgroup.WithContext(l.ctx)
	for first := range connections {
		c := client.Connect(l, s.options.Addrs[first%len(s.options.Addrs)]).Conn
		group.Go(func() error {
			for from := first * depth; from < n && ctx.Err() == nil; from += connections * depth {
				var commands [][]string
				for i := from; i < min(from+depth, n); i++ {
					commands = append(commands, command(i))
				}
				replies, err := c.Pipeline(commands...)
				if err != nil {
					return err
				}
				if i := slices.IndexFunc(replies, client.Reply.IsError); i >= 0 {
					return errors.New(replies[i].String())
				}
			}
			return ctx.Err()
		})
	}
	l.check(group.Wait())
	return s
}

// withElements shares ten million elements among the keys.
func withElements(start starter, keys ...string) starter {
	const perPush = 500
	elements := slices.Repeat([]string{element}, perPush)
	return func(l *lab) servers {
		n := l.scaled(manyElements)
		return fill(l, start(l), (n+perPush-1)/perPush, 2, func(i int) []string {
			return slices.Concat([]string{"RPUSH", keys[i%len(keys)]}, elements[:min(perPush, n-i*perPush)])
		})
	}
}

// withLists adds a million lists of one element. Their hash tags keep each
// pipeline on one shard, where it is quickest.
func withLists(start starter) starter {
	const depth = 250
	return func(l *lab) servers {
		return fill(l, start(l), l.scaled(manyLists), depth, func(i int) []string {
			return []string{"RPUSH", fmt.Sprintf("{%d}:%d", i/depth, i), element}
		})
	}
}

// readRange measures LRANGE of ten elements, a given part of the way along the deep list.
func readRange(start starter, part float64) probe {
	return func(l *lab) sample {
		from := int(part * float64(l.scaled(manyElements)))
		return rate(start, load.Read(50, "LRANGE", deepList, strconv.Itoa(from), strconv.Itoa(from+9)))(l)
	}
}

// memory measures the megabytes resident in the largest process, once it is idle.
func memory(start starter) probe {
	return func(l *lab) sample {
		s := start(l)
		s.waitIdle(l)
		return sample{figure: slices.Max(s.resident(l)) / megabyte}
	}
}

// parkedMemory measures the kilobytes that a parked client adds to the three nodes
// together: its connection on one and its waiter on all. Sockets are the kernel's.
func parkedMemory(l *lab) sample {
	s := startQuolist(l)
	s.waitIdle(l)
	before := sum(s.resident(l))
	nodes := s.cluster.Nodes
	each := (l.scaled(manyParked) + len(nodes) - 1) / len(nodes)
	for _, node := range nodes {
		for i := range each {
			node.Connect().Send("BLPOP %s 0", queues[i%len(queues)])
		}
		node.WaitBlocked(each)
	}
	s.waitIdle(l)
	return sample{figure: (sum(s.resident(l)) - before) / float64(each*len(nodes)) / 1000}
}

// restart kills some nodes, and measures the seconds from their start until each
// has applied all that it had before, and has taken a push on every queue.
func restart(start starter, count int) probe {
	return func(l *lab) sample {
		c := start(l).cluster
		before, nodes := c.Status(), c.Nodes[:count]
		for _, node := range nodes {
			node.Freeze() // so that none reacts to another's death
		}
		for _, node := range nodes {
			node.Kill()
		}
		began := time.Now()
		for _, node := range nodes {
			node.Start()
		}
		for _, node := range nodes {
			proc.Eventually(l, node.Name+" to serve", func() error { return serves(node, before) })
		}
		return sample{figure: time.Since(began).Seconds()}
	}
}

func serves(node *cluster.Member, before cluster.Status) error {
	now, err := cluster.StatusAt(node.Addr)
	if err != nil {
		return err
	}
	for _, shard := range before.Shards {
		if had, has := shard.Replica(node).Applied, now.Shard(shard.ID).Replica(node).Applied; has < had {
			return fmt.Errorf("shard %d has applied %d of %d", shard.ID, has, had)
		}
	}
	for _, queue := range queues {
		if _, err := client.Once(node.Addr, proc.Patience, "RPUSH", queue, element); err != nil {
			return err
		}
	}
	return nil
}
