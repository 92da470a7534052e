package exec_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/engine/command"
	"quolist/test/client"
	"quolist/test/proc"
	"quolist/test/redisref"
	"quolist/test/workload"
)

var someKeys = []string{"a", "b", "queue:1", "queue:2", "{a}b", "\xfe[*]"}

// differential runs the same commands here and on Redis, in both protocols, and
// compares the replies. Redis runs them inside MULTI, where nothing blocks.
func differential(t *testing.T, steps int, next func(*workload.Generator) [][]byte) {
	const batch = 200
	addr, seed := redisref.Start(t), proc.Seed(t)
	for _, protocol := range []uint64{2, 3} {
		conn, err := client.Dial(addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		if _, err := conn.Pipeline([]string{"HELLO", strconv.FormatUint(protocol, 10)}, []string{"FLUSHALL"}); err != nil {
			t.Fatal(err)
		}
		s, g := newServer(), workload.New(seed<<2|protocol, someKeys)
		s.ctx.Out.RESP3 = protocol == 3
		for done := 0; done < steps && !t.Failed(); done += batch {
			commands := make([][][]byte, batch)
			for i := range commands {
				commands[i] = next(g)
			}
			for i, want := range askRedis(t, conn, commands) {
				s.ctx.Now, s.ctx.Seed = time.Now().UnixMilli(), s.ctx.Seed+1
				if got := s.run(commands[i]); !workload.Same(commands[i], got, []byte(want)) {
					t.Fatalf("RESP%d step %d: %s\n got %.300q\nwant %.300q", protocol, done+i, workload.Format(commands[i]), got, want)
				}
			}
		}
	}
}

func askRedis(t *testing.T, conn *client.Conn, commands [][][]byte) []string {
	var pipeline [][]string
	for _, args := range commands {
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = string(arg)
		}
		if workload.MayPark(args) {
			pipeline = append(pipeline, []string{"MULTI"}, words, []string{"EXEC"})
		} else {
			pipeline = append(pipeline, words)
		}
	}
	replies, err := conn.Pipeline(pipeline...)
	if err != nil {
		t.Fatal(err)
	}
	answers := make([]string, len(commands))
	for i, args := range commands {
		if workload.MayPark(args) {
			answers[i], replies = strings.TrimPrefix(replies[2].Raw, "*1\r\n"), replies[3:]
		} else {
			answers[i], replies = replies[0].Raw, replies[1:]
		}
	}
	return answers
}

func TestListsMatchRedis(t *testing.T) { differential(t, 15000, (*workload.Generator).Lists) }

func TestGenericCommandsMatchRedis(t *testing.T) {
	step := 0
	differential(t, 15000, func(g *workload.Generator) [][]byte {
		if step++; step%3 == 0 {
			return g.Lists()
		}
		return g.Generic()
	})
}

func TestMixedTypesMatchRedis(t *testing.T) { differential(t, 10000, (*workload.Generator).Next) }

func TestUnknownCommandsMatchRedis(t *testing.T) {
	differential(t, 400, func(g *workload.Generator) [][]byte {
		return g.From("nosuch|<value> [ <value> [ <value> <value> ] ]", "OBJECT|MEMORY [ <value> ]")
	})
}

// The table is written by hand, and routing depends on it.
func TestTableMatchesRedis(t *testing.T) {
	conn, err := client.Dial(redisref.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for _, s := range command.All() {
		reply, err := conn.Do("COMMAND", "INFO", s.Name)
		if err != nil {
			t.Fatal(err)
		}
		if info := reply.Elems[0]; !info.Null && !s.Is(command.Local) {
			got := [4]int{s.Arity, s.Keys.First, s.Keys.Last, s.Keys.Step}
			want := [4]int{int(info.Elems[1].Int), int(info.Elems[3].Int), int(info.Elems[4].Int), int(info.Elems[5].Int)}
			if got != want {
				t.Errorf("%s has arity and keys %v, but in Redis %v", s.Name, got, want)
			}
			if got, want := strings.Join(s.Categories(), " "), strings.Join(info.Elems[6].Strings(), " "); got != want {
				t.Errorf("%s is in %q, but in Redis in %q", s.Name, got, want)
			}
		}
	}
}
