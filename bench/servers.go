package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"quolist/node/ctl"
	"quolist/node/load"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
	"quolist/test/secure"
)

// servers are the running processes of one side.
type servers struct {
	options   load.Options // how to reach them
	processes []process
	cluster   *cluster.Cluster // nil for Redis
	kept      bool             // they go on running during the other side's turns
}

// starter starts servers, which last as long as the lab's scope.
type starter func(*lab) servers

// process is a server whose use of the machine can be reported.
type process struct {
	name string
	pid  int
	http string // a node's HTTP address
}

// startCluster starts three nodes, with profiles on offer.
func startCluster(l *lab, routers int, args ...string) servers {
	c := cluster.Start(l, cluster.Options{Routers: routers, Args: append(args, "--pprof")})
	c.WaitSpread()
	return describe(c)
}

func startQuolist(l *lab) servers { return startCluster(l, 0) }

func startShards(n int) starter {
	return func(l *lab) servers { return startCluster(l, 0, "--shards", strconv.Itoa(n)) }
}

// startTagged puts all keys on one shard.
func startTagged(l *lab) servers {
	s := startQuolist(l)
	s.options.Prefix = "{bench}"
	return s
}

// startSecured adds a password, TLS and a peer secret.
func startSecured(l *lab) servers {
	c := secure.Start(l, cluster.Options{})
	s := describe(c.Cluster)
	login := ctl.Login{Password: secure.Password, TLS: c.Certificate.Client}
	s.options.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		return ctl.Client{Addr: addr, Login: login}.Dial(ctx)
	}
	return s
}

// startRoles gives each process one role: there is one shard, and a router takes
// all the clients.
func startRoles(l *lab) servers {
	c := startCluster(l, 1, "--shards", "1").cluster
	router, leader := c.Routers[0], c.Leader(1)
	s := servers{options: load.Options{Addrs: []string{router.Addr}}, cluster: c}
	s.processes = []process{{name: "router", pid: router.PID()}, {"leader", leader.PID(), leader.HTTPAddr}}
	for _, node := range c.Others(leader) {
		s.processes = append(s.processes, process{"follower", node.PID(), node.HTTPAddr})
	}
	return s
}

func describe(c *cluster.Cluster) servers {
	s := servers{cluster: c}
	for _, node := range c.Nodes {
		s.options.Addrs = append(s.options.Addrs, node.Addr)
		s.processes = append(s.processes, process{node.Name, node.PID(), node.HTTPAddr})
	}
	return s
}

// startPlainRedis starts one Redis that keeps nothing on disk.
func startPlainRedis(l *lab) servers {
	addr, p := redisref.Launch(l)
	return servers{options: load.Options{Addrs: []string{addr}}, processes: []process{{name: "redis", pid: p.PID()}}}
}

func startRedis(l *lab) servers {
	addr, all := redisref.Durable(l)
	processes := []process{{name: "primary", pid: all[0].PID()}}
	for i, replica := range all[1:] {
		processes = append(processes, process{name: "replica" + strconv.Itoa(i+1), pid: replica.PID()})
	}
	return servers{options: load.Options{Addrs: []string{addr}, WaitAOF: true}, processes: processes}
}

func (p process) cpu(t proc.T) time.Duration {
	used, err := proc.CPU(p.pid)
	if err != nil {
		t.Errorf("CPU time of %s: %v", p.name, err)
	}
	return used
}

// resident returns each process's resident memory, in bytes.
func (s servers) resident(t proc.T) []float64 {
	return each(s.processes, func(p process) float64 {
		var stat procfs.ProcStat
		entry, err := procfs.NewProc(p.pid)
		if err == nil {
			stat, err = entry.Stat()
		}
		if err != nil {
			t.Fatalf("memory of %s: %v", p.name, err)
		}
		return float64(stat.ResidentMemory())
	})
}

// waitIdle waits until the servers have caught up, and finished any snapshot or
// collection, which would otherwise fall into the next measurement.
func (s servers) waitIdle(t proc.T) {
	const window, idle = 300 * time.Millisecond, 0.15 // of one core
	if s.cluster != nil {
		s.cluster.WaitSpread()
	}
	used := func() float64 { return sum(each(s.processes, func(p process) float64 { return p.cpu(t).Seconds() })) }
	proc.Eventually(t, "idle servers", func() error {
		before := used()
		time.Sleep(window)
		if busy := (used() - before) / window.Seconds(); busy > idle {
			return fmt.Errorf("they use %.2f cores", busy)
		}
		return nil
	})
}
