package router

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/engine/command"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/router/acl"
	"quolist/router/dispatch"
	"quolist/test/client"
	"quolist/test/proc"
)

const patience = 20 * time.Second

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// startRouter runs a router that has found no cluster, which is enough for
// Local commands. test/protocol covers the rest.
func startRouter(t testing.TB, maxClients int, adjustments ...func(*Router)) (r *Router, addr string) {
	t.Helper()
	log, view, l := slog.New(slog.DiscardHandler), new(cluster.View), listen(t)
	mesh := link.New(link.Config{Self: "router", Listener: listen(t), Log: log})
	d := dispatch.New(dispatch.Config{Mesh: mesh, View: view, Log: log})
	mesh.Start()
	addr = l.Addr().String()
	r = New(Config{
		Listener: l, Dispatcher: d, View: view, Version: "test", Advertise: addr, MaxClients: maxClients, Log: log,
		Users: acl.NewDirectory(view, nil, ""),
		Usage: func() Usage { return Usage{UsedMemory: 1536, Keys: [16]int{3: 7}, Expiring: [16]int{3: 2}} },
		Live:  func() []string { return []string{addr, "other.test:6380"} },
		Admin: func(ctx context.Context, args [][]byte) ([]byte, error) {
			if string(args[0]) == "hang" {
				<-ctx.Done()
			}
			return args[0], ctx.Err()
		},
	})
	for _, adjust := range adjustments {
		adjust(r)
	}
	served := make(chan error, 1)
	go func() { served <- r.Serve() }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		r.Close(ctx)
		if err := errors.Join(<-served, ctx.Err()); err != nil {
			t.Error(err)
		}
		d.Close(ctx)
		mesh.Close()
	})
	return r, addr
}

func dial(t testing.TB, addr string) *net.TCPConn {
	t.Helper()
	nc, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nc.Close() })
	_ = nc.SetDeadline(time.Now().Add(patience))
	return nc.(*net.TCPConn)
}

// exchange sends all of input before it reads, closes the sending half, and
// returns everything that the server says.
func exchange(t testing.TB, addr, input string) string {
	t.Helper()
	nc := dial(t, addr)
	defer nc.Close()
	if _, err := io.WriteString(nc, input); err != nil {
		t.Fatal(err)
	}
	_ = nc.CloseWrite()
	output, _ := io.ReadAll(nc) // a server that leaves input unread ends with a reset
	return string(output)
}

func wantClosed(t *testing.T, c *client.Tester) {
	t.Helper()
	if reply, err := c.Conn.Receive(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, %v; want the connection closed", reply, err)
	}
}

func TestEveryLocalCommandHasAHandler(t *testing.T) {
	handlers := bindHandlers()
	for _, s := range command.All() {
		runnable := s.Subcommands == nil || s.Arity == -1
		if want := s.Is(command.Local) && runnable; want != (handlers[s.ID].run != nil) {
			t.Errorf("%s: want a handler: %v", s.Name, want)
		}
	}
}

