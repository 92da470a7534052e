package engine_test

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// TestScripts runs each block of testdata on a fresh shard; -rewrite regenerates
// the expectations.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			b := newBench(t)
			var out strings.Builder
			for line := range strings.Lines(d.Input) {
				b.do(strings.TrimSpace(line))
				for _, o := range b.take() {
					fmt.Fprintln(&out, o)
				}
			}
			return out.String()
		})
	})
}

func TestAnEntryOfALaterVersionHaltsTheReplica(t *testing.T) {
	err := engine.New(slot.Set{}).Apply(1, 1, wire.Encode(&wire.Entry{Version: wire.Version + 1}), silentHost{})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("got %v, want an error that says to upgrade", err)
	}
}

// FuzzRestore checks that any snapshot is refused, or restores to a state that
// can be written again.
func FuzzRestore(f *testing.F) {
	b := newBench(f)
	for _, line := range []string{"a: RPUSH q 1 2", "a: LPOP q", "b: remote BLPOP q 0", "c: _watch k 1", "hold h", "d: LLEN h"} {
		b.do(line)
		f.Add(snapshot(f, b.shard))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := engine.Restore(bufio.NewReader(bytes.NewReader(data))); err == nil {
			if _, err := engine.Restore(bufio.NewReader(bytes.NewReader(snapshot(t, s)))); err != nil {
				t.Fatal(err)
			}
		}
	})
}
