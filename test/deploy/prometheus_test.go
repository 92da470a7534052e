//go:build deploy && linux

package deploy

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestAlertRules(t *testing.T) {
	const dir = root + "/deploy/prometheus/"
	run(t, "promtool", "check", "rules", dir+"alerts.yaml")
	run(t, "promtool", "test", "rules", dir+"alerts_test.yaml")

	node := cluster.Start(t, cluster.Options{Nodes: 1}).Nodes[0]
	node.Connect().Do("RPUSH jobs a")
	scrape := fetch(t, "http://"+node.HTTPAddr+"/metrics", "quolist_queue_depth")
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(scrape)
	output(t, lint)

	rules, tests := read(t, dir+"alerts.yaml"), read(t, dir+"alerts_test.yaml")
	for _, metric := range regexp.MustCompile(`quolist_\w+`).FindAllString(rules, -1) {
		if !regexp.MustCompile(`(?m)^` + metric + `[ {]`).MatchString(scrape) {
			t.Errorf("a rule uses %s, which a node does not report", metric)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		if !strings.Contains(tests, "- alertname: "+alert[1]+"\n") {
			t.Errorf("no test makes %s fire", alert[1])
		}
	}
}

func TestRedisExporter(t *testing.T) {
	node := cluster.Start(t, cluster.Options{}).Nodes[0]
	node.Connect().Do("RPUSH jobs a b c")
	node.Connect().Send("BLPOP idle 0")
	node.WaitBlocked(1)

	addr := proc.FreeAddr(t)
	start(t, exec.Command("prometheus-redis-exporter", "-redis.addr="+node.Addr, "-web.listen-address="+addr, "-check-keys=job*"))
	scrape := fetch(t, "http://"+addr+"/metrics", `redis_db_keys{db="db0"} 1`)
	for _, want := range []string{
		"redis_up 1", `redis_exporter_last_scrape_error{err=""} 0`, "redis_blocked_clients 1", "redis_memory_used_bytes ",
		"redis_memory_max_bytes ", "redis_connected_clients ", "redis_commands_processed_total ", "redis_slowlog_length ",
		`redis_commands_total{cmd="rpush"} 1`, `redis_key_size{db="db0",key="jobs"} 3`,
	} {
		if !strings.Contains(scrape, "\n"+want) {
			t.Errorf("the exporter does not report %s", want)
		}
	}
}
