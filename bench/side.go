package main

import (
	"strconv"

	"quolist/bench/load"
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

func startRedis(t proc.T) (load.Options, []process) {
	addr, servers := redisref.Durable(t)
	processes := []process{{name: "primary", pid: servers[0].PID()}}
	for i, replica := range servers[1:] {
		processes = append(processes, process{name: "replica" + strconv.Itoa(i+1), pid: replica.PID()})
	}
	return load.Options{Addrs: []string{addr}, WaitAOF: true}, processes
}
