package differential

import (
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/workload"
)

// command is a command as the workload package has it.
type command = [][]byte

func words(args ...string) command {
	c := make(command, len(args))
	for i, arg := range args {
		c[i] = []byte(arg)
	}
	return c
}

var multi, exec = words("MULTI"), words("EXEC")

// transaction wraps commands in MULTI and EXEC.
func transaction(commands ...command) []command {
	return append(append([]command{multi}, commands...), exec)
}

// pair is one client of quolist and its twin on Redis.
type pair struct {
	t            *testing.T
	ours, theirs *client.Conn
	history      *[]string // shared by the pairs of a test
}

func (p pair) send(conn *client.Conn, commands ...command) []client.Reply {
	p.t.Helper()
	lines := make([][]string, len(commands))
	for i, c := range commands {
		for _, arg := range c {
			lines[i] = append(lines[i], string(arg))
		}
	}
	replies, err := conn.Pipeline(lines...)
	if err != nil {
		var sent []string
		for _, c := range commands {
			sent = append(sent, workload.Format(c))
		}
		server := map[*client.Conn]string{p.ours: "quolist", p.theirs: "Redis"}[conn]
		p.t.Fatalf("%s: %v, after the replies %.40v to\n%s", server, err, replies, strings.Join(sent, "\n"))
	}
	return replies
}

// run sends the commands to both servers as one pipeline and compares replies.
func (p pair) run(commands ...command) {
	p.t.Helper()
	got, want := p.send(p.ours, commands...), p.send(p.theirs, commands...)
	for i, c := range commands {
		// Inside EXEC's reply, each command is judged by its own rule.
		n := len(want[i].Elems)
		if string(c[0]) != "EXEC" || n == 0 || len(got[i].Elems) != n || got[i].Kind != want[i].Kind {
			p.compare(c, got[i], want[i])
			continue
		}
		for j, queued := range commands[i-n : i] {
			p.compare(queued, got[i].Elems[j], want[i].Elems[j])
		}
	}
}

// runBlocking sends a blocking command to quolist as it is, if Redis shows that
// it need not wait, and otherwise inside MULTI, where it does not.
func (p pair) runBlocking(c command) {
	p.t.Helper()
	want := p.send(p.theirs, transaction(c)...)[2]
	if want.Elems[0].Null {
		p.compare(c, p.send(p.ours, transaction(c)...)[2], want)
	} else {
		p.compare(c, p.send(p.ours, c)[0], want.Elems[0])
	}
}

func (p pair) compare(c command, got, want client.Reply) {
	p.t.Helper()
	const shown = 25
	if !workload.Same(c, []byte(got.Raw), []byte(want.Raw)) {
		p.t.Fatalf("%s\nquolist: %.300q\nRedis:   %.300q\nafter %d replies, the last of them:\n%s",
			workload.Format(c), got.Raw, want.Raw, len(*p.history),
			strings.Join((*p.history)[max(0, len(*p.history)-shown):], "\n"))
	}
	text := want.String()
	*p.history = append(*p.history, workload.Format(c)+" => "+text[:min(len(text), 80)])
}

// compareContents reads everything in the current database from both servers.
func (p pair) compareContents() {
	p.t.Helper()
	keys := words("KEYS", "*")
	p.run(keys)
	for _, key := range p.send(p.theirs, keys)[0].Strings() {
		p.run(
			words("PEXPIRETIME", key), words("LRANGE", key, "0", "-1"), words("GET", key), words("HGETALL", key),
			words("SMEMBERS", key), words("ZRANGE", key, "0", "-1", "WITHSCORES"), words("XRANGE", key, "-", "+"),
		)
	}
}
