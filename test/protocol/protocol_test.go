package protocol

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
)

// TestOneNode shares one process among tests that each start by emptying it.
func TestOneNode(t *testing.T) {
	node := cluster.Start(t, cluster.Options{Nodes: 1}).Nodes[0]
	for name, test := range map[string]func(*testing.T, *cluster.Member){
		"mixed pipelines match Redis":       mixedPipelinesMatchRedis,
		"effects wait for their turn":       effectsWaitForTheirTurn,
		"watch guards local commands":       watchGuardsLocalCommands,
		"unblock and kill":                  unblockAndKill,
		"messages reach a parked client":    messagesReachAParkedClient,
		"slow subscriber is dropped":        slowSubscriberIsDropped,
		"pipeline sent before any read":     pipelineSentBeforeAnyRead,
		"closed client takes nothing":       closedClientTakesNothing,
		"half-written element is put back":  halfWrittenElementIsPutBack,
		"redis-cli pipe, scan and big keys": cliPipeScanAndBigKeys,
		"redis-cli hints":                   cliHints,
		"redis-cli on a terminal":           cliOnATerminal,
		"redis-benchmark":                   benchmarkRuns,
	} {
		t.Run(name, func(t *testing.T) {
			client.Connect(t, node.Addr).Do("FLUSHALL")
			test(t, node)
		})
	}
}

func dial(t *testing.T, addr string) *net.TCPConn {
	t.Helper()
	nc, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nc.Close() })
	_ = nc.SetDeadline(time.Now().Add(proc.Patience))
	return nc.(*net.TCPConn)
}

// send writes inline commands separated by ";" in one piece.
func send(t *testing.T, nc net.Conn, commands string) {
	t.Helper()
	if _, err := io.WriteString(nc, strings.ReplaceAll(commands+";", ";", "\r\n")); err != nil {
		t.Fatal(err)
	}
}

