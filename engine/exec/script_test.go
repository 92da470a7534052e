package exec_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"quolist/engine/exec"
)

// TestScripts plays the files in testdata; -rewrite regenerates the expectations.
//
//	run [observe] [multi]    commands, one a line; observe shows what the Observer
//	                         is told, and multi forbids blocking
//	put-back key=K from=END  the elements, in the order popped
//	advance ms=N
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, newServer().step)
	})
}

func (s *server) step(t *testing.T, d *datadriven.TestData) string {
	var out strings.Builder
	var seen recorder
	s.ctx.Observer, s.ctx.MayBlock = &seen, !d.HasArg("multi")
	switch d.Cmd {
	case "run":
		for line := range strings.Lines(d.Input) {
			seen.events = nil
			fmt.Fprintf(&out, "%s => %s", strings.TrimSpace(line), render(s.call(t, strings.Fields(line)...)))
			if d.HasArg("observe") {
				fmt.Fprintf(&out, " {%s}", strings.Join(seen.events, ", "))
			}
			out.WriteByte('\n')
		}
	case "put-back":
		var key, from string
		d.ScanArgs(t, "key", &key)
		d.ScanArgs(t, "from", &from)
		exec.PutBack(s.ctx, []byte(key), exec.End(slices.Index(endNames, from)), bytes.Fields([]byte(d.Input)))
		out.WriteString(strings.Join(seen.events, "\n"))
	case "advance":
		var ms int64
		d.ScanArgs(t, "ms", &ms)
		s.ctx.Now += ms
	default:
		d.Fatalf(t, "unknown directive %s", d.Cmd)
	}
	return out.String()
}
