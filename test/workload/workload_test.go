package workload

import (
	"bytes"
	"testing"
)

func TestSameForgivesOnlyWhatRedisLeavesOpen(t *testing.T) {
	const ab, ba = "*2\r\n+a\r\n+b\r\n", "*2\r\n+b\r\n+a\r\n"
	const finished, unfinished = "*2\r\n$1\r\n0\r\n", "*2\r\n$1\r\n7\r\n"
	for _, c := range []struct {
		command, got, want string
		same               bool
	}{
		{"KEYS *", ab, ba, true},
		{"KEYS *", ab, "*1\r\n+a\r\n", false},
		{"LRANGE k 0 -1", ab, ba, false},
		{"HGETALL k", ab, ba, false},
		{"SCAN 0", finished + ab, finished + ba, true},
		{"SCAN 0", finished + ab, finished + "*0\r\n", false},
		{"SCAN 0", finished + ab, unfinished + "*0\r\n", true},
		{"TTL k", ":1000\r\n", ":999\r\n", true},
		{"TTL k", ":1000\r\n", ":2000\r\n", false},
		{"TTL k", ":-1\r\n", ":-2\r\n", false},
		{"MEMORY USAGE k", ":1\r\n", ":2\r\n", true},
		{"MEMORY USAGE k", "$-1\r\n", "*-1\r\n", false},
		{"MEMORY USAGE k", "-ERR a\r\n", "-ERR b\r\n", false},
	} {
		if got := Same(bytes.Fields([]byte(c.command)), []byte(c.got), []byte(c.want)); got != c.same {
			t.Errorf("%s: Same(%q, %q) = %v", c.command, c.got, c.want, got)
		}
	}
}

func TestSeedDecidesTheCommands(t *testing.T) {
	keys := []string{"a", "b"}
	first, second := New(7, keys), New(7, keys)
	for range 1000 {
		if a, b := Format(first.Next()), Format(second.Next()); a != b {
			t.Fatalf("one seed gave %s and %s", a, b)
		}
	}
}
