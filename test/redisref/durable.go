package redisref

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"quolist/test/client"
	"quolist/test/proc"
)

// Durable starts a primary and two replicas, and returns the primary's address
// and the processes, the primary first. With WAITAOF 1 1 0, a write is on two
// disks of three when it is acknowledged, as it is in quolist.
func Durable(t proc.T) (primary string, servers []*proc.Process) {
	durable := []string{
		"--appendonly", "yes", "--appendfsync", "always",
		// Replicas attach at once, and one that lags is not thrown off.
		"--repl-diskless-sync-delay", "0", "--client-output-buffer-limit", "replica 0 0 0",
	}
	primary, p := Launch(t, durable...)
	servers = append(servers, p)
	host, port, _ := net.SplitHostPort(primary)
	for range 2 {
		addr, p := Launch(t, slices.Concat(durable, []string{"--replicaof", host, port})...)
		servers = append(servers, p)
		waitInfo(t, addr, "master_link_status:up", "aof_enabled:1", "aof_rewrite_in_progress:0")
	}
	// Only a write that both replicas have synced shows that they are streaming.
	client.Connect(t, primary).Pipeline(client.Line("SET ready 1"), client.Line("DEL ready"), client.Line("WAITAOF 1 2 0"))
	return primary, servers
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