// exchange sends commands, closes the sending half as netcat does, and returns
// everything that the server says.
func exchange(t *testing.T, addr, commands string) string {
	t.Helper()
	nc := dial(t, addr)
	send(t, nc, commands)
	_ = nc.CloseWrite()
	output, err := io.ReadAll(nc)
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// pipeline sends commands separated by ";" on a new connection.
func pipeline(t *testing.T, addr, commands string) *client.Tester {
	t.Helper()
	c := client.Connect(t, addr)
	if err := c.Conn.SendRaw([]byte(strings.ReplaceAll(commands+";", ";", "\r\n"))); err != nil {
		t.Fatal(err)
	}
	return c
}

// waitFor repeats a command until its reply is want.
func waitFor(t *testing.T, c *client.Tester, command, want string) {
	t.Helper()
	proc.Eventually(t, command, func() error {
		if got := c.Do("%s", command).String(); got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}

func mixedPipelinesMatchRedis(t *testing.T, node *cluster.Member) {
	redis := redisref.Start(t)
	for _, commands := range []string{
		`PING;RPUSH a 1 2;ECHO x;SELECT 3;LLEN a;RPUSH b 3;SELECT 0;LPOP a;nosuch;LLEN b;CLIENT SETNAME n;LPOP a;PING`,
		`RPUSH a 1;QUIT;RPUSH a 2`,
		`RPUSH a 1;LPOP a;*1;$x;RPUSH a 2`,
		`SELECT 2;RPUSH a 1;RESET;LPOP a;LPOP a 2`,
		`MULTI;RPUSH a 1;RPUSH b 2;EXEC;MULTI;EXEC;MULTI;LPOP a;BLPOP none 0;LSET none 0 x;EXEC;PING`,
		`RPUSH a 1;MULTI;PING;LLEN a;SELECT 5;RPUSH b 1;SELECT 99;LLEN a;ECHO x;EXEC;LLEN b`,
		`MULTI;RPUSH a 1;LLEN;EXEC;MULTI;RPUSH a 1;DISCARD;LLEN a`,
		`WATCH a b;RPUSH a 1;MULTI;RPUSH b 1;EXEC;MULTI;RPUSH b 2;EXEC`,
		`WATCH a;RPUSH a 1;MULTI;SELECT 1;CLIENT SETNAME n;EXEC;LLEN a;CLIENT GETNAME`,
		`WATCH a;RPUSH a 1;MULTI;EXEC;WATCH a;MULTI;EXEC;WATCH a;RPUSH a 1;UNWATCH;MULTI;LLEN a;EXEC`,
		`WATCH a;RPUSH a 1;MULTI;DISCARD;MULTI;LLEN a;EXEC;WATCH a;RPUSH a 1;MULTI;nosuch;EXEC;MULTI;LLEN a;EXEC`,
		`RPUSH a 1;SUBSCRIBE x y x;PSUBSCRIBE p*;PING;PING hi;LLEN a;CLIENT GETNAME;EXEC;UNSUBSCRIBE y;UNSUBSCRIBE;PUNSUBSCRIBE;LLEN a`,
		`MULTI;LLEN a;SUBSCRIBE x y;PING;EXEC;RESET;PUBLISH x hi`,
	} {
		for _, hello := range []string{"HELLO 2", "HELLO 3"} {
			var replies [2]string
			for i, addr := range []string{node.Addr, redis} {
				client.Connect(t, addr).Do("FLUSHALL")
				output := exchange(t, addr, hello+";ECHO start;"+commands)
				_, replies[i], _ = strings.Cut(output, "start\r\n")
				replies[i] += exchange(t, addr, "LRANGE a 0 -1;LRANGE b 0 -1")
			}
			if replies[0] != replies[1] {
				t.Errorf("%s;%s\n got %q\nwant %q", hello, commands, replies[0], replies[1])
			}
		}
	}
}

func effectsWaitForTheirTurn(t *testing.T, node *cluster.Member) {
	other := client.Connect(t, node.Addr)
	waiter := pipeline(t, node.Addr, "CLIENT ID;BLPOP q 0;SELECT 7;CLIENT SETNAME late;PING")
	id := waiter.Receive().Int
	node.WaitBlocked(1)
	line := other.Do("CLIENT LIST ID %d", id).Text
	for _, want := range []string{"name=", "flags=b", "db=0", "cmd=blpop"} {
		if !strings.Contains(line, " "+want+" ") {
			t.Errorf("no %s in %q", want, line)
		}
	}
	other.Do("RPUSH q x")
	for _, want := range []string{`["q" "x"]`, "OK", "OK", "PONG"} {
		waiter.Want("%s", want)
	}
}

func watchGuardsLocalCommands(t *testing.T, node *cluster.Member) {
	c := client.Connect(t, node.Addr)
	for _, command := range []string{"WATCH a", "MULTI", "HELLO 3", "SUBSCRIBE x", "RPUSH b 1"} {
		c.Do("%s", command)
	}
	client.Connect(t, node.Addr).Do("RPUSH a 1")
	if exec, pop := c.Do("EXEC").Raw, c.Do("LPOP b").Raw; exec != "*-1\r\n" || pop != "$-1\r\n" {
		t.Errorf("EXEC gave %q and LPOP %q, want RESP2's nulls", exec, pop)
	}
}

func unblockAndKill(t *testing.T, node *cluster.Member) {
	admin, waiter := client.Connect(t, node.Addr), client.Connect(t, node.Addr)
	id := waiter.Do("CLIENT ID").Int
	for reason, want := range map[string]string{"TIMEOUT": "nil", "ERROR": "-UNBLOCKED client unblocked via CLIENT UNBLOCK"} {
		waiter.Send("BLPOP a b c 0")
		node.WaitBlocked(1)
		admin.Send("CLIENT UNBLOCK %d %s", id, reason).Want("1")
		waiter.Want("%s", want)
	}
	waiter.Send("BLPOP a 0")
	node.WaitBlocked(1)
	admin.Send("CLIENT KILL ID %d", id).Want("1")
	admin.Do("RPUSH a x")
	if reply, err := waiter.Conn.Receive(); err == nil {
		t.Errorf("a killed client got %v", reply)
	}
	waitFor(t, admin, "LRANGE a 0 -1", `["x"]`)
}

func messagesReachAParkedClient(t *testing.T, node *cluster.Member) {
	publisher := client.Connect(t, node.Addr)
	waiter := pipeline(t, node.Addr, "HELLO 3;PSUBSCRIBE n*;BLPOP q 0;PING")
	waiter.Receive()
	waiter.Want(`["psubscribe" "n*" 1]`)
	node.WaitBlocked(1)
	publisher.Send("PUBLISH news hi").Want("1")
	waiter.Want(`["pmessage" "n*" "news" "hi"]`)
	publisher.Do("RPUSH q x")
	waiter.Want(`["q" "x"]`)
	waiter.Want("PONG")
}

func slowSubscriberIsDropped(t *testing.T, node *cluster.Member) {
	publisher, subscriber := client.Connect(t, node.Addr), client.Connect(t, node.Addr)
	subscriber.Do("SUBSCRIBE firehose")
	publish := "PUBLISH firehose " + strings.Repeat("m", 1<<20)
	for sent := 0; publisher.Do("%s", publish).Int > 0; sent++ {
		if sent > 100 {
			t.Fatal("still subscribed with 100 MiB unread")
		}
	}
	var err error
	for err == nil {
		_, err = subscriber.Conn.Receive()
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection is still open")
	}
}

func pipelineSentBeforeAnyRead(t *testing.T, node *cluster.Member) {
	const count = 24_000 // far more than the sockets' buffers hold
	value := strings.Repeat("v", 1000)
	got := exchange(t, node.Addr, strings.Repeat("RPUSH q "+value+";LPOP q;", count)+"LLEN q")
	if want := strings.Repeat(":1\r\n$1000\r\n"+value+"\r\n", count) + ":0\r\n"; got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func closedClientTakesNothing(t *testing.T, node *cluster.Member) {
	c := client.Connect(t, node.Addr)
	c.Do("RPUSH q x y")
	node.Freeze()
	nc := dial(t, node.Addr)
	send(t, nc, "MULTI;RPUSH ran 1;EXEC;LPOP q")
	_ = nc.Close()
	node.Thaw()
	waitFor(t, c, "LLEN ran", "1")
	waitFor(t, c, "LRANGE q 0 -1", `["x" "y"]`)
}

func halfWrittenElementIsPutBack(t *testing.T, node *cluster.Member) {
	c := client.Connect(t, node.Addr)
	c.Do("RPUSH q small %s last", strings.Repeat("b", 16<<20))
	nc := dial(t, node.Addr)
	send(t, nc, "LPOP q;LPOP q;LPOP q")
	if _, err := io.ReadFull(nc, make([]byte, 1000)); err != nil {
		t.Fatal(err)
	}
	_ = nc.Close()
	waitFor(t, c, "LLEN q", "2")
	c.Send("LPOS q last").Want("1")
	c.Send("LPOS q small").Want("nil")
}
