package client_test

import (
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/redisref"
)

func TestRepliesKeepTheirBytes(t *testing.T) {
	c := client.Connect(t, redisref.Start(t))
	for _, step := range []struct{ command, raw, text string }{
		{"RPUSH q a", ":1\r\n", "1"},
		{"LMPOP 1 q LEFT", "*2\r\n$1\r\nq\r\n*1\r\n$1\r\na\r\n", `["q" ["a"]]`},
		{"LPOP q", "$-1\r\n", "nil"},
		{"LPOP q 1", "*-1\r\n", "nil"},
		{"LRANGE q 0 1", "*0\r\n", "[]"},
		{"EXEC", "-ERR EXEC without MULTI\r\n", "-ERR EXEC without MULTI"},
	} {
		if r := c.Send("%s", step.command).Receive(); r.Raw != step.raw || r.String() != step.text {
			t.Errorf("%s: got %q shown as %s, want %q shown as %s", step.command, r.Raw, r, step.raw, step.text)
		}
	}

	c.Do("HELLO 3")
	replies := c.Pipeline(client.Line("HSET h f v"), client.Line("HGETALL h"), client.Line("LPOP q"))
	if got, want := replies[1].Raw+replies[2].Raw, "%1\r\n$1\r\nf\r\n$1\r\nv\r\n_\r\n"; got != want {
		t.Errorf("RESP3: got %q, want %q", got, want)
	}
	c.Send("BLPOP q 0").WantQuiet(time.Millisecond)
}
