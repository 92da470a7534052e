package protocol

import (
	"context"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
)

// tool prepares one of the programs that come with Redis.
func tool(t *testing.T, node *cluster.Member, program string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := redisref.Find(); err != nil {
		redisref.Start(t) // skips or fails, as for any test that needs Redis
	}
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	host, port, _ := net.SplitHostPort(node.Addr)
	return exec.CommandContext(ctx, program, append([]string{"-h", host, "-p", port}, args...)...)
}

// run fails the test unless cmd succeeds and prints each of wants.
func run(t *testing.T, cmd *exec.Cmd, wants ...string) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	for _, want := range wants {
		if !strings.Contains(string(output), want) {
			t.Errorf("%v did not print %q:\n%s", cmd, want, output)
		}
	}
	return string(output)
}

func cliPipeScanAndBigKeys(t *testing.T, node *cluster.Member) {
	const keys = 300
	load := client.Append(nil, "RPUSH", "big", "a", "b", "c")
	for i := range keys - 1 {
		load = client.Append(load, "RPUSH", "key:"+strconv.Itoa(i), "\x00\r\n")
	}
	pipe := tool(t, node, "redis-cli", "--pipe")
	pipe.Stdin = strings.NewReader(string(load))
	run(t, pipe, "errors: 0, replies: 300")

	if listed := strings.Fields(run(t, tool(t, node, "redis-cli", "--scan"), "big\n")); len(listed) != keys {
		t.Errorf("--scan listed %d keys, want %d", len(listed), keys)
	}
	run(t, tool(t, node, "redis-cli", "--bigkeys"), `"big" has 3 items`, "300 lists with 302 items")
}

func cliHints(t *testing.T, node *cluster.Member) {
	for typed, want := range map[string]string{
		"blpop a ":        "[key ...] timeout",
		"lmove a b ":      "LEFT|RIGHT LEFT|RIGHT",
		"lpos a b ":       "[RANK rank] [COUNT count] [MAXLEN length]",
		"client unblock ": "id [TIMEOUT|ERROR]",
	} {
		run(t, tool(t, node, "redis-cli", "--test_hint", typed), want+"\n")
	}
}

func benchmarkRuns(t *testing.T, node *cluster.Member) {
	output := run(t, tool(t, node, "redis-benchmark", "-t", "lpush,rpop,lrange", "-n", "1000", "-P", "4", "-q"),
		"LPUSH:", "RPOP:", "LRANGE_600")
	if strings.Contains(output, "WARN") || strings.Contains(output, "ERR") {
		t.Errorf("redis-benchmark complained:\n%s", output)
	}
}
