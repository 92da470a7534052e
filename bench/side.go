package main

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"quolist/bench/load"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
	"quolist/test/secure"
)

// side is one of the two set-ups that a row compares.
type side struct {
	name  string
	start func(proc.T) (load.Options, []process)
}

// process is a server whose CPU time can be reported.
type process struct {
	name string
	pid  int
	http string // a node's HTTP address
}

var (
	quolistSide = side{"quolist", startQuolist}
	plainSide   = side{"plaintext", startQuolist}
	securedSide = side{"quolist", startSecured}
	redisSide   = side{"Redis", startRedis}
	taggedSide  = side{"one hash tag", func(t proc.T) (load.Options, []process) {
		options, processes := startQuolist(t)
		options.Prefix = "{bench}"
		return options, processes
	}}
)

// startQuolist starts three nodes with default settings, and profiles on offer.
func startQuolist(t proc.T) (load.Options, []process) {
	return describe(cluster.Start(t, cluster.Options{Args: []string{"--pprof"}}))
}

// startSecured adds a password, TLS and a peer secret.
func startSecured(t proc.T) (load.Options, []process) {
	c := secure.Start(t, cluster.Options{})
	options, processes := describe(c.Cluster)
	options.TLS, options.Password = c.Certificate.Client, secure.Password
	return options, processes
}

func describe(c *cluster.Cluster) (options load.Options, processes []process) {
	for _, node := range c.Nodes {
		options.Addrs = append(options.Addrs, node.Addr)
		processes = append(processes, process{node.Name, node.PID(), node.HTTPAddr})
	}
	return options, processes
}

// startRedis starts a primary and two replicas. With WAITAOF 1 1 0, a write is
// on two disks of three when it is acknowledged, as it is in quolist.
func startRedis(t proc.T) (load.Options, []process) {
	durable := []string{
		"--appendonly", "yes", "--appendfsync", "always",
		// Replicas attach at once, and one that lags is not thrown off.
		"--repl-diskless-sync-delay", "0", "--client-output-buffer-limit", "replica 0 0 0",
	}
	primary, p := redisref.Launch(t, durable...)
	processes := []process{{name: "primary", pid: p.PID()}}
	host, port, _ := net.SplitHostPort(primary)
	for i := range 2 {
		addr, p := redisref.Launch(t, slices.Concat(durable, []string{"--replicaof", host, port})...)
		processes = append(processes, process{name: "replica" + strconv.Itoa(i+1), pid: p.PID()})
		waitInfo(t, addr, "master_link_status:up", "aof_enabled:1", "aof_rewrite_in_progress:0")
	}
	// Only a write that both replicas have synced shows that they are streaming.
	client.Connect(t, primary).Pipeline(client.Line("SET ready 1"), client.Line("DEL ready"), client.Line("WAITAOF 1 2 0"))
	return load.Options{Addrs: []string{primary}, WaitAOF: true}, processes
}

func waitInfo(t proc.T, addr string, want ...string) {
	proc.Eventually(t, "a Redis replica", func() error {
		info, err := client.Info(addr, "default")
		for _, line := range want {
			if name, value, _ := strings.Cut(line, ":"); err == nil && info[name] != value {
				err = fmt.Errorf("%s is %q", name, info[name])
			}
		}
		return err
	})
}
