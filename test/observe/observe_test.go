package observe

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// get logs in if password is not empty. A failure is returned as status 0.
func get(m *cluster.Member, path, password string) (status int, body string) {
	host := m.HTTPAddr
	if password != "" {
		host = "default:" + password + "@" + host
	}
	response, err := (&http.Client{Timeout: proc.Patience}).Get("http://" + host + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(data)
}

func waitFor(t *testing.T, m *cluster.Member, path string, status int, texts ...string) (body string) {
	t.Helper()
	proc.Eventually(t, m.Name+path, func() error {
		var got int
		got, body = get(m, path, "")
		for _, text := range texts {
			if got != status || !strings.Contains(body, text) {
				return fmt.Errorf("want %d and %q, got %d\n%s", status, text, got, body)
			}
		}
		return nil
	})
	return body
}

// waitMetrics waits for samples, each given as a line without the common prefix.
func waitMetrics(t *testing.T, m *cluster.Member, samples ...string) string {
	t.Helper()
	for i, sample := range samples {
		samples[i] = "\nquolist_" + sample + "\n"
	}
	return waitFor(t, m, "/metrics", http.StatusOK, samples...)
}

func value(t *testing.T, scrape, series string) float64 {
	t.Helper()
	_, rest, _ := strings.Cut(scrape, "\nquolist_"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatalf("no sample of %s", series)
	}
	return v
}

func TestMetricsFollowTheWork(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Routers: 1, Args: []string{"--shards=1", "--max-memory=100000"}})
	leader, router := c.Leader(1), c.Routers[0]
	node := c.Others(leader)[0]
	conn := router.Connect()
	conn.Do("RPUSH jobs a b c d")
	conn.Do("LPOP jobs")
	conn.Send("INCR jobs").Receive()
	conn.Do("QPUSH jobs RIGHT DELAY 600000 ELEMENTS later")
	conn.Do("QPOLICY SET held RECLAIM-AFTER 600000")
	conn.Do("QPOLICY SET lost RECLAIM-AFTER 1 MAX-DELIVERIES 1 DEAD-LETTER dead")
	conn.Do("LMOVE jobs held LEFT LEFT")
	conn.Do("LMOVE jobs lost LEFT LEFT")
	router.Connect().Send("BLPOP idle 0")

	waitMetrics(t, router, `ready 1`, `clients_blocked 1`, `cluster_failures_tolerated 1`,
		`commands_total{command="rpush"} 1`, `commands_failed_total{command="incr"} 1`,
		`command_duration_seconds_bucket{command="lmove",le="+Inf"} 2`,
		`queue_depth{db="0",key="jobs"} 1`, `queue_delayed{db="0",key="jobs"} 1`,
		`queue_in_flight{db="0",key="held"} 1`, `queue_waiters{db="0",key="idle"} 1`)
	before := waitMetrics(t, node, `memory_limit_bytes 100000`, `raft_leading{shard="1"} 0`,
		`shard_waiters{shard="1"} 1`, `shard_in_flight{shard="1"} 1`, `shard_delayed{shard="1"} 1`,
		`shard_dead_lettered_total{shard="1"} 1`, `shard_redelivered_total{shard="1"} 0`)
	for _, series := range []string{"fsync_duration_seconds_sum", "log_written_bytes_total", "memory_used_bytes", "disk_free_bytes"} {
		if value(t, before, series) <= 0 {
			t.Errorf("%s is not above zero", series)
		}
	}

	docs, err := os.ReadFile("../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`# TYPE quolist_(\w+)`).FindAllStringSubmatch(before, -1) {
		if !strings.Contains(string(docs), "`"+name[1]+"`") {
			t.Errorf("docs/monitoring.md does not list %s", name[1])
		}
	}

	leader.Kill()
	c.WaitStatus("a new leader", func(s cluster.Status) bool { return s.Shard(1).Leader != "" })
	conn.Do("RPUSH jobs e")
	after := waitMetrics(t, node, `cluster_failures_tolerated 0`, `cluster_healthy 0`, `queue_depth{db="0",key="jobs"} 2`,
		`cluster_shard_has_leader{shard="1"} 1`, fmt.Sprintf(`cluster_node_up{member=%q} 0`, leader.Name))
	for _, series := range []string{`raft_elections_total{shard="1"}`, fmt.Sprintf(`cluster_replica_lag_entries{member=%q,shard="1"}`, leader.Name)} {
		if value(t, after, series) <= value(t, before, series) {
			t.Errorf("%s has not grown", series)
		}
	}
}