func TestPipelineSentBeforeAnyRead(t *testing.T) {
	_, addr := startRouter(t, 0)
	const count = 32 << 10 // far more than the sockets' buffers hold
	value := strings.Repeat("v", 1000)
	got := exchange(t, addr, strings.Repeat(string(client.Append(nil, "ECHO", value)), count))
	if want := strings.Repeat("$1000\r\n"+value+"\r\n", count); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestPipelineAllocatesNothing(t *testing.T) {
	_, addr := startRouter(t, 0)
	const count = 100
	nc := dial(t, addr)
	in := []byte(strings.Repeat("*1\r\n$4\r\nPING\r\nSELECT 1\r\nMULTI\r\nLLEN q\r\nDISCARD\r\n", count))
	out := make([]byte, count*len("+PONG\r\n+OK\r\n+OK\r\n+QUEUED\r\n+OK\r\n"))
	allocations := testing.AllocsPerRun(50, func() {
		_, writeErr := nc.Write(in)
		if _, err := io.ReadFull(nc, out); err != nil || writeErr != nil {
			t.Fatal(writeErr, err)
		}
	})
	// Under the race detector a sync.Pool drops some of what it is given.
	if allocations > 2*count {
		t.Errorf("%v allocations for a pipeline", allocations)
	}
}

func TestHTTPRunsNoCommand(t *testing.T) {
	_, addr := startRouter(t, 0)
	for _, head := range []string{"POST / HTTP/1.1", "COPY /a HTTP/1.0", "GET / HTTP/1.1", "Host: a"} {
		if got := exchange(t, addr, head+"\r\n\r\nPING\r\n"); got != "" {
			t.Errorf("%s: got %q", head, got)
		}
	}
}

func TestConnectionLimit(t *testing.T) {
	r, addr := startRouter(t, 1)
	first := client.Connect(t, addr)
	first.Do("PING")
	second := client.Connect(t, addr)
	second.Want("-ERR max number of clients reached")
	wantClosed(t, second)
	first.Do("QUIT")
	proc.Until(t, "a free place", func() bool { return len(r.clients()) == 0 })
	client.Connect(t, addr).Send("PING").Want("PONG")
}

func TestTransactionLimit(t *testing.T) {
	_, addr := startRouter(t, 0)
	half := "*" + strconv.Itoa(maxQueuedArguments/2+1) + "\r\n$3\r\nDEL\r\n" + strings.Repeat("$0\r\n\r\n", maxQueuedArguments/2)
	got := exchange(t, addr, "MULTI\r\n"+half+half+"EXEC\r\n")
	if want := "+OK\r\n+QUEUED\r\n-" + errQueueFull + "\r\n-" + errExecAbort + "\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClientListAndKill(t *testing.T) {
	_, addr := startRouter(t, 0)
	victim, admin := client.Connect(t, addr), client.Connect(t, addr)
	id := victim.Do("CLIENT ID").Int
	for _, line := range []string{"CLIENT SETNAME worker", "CLIENT SETINFO LIB-NAME lib", "SELECT 4", "MULTI", "LLEN q"} {
		victim.Do("%s", line)
	}
	line := admin.Do("CLIENT LIST ID %d", id).Text
	for _, want := range []string{"name=worker", "flags=x", "db=4", "multi=1", "cmd=llen", "lib-name=lib"} {
		if !strings.Contains(line, " "+want+" ") {
			t.Errorf("no %s in %q", want, line)
		}
	}
	admin.Send("CLIENT KILL TYPE normal").Want("1")
	wantClosed(t, victim)
	if list := admin.Do("CLIENT LIST").Text; strings.Count(list, "\n") != 1 {
		t.Errorf("still listed: %q", list)
	}
	admin.Send("CLIENT KILL TYPE normal SKIPME no").Want("1")
	wantClosed(t, admin)
}

func TestInfo(t *testing.T) {
	_, addr := startRouter(t, 0)
	fields, err := client.Info(addr, "all")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"redis_version": redisVersion, "loading": "0", "role": "master", "maxmemory_policy": "noeviction",
		"connected_clients": "1", "blocked_clients": "0", "used_memory_human": "1.50K", "db3": "keys=7,expires=2,avg_ttl=0",
	} {
		if fields[name] != want {
			t.Errorf("%s is %q, want %q", name, fields[name], want)
		}
	}
}

func TestCloseEndsAdminCommandsAndClients(t *testing.T) {
	r, addr := startRouter(t, 0)
	idle, busy := client.Connect(t, addr), client.Connect(t, addr)
	idle.Send("QUOLIST status").Want(`"status"`)
	if err := busy.Conn.Send(client.Line("PING"), client.Line("QUOLIST hang")); err != nil {
		t.Fatal(err)
	}
	busy.Want("PONG")
	r.Close(t.Context())
	busy.Want("-ERR context canceled")
	wantClosed(t, busy)
	wantClosed(t, idle)
}

func TestIsolatedRouterSendsClientsAway(t *testing.T) {
	t.Parallel()
	_, addr := startRouter(t, 0)
	operator, worker := client.Connect(t, addr), client.Connect(t, addr)
	host, port, _ := net.SplitHostPort(addr)
	operator.Send("SENTINEL get-master-addr-by-name any").Want("[%q %q]", host, port)
	if peers := operator.Do("SENTINEL sentinels any"); len(peers.Elems) != 1 || peers.Elems[0].Elems[3].Text != "other.test" {
		t.Errorf("sentinels: %v", peers)
	}

	// CLIENT INFO waits for its turn, so what follows it is still unparsed at the failure.
	lines := []string{"RPUSH q a", "RPUSH q b", "CLIENT INFO", "RPUSH q c", "WATCH q", "MULTI", "RPUSH q d", "EXEC", "PING"}
	if err := worker.Conn.SendRaw([]byte(strings.Join(lines, "\n") + "\n")); err != nil {
		t.Fatal(err)
	}
	const refusal = "-CLUSTERDOWN an earlier"
	for i, want := range []string{"-CLUSTERDOWN", "-CLUSTERDOWN", "$", refusal, refusal, "+OK", "+QUEUED", refusal, "+PONG"} {
		if got := worker.Receive().Raw; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %s", lines[i], got, want)
		}
	}
	wantClosed(t, worker)
	operator.Send("SENTINEL get-master-addr-by-name any").Want("nil")
	operator.Send("SENTINEL masters").Want("[]")
	operator.Send("ROLE").Want(`["slave" "" 0 "connect" -1]`)
}
