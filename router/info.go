package router

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"quolist/engine/command"
)

// infoSections are INFO's sections in order. Memory and keyspace describe the
// cluster; the others describe this router.
var infoSections = []struct {
	title string
	write func(*conn, *report)
}{
	{"Server", (*conn).serverSection},
	{"Clients", (*conn).clientsSection},
	{"Memory", (*conn).memorySection},
	{"Persistence", (*conn).persistenceSection},
	{"Stats", (*conn).statsSection},
	{"Replication", (*conn).replicationSection},
	{"Commandstats", (*conn).commandStatsSection},
	{"Cluster", (*conn).clusterSection},
	{"Keyspace", (*conn).keyspaceSection},
}

// report is the text of INFO.
type report struct{ strings.Builder }

func (r *report) add(name string, value any) { fmt.Fprintf(r, "%s:%v\r\n", name, value) }

func (c *conn) info(args [][]byte) {
	named := func(name string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return command.Equal(arg, name) })
	}
	usual, all := len(args) == 1 || named("default"), named("all") || named("everything")
	var r report
	for _, section := range infoSections {
		if wanted := all || usual && section.title != "Commandstats" || named(strings.ToLower(section.title)); !wanted {
			continue
		}
		if r.Len() > 0 {
			r.WriteString("\r\n")
		}
		r.WriteString("# " + section.title + "\r\n")
		section.write(c, &r)
	}
	c.reply().Verbatim(r.String())
}

func (c *conn) serverSection(r *report) {
	_, port := c.address()
	uptime := secondsSince(c.router.started)
	r.add("redis_version", redisVersion)
	r.add("quolist_version", c.router.config.Version)
	r.add("redis_mode", "standalone")
	r.add("os", runtime.GOOS+" "+runtime.GOARCH)
	r.add("arch_bits", strconv.IntSize)
	r.add("process_id", os.Getpid())
	r.add("run_id", c.router.runID)
	r.add("tcp_port", port)
	r.add("server_time_usec", time.Now().UnixMicro())
	r.add("uptime_in_seconds", uptime)
	r.add("uptime_in_days", uptime/(24*60*60))
}

func (c *conn) clientsSection(r *report) {
	c.publish(c.round.since)
	s := c.router.Stats()
	r.add("connected_clients", s.Clients)
	r.add("maxclients", c.router.maxClients)
	r.add("blocked_clients", s.Blocked)
	r.add("tracking_clients", 0)
	r.add("pubsub_clients", s.Subscribed)
	r.add("watching_clients", s.Watching)
}

func (c *conn) memorySection(r *report) {
	usage := c.router.config.Usage()
	r.add("used_memory", usage.UsedMemory)
	r.add("used_memory_human", humanBytes(usage.UsedMemory))
	peak := c.router.notePeak(usage.UsedMemory)
	r.add("used_memory_peak", peak)
	r.add("used_memory_peak_human", humanBytes(peak))
	r.add("maxmemory", usage.MaxMemory)
	r.add("maxmemory_human", humanBytes(usage.MaxMemory))
	r.add("maxmemory_policy", evictionPolicy)
}

// notePeak returns the highest memory use that INFO has seen, used included.
func (r *Router) notePeak(used int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.peakMemory = max(r.peakMemory, used)
	return r.peakMemory
}

// humanBytes formats a size as Redis does: 512B, 1.50K, 2.00G.
func humanBytes(n int64) string {
	const units = "BKMGTPE"
	if n < 1024 {
		return strconv.FormatInt(n, 10) + "B"
	}
	size, unit := float64(n), 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.2f%c", size, units[unit])
}

func (c *conn) persistenceSection(r *report) {
	r.add("loading", 0)
	r.add("async_loading", 0)
	r.add("rdb_bgsave_in_progress", 0)
	r.add("aof_enabled", 1)
	r.add("aof_rewrite_in_progress", 0)
}

func (c *conn) statsSection(r *report) {
	s := c.router.Stats()
	r.add("total_connections_received", s.Accepted)
	r.add("total_commands_processed", c.router.commands.Load())
	r.add("rejected_connections", s.Rejected)
	r.add("evicted_keys", 0)
	r.add("acl_access_denied_auth", s.AuthFailures)
}

// replicationSection agrees with ROLE.
func (c *conn) replicationSection(r *report) {
	if c.router.isolated() {
		r.add("role", "slave")
		r.add("master_link_status", "down")
	} else {
		r.add("role", "master")
	}
	r.add("connected_slaves", 0)
}

// clusterSection keeps clients from speaking the Redis Cluster protocol.
func (c *conn) clusterSection(r *report) { r.add("cluster_enabled", 0) }

func (c *conn) keyspaceSection(r *report) {
	usage := c.router.config.Usage()
	for db, keys := range usage.Keys {
		if keys > 0 {
			r.add("db"+strconv.Itoa(db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", keys, usage.Expiring[db]))
		}
	}
}

const evictionPolicy = "noeviction"

// configGet reports, under Redis's names, the settings that clients and tools ask about.
func (c *conn) configGet(args [][]byte) {
	_, port := c.address()
	var found []string
	for _, setting := range [][2]string{
		{"appendfsync", "always"},
		{"appendonly", "yes"},
		{"client-query-buffer-limit", strconv.Itoa(maxReadAhead)},
		{"cluster-enabled", "no"},
		{"databases", strconv.Itoa(command.Databases)},
		{"maxclients", strconv.Itoa(c.router.maxClients)},
		{"maxmemory", strconv.FormatInt(c.router.config.Usage().MaxMemory, 10)},
		{"maxmemory-policy", evictionPolicy},
		{"notify-keyspace-events", ""},
		{"port", port},
		{"proto-max-bulk-len", strconv.Itoa(maxElement)},
		{"save", ""},
		{"slowlog-log-slower-than", strconv.FormatInt(cmp.Or(c.router.slow.threshold.Microseconds(), -1), 10)},
		{"slowlog-max-len", strconv.Itoa(slowLogLength)},
		{"timeout", "0"},
	} {
		name := setting[0]
		i := slices.IndexFunc(args[2:], func(pattern []byte) bool { return matchesName(pattern, name) })
		if i < 0 {
			continue
		}
		if asked := args[2+i]; command.Equal(asked, name) {
			name = string(asked) // Redis keeps the client's spelling
		}
		found = append(found, name, setting[1])
	}
	writeFields(c.reply(), found...)
}
