package membership

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestQuolistctl(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Routers: 1})
	router := c.Routers[0]
	follower := c.Others(c.Leader(1))[0].Name
	for _, step := range []struct {
		line string
		exit int
		text string
	}{
		{"--version", 0, "quolistctl version"},
		{"completion bash", 0, "bash completion"},
		{"node", 2, "a command is needed"},
		{"node lst", 2, `did you mean "list"`},
		{"shard transfer-leader 1", 2, `"to" not set`},
		{"shard verify x", 2, "not a shard id"},
		{"shard verify 9", 1, "no shard 9"},
		{"node drain \x1b[2J", 1, `no node named "\x1b[2J"`},
		{"--json key locate foo", 0, `"slot":12182,"shard":3`},
		{"config set unconfirmed-pops drop", 0, "done"},
		{"--json config get unconfirmed-pops", 0, `{"unconfirmed-pops":"drop"}`},
		{"config set replicas many", 1, "from 1 to 9"},
		{"rebalance --dry-run", 0, "Nothing needs to move"},
		{"shard transfer-leader 1 --to " + follower, 0, follower + " leads shard 1"},
		// The choice is in the map, so nothing works to undo it.
		{"--json shard list", 0, fmt.Sprintf(`"id":1,"leader":%q,"preferred_leader":%[1]q`, follower)},
		{"config set replicas 1 --yes", 0, "done"},
		{"status", 0, "tolerates 0"},
	} {
		wantCtl(t, router, step.line, step.exit, step.text)
	}
}

func waitHTTP(t *testing.T, m *cluster.Member, path string, status int, text string) {
	t.Helper()
	proc.Eventually(t, path, func() error {
		response, err := http.Get("http://" + m.HTTPAddr + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != status || !strings.Contains(string(body), text) {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		return err
	})
}

func TestReadinessFollowsTheCluster(t *testing.T) {
	c := cluster.New(t, cluster.Options{})
	first := c.Nodes[0]
	first.Start()
	waitHTTP(t, first, "/livez", http.StatusOK, "ok")
	waitHTTP(t, first, "/readyz", http.StatusServiceUnavailable, "fail cluster")
	wantCtl(t, first, "status", 3, "has not found its cluster")
	c.StartAll()
	waitHTTP(t, first, "/readyz", http.StatusOK, "ok   all-shards")
	for _, m := range c.Others(first) {
		m.Kill()
	}
	waitHTTP(t, first, "/readyz", http.StatusServiceUnavailable, "fail leaders")
}

func TestSmallestNodeSetsTheMemoryLimit(t *testing.T) {
	c := cluster.New(t, cluster.Options{})
	small := c.Nodes[2]
	small.Args = []string{"--max-memory", "1mb"}
	c.StartAll()
	key, element := c.Key(1, "q"), strings.Repeat("x", 64<<10)
	c.Transfer(1, c.Nodes[0])
	conn := c.Nodes[0].Connect()
	proc.Eventually(t, "a refusal", func() error {
		if r := conn.Send("RPUSH %s %s", key, element).Receive(); !strings.HasPrefix(r.Text, "OOM") {
			return errors.New(r.String())
		}
		return nil
	})
	if n := conn.Do("LLEN %s", key).Int; n < 12 || n > 24 {
		t.Errorf("1 MiB held %d elements of 64 KiB", n)
	}
	c.Verify()
	conn.Do("LPOP %s 12", key)
	proc.Eventually(t, "room for a push", func() error {
		if r := conn.Send("RPUSH %s x", key).Receive(); r.IsError() {
			return errors.New(r.Text)
		}
		return nil
	})
}