func TestKeyNamesNeedALogin(t *testing.T) {
	const password = "swordfish"
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
		t.Fatal(err)
	}
	c := cluster.New(t, cluster.Options{Nodes: 2, Args: []string{"--password-file=" + file, "--pprof"}})
	node := c.Nodes[0]
	node.Start()
	waitMetrics(t, node, "ready 0")
	waitFor(t, node, "/", http.StatusUnauthorized, "Log in") // before there is a cluster to hold the users

	c.Nodes[1].Start()
	waitFor(t, node, "/readyz", http.StatusOK, "ok   all-shards")
	for _, path := range []string{"/", "/status.json", "/debug/pprof/goroutine"} {
		waitFor(t, node, path, http.StatusUnauthorized, "Log in")
		if status, body := get(node, path, password); status != http.StatusOK {
			t.Errorf("%s with a login: %d %s", path, status, body)
		}
	}
	conn := node.Connect()
	conn.Do("AUTH %s", password)
	for depth := 1; depth <= 50; depth++ {
		conn.Do("RPUSH customer-%d %s", depth, strings.Repeat("a ", depth))
	}
	proc.Eventually(t, "the 20 deepest queues", func() error {
		_, body := get(node, "/metrics", password)
		if strings.Count(body, "\nquolist_queue_depth{") != 20 || !strings.Contains(body, `key="customer-50"} 50`) {
			return fmt.Errorf("got %s", body)
		}
		return nil
	})
	if body := waitMetrics(t, node, "auth_failures_total 0"); strings.Contains(body, "customer") {
		t.Errorf("without a login:\n%s", body)
	}
}

func TestOneLeaderlessShardLeavesOthersReady(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Args: []string{"--replicas=1"}})
	others := c.Others(c.Leader(0))
	victim, bystander := others[0], others[1]
	victim.Kill()
	for _, m := range c.Others(victim) {
		waitFor(t, m, "/readyz", http.StatusOK, "warn all-shards")
	}
	bystander.Restart()
	waitFor(t, bystander, "/readyz", http.StatusOK, "warn all-shards")
}

func TestRestartedNodeIsReadyOnlyOnceCaughtUp(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Args: []string{"--shards=1"}})
	leader := c.Leader(1)
	node := c.Others(leader)[0]
	node.Kill()
	conn := leader.Connect()
	// A follower that was level a moment ago still counts as caught up.
	var missed uint64
	for began := time.Now(); time.Since(began) < time.Second || missed < 100; missed++ {
		conn.Do("SET job %s", strings.Repeat("a", 32<<10))
	}
	node.Start()
	waitFor(t, node, "/readyz", http.StatusOK, "ok   caught-up")
	status, err := cluster.StatusAt(node.Addr)
	if err != nil || status.Shard(1).Replica(node).Lag > missed/2 {
		t.Fatalf("ready with %+v, %v", status, err)
	}
}

func TestHealthyClusterLogsNothing(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Routers: 1})
	logs := func() (all string) {
		for _, m := range c.Members() {
			all += m.Log()
		}
		return all
	}
	// Long enough for every periodic task to run.
	const spell = 2500 * time.Millisecond
	var logged string
	proc.Eventually(t, "a spell of work with nothing logged", func() error {
		logged = logs()
		for end := time.Now().Add(spell); time.Now().Before(end); time.Sleep(spell / 25) {
			for _, m := range c.Members() {
				for _, line := range []string{"RPUSH jobs a", "BLPOP other jobs 0", "INFO"} {
					if _, err := client.Once(m.Addr, proc.Patience, strings.Fields(line)...); err != nil {
						return err
					}
				}
				waitFor(t, m, "/metrics", http.StatusOK, "quolist_ready")
			}
		}
		if now := logs(); now != logged {
			return fmt.Errorf("the logs grew from %d bytes to:\n%s", len(logged), now)
		}
		return nil
	})
	if strings.Contains(logged, "level=ERROR") {
		t.Errorf("an error was logged:\n%s", logged)
	}
}
