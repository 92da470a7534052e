//go:build clients

package clients

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
)

func TestRedisCLI(t *testing.T) {
	s := newSite(t, cluster.Options{})
	url := "redis://" + s.taps[s.Nodes[0]].addr
	push := string(client.Append(nil, "RPUSH", "bulk", "x"))
	for _, step := range []struct{ args, input, want string }{
		{args: "RPUSH jobs a b c", want: "3\n"},
		{args: "-x LPUSH jobs", input: "from stdin", want: "4\n"},
		{args: "--csv LRANGE jobs 0 -1", want: `"from stdin","a","b","c"` + "\n"},
		{args: "BLMOVE jobs active RIGHT LEFT 1", want: "c\n"},
		{args: "--json BLMPOP 1 2 none jobs LEFT COUNT 2", want: `["jobs",["from stdin","a"]]` + "\n"},
		{args: "--no-raw BLPOP none 0.01", want: "(nil)\n"},
		{args: "-n 12 LLEN jobs", want: "0\n"},
		{input: "MULTI\nLPOP jobs\nLLEN active\nEXEC\n", want: "OK\nQUEUED\nQUEUED\nb\n1\n"},
		{args: "--pipe", input: strings.Repeat(push, 10000), want: "errors: 0, replies: 10000\n"},
		{args: "--scan --pattern b*", want: "bulk\n"},
		{args: "--bigkeys", want: `found "bulk" has 10000 items`},
		{args: "help llen", want: "Count the elements of a list."},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		cmd := exec.CommandContext(ctx, "redis-cli", append([]string{"-u", url}, strings.Fields(step.args)...)...)
		cmd.Stdin = strings.NewReader(step.input)
		output, err := cmd.CombinedOutput()
		cancel()
		if err != nil || !strings.Contains(string(output), step.want) {
			t.Fatalf("redis-cli %s: %v\ngot  %q\nwant %q", step.args, err, output, step.want)
		}
	}
}
