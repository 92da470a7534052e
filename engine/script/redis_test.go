package script

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/redisref"
)

type reference struct {
	t    *testing.T
	conn *client.Conn
}

func dialReference(t *testing.T, addr, protocol string) reference {
	conn, err := client.Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	r := reference{t, conn}
	r.do("HELLO", protocol)
	return r
}

func (r reference) do(args ...string) string {
	reply, err := r.conn.Do(args...)
	if err != nil {
		r.t.Fatal(err)
	}
	return reply.Raw
}

// TestRepliesMatchRedis runs each script in testdata on Redis, and here with
// that Redis answering its calls.
func TestRepliesMatchRedis(t *testing.T) {
	addr := redisref.Start(t)
	redis := map[bool]reference{false: dialReference(t, addr, "2"), true: dialReference(t, addr, "3")}
	call := func(args [][]byte, resp3 bool) ([]byte, error) {
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = string(arg)
		}
		if words[0] == "blpop" { // a script never waits
			words[len(words)-1] = "0.001"
		}
		return []byte(redis[resp3].do(words...)), nil
	}
	runner := NewRunner()
	for place, source := range testScripts(t) {
		for resp3, server := range redis {
			server.do("FLUSHALL")
			want := server.do("EVAL", source, "1", "key", "value", "10")
			server.do("FLUSHALL")
			q := request(source, call)
			q.RESP3 = resp3
			if got, err := runner.Run(q); err != nil || string(got) != want {
				t.Errorf("%s (RESP3 %v): %s\n got %q, %v\nwant %q", place, resp3, source, got, err, want)
				break
			}
		}
	}
}

// testScripts returns the scripts in testdata by file and line.
func testScripts(t testing.TB) map[string]string {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts in testdata")
	}
	scripts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(data), "\n") {
			if line != "" && !strings.HasPrefix(line, "# ") {
				scripts[fmt.Sprint(path, ":", i+1)] = strings.ReplaceAll(line, "<NL>", "\n")
			}
		}
	}
	return scripts
}
