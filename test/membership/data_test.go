package membership

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
)

func TestQueueCommands(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Nodes: 1, Routers: 1})
	router := c.Routers[0]
	conn := router.Connect()
	conn.Pipeline(numbers(0, 30, "RPUSH", "deep"), []string{"RPUSH", "bin\x00\xff", "\x1b[2J\\", "é"},
		client.Line("SET text v"), client.Line("QPUSH later RIGHT DELAY 1000000 ELEMENTS x"))
	waiter := router.Connect().Send("BLPOP idle 0")
	router.WaitBlocked(1)

	type queue struct {
		Key                      string
		Length, Waiters, Delayed int
	}
	var listing struct{ Queues []queue }
	output, _ := router.Ctl("--json", "queue", "list", "--window", "0")
	want := []queue{{"deep", 30, 0, 0}, {`bin\x00\xff`, 2, 0, 0}, {"later", 0, 0, 1}, {"idle", 0, 1, 0}}
	if err := json.Unmarshal([]byte(output), &listing); err != nil || !slices.Equal(listing.Queues, want) {
		t.Fatalf("got %s, %v", output, err)
	}
	for _, step := range []struct {
		line string
		exit int
		text string
	}{
		{"queue list --limit 0", 2, "--limit"},
		{"queue peek deep --tail -n 2", 0, "29     2      29\n2 of 30"},
		{`queue peek bin\x00\xff --escaped`, 0, `\x1b[2J\\` + "\n1      2      é"},
		{"queue peek deep --db 1", 0, "0 of 0"},
		{"queue peek text", 1, "not a list"},
		{"queue purge text --yes", 1, "not a list"},
		{"queue purge deep --dry-run", 0, "30 elements"},
		{"queue purge deep", 1, "nothing was changed"},
		{"queue purge deep --yes", 0, "purged 30"},
		{"queue purge idle --yes", 0, "purged 0"},
		{"__complete queue peek --addr " + router.Addr + " l", 0, "later"},
	} {
		wantCtl(t, router, step.line, step.exit, step.text)
	}
	conn.Send("EXISTS deep text").Want("1")
	conn.Do("RPUSH idle x")
	waiter.Want(`["idle" "x"]`)

	check := pushing(t, c, router)
	proc.Eventually(t, "a busy queue to have a rate", func() error {
		output, _ := router.Ctl("--json", "queue", "list", "--window", "200ms", "--limit", "1")
		if !strings.Contains(output, `"push_rate":`) || strings.Contains(output, `"push_rate":0,`) {
			return errors.New(output)
		}
		return nil
	})
	check()
}

func TestImportFromRedis(t *testing.T) {
	t.Parallel()
	addr := redisref.Start(t, "--requirepass", "s3cret", "--databases", "20")
	c := cluster.Start(t, cluster.Options{Nodes: 1})
	n1, url := c.Nodes[0], "redis://:s3cret@"+addr
	redis, conn := client.Connect(t, addr), n1.Connect()
	redis.Do("AUTH s3cret")
	redis.Pipeline(numbers(0, 25_000, "RPUSH", "long"), numbers(0, 1001, "RPUSH", "{a}b"), numbers(0, 1000, "RPUSH", "{}"),
		numbers(0, 6000, "HSET", "hash"), numbers(0, 6000, "ZADD", "zset"), numbers(0, 3000, "SADD", "set"),
		[]string{"SET", "bin\x00", ""}, client.Line("ZADD scores -inf a 0.1 b"), client.Line("EXPIRE long 5000"),
		client.Line("SET brief v EX 5000"), client.Line("XGROUP CREATE empty g $ MKSTREAM"), client.Line("SET taken theirs"))
	var entries [][]string
	for i := range 1500 {
		entries = append(entries, client.Line("XADD stream %d-1 b 1 a 2", i), client.Line("SET many:%d v", i))
	}
	redis.Pipeline(append(entries, client.Line("XDEL stream 1499-1"), client.Line("SELECT 3"), client.Line("RPUSH other x"),
		client.Line("SELECT 19"), client.Line("SET beyond v"), client.Line("SELECT 0"))...)
	conn.Do("SET taken ours")

	for bad, exit := range map[string]int{"redis://:s3cret-not@" + addr: 1, "redis://:s3cret%zz@" + addr: 2, "http://:s3cret@" + addr: 2} {
		if output, got := n1.Ctl("import", bad); got != exit || strings.Contains(output, "s3cret") {
			t.Fatalf("%s: exit %d: %s", bad, got, output)
		}
	}
	wantCtl(t, n1, "import --dry-run "+url, 1, "dry run: 1512 keys copied (0 replaced), 2 skipped")
	conn.Send("DBSIZE").Want("1")
	output, exit := n1.Ctl("import", url)
	for _, text := range []string{"1512 keys copied", "the cluster has this key", "only databases 0 to 15", "not the consumer groups"} {
		if exit != 1 || !strings.Contains(output, text) {
			t.Fatalf("want exit 1 and %q, got %d:\n%s", text, exit, output)
		}
	}
	conn.Send("GET taken").Want(`"ours"`)
	wantCtl(t, n1, "import --replace --match taken "+url+"/0", 1, "nothing was changed")
	wantCtl(t, n1, "import --replace --yes --match taken "+url+"/0", 0, "1 keys copied (1 replaced)")
	for _, line := range []string{
		"DBSIZE", "LRANGE long 0 -1", "LRANGE {a}b 0 -1", "LRANGE {} 0 -1", "HLEN hash", "HGET hash 5998", "SCARD set",
		"ZRANGE zset 0 -1 WITHSCORES", "ZRANGE scores 0 -1 WITHSCORES", "GET bin\x00", "GET taken", "XRANGE stream - +", "TYPE empty",
		"XADD stream 1499-* c 3", "TTL hash", "TTL many:7", "EXPIRE long 4900 LT", "EXPIRE brief 4900 GT", "EXPIRE brief 5100 GT", "SELECT 3", "LRANGE other 0 -1",
	} {
		if got, want := conn.Do("%s", line).String(), redis.Do("%s", line).String(); got != want {
			t.Errorf("%s: got %.200s, want %.200s", line, got, want)
		}
	}
}

func TestImportOfShortStreamsKeepsTheirLastIDs(t *testing.T) {
	t.Parallel()
	addr, c := redisref.Start(t), cluster.Start(t, cluster.Options{Nodes: 1})
	redis, conn := client.Connect(t, addr), c.Nodes[0].Connect()
	streams := []string{"plain", "grouped", "shortened"}
	for _, key := range streams {
		redis.Pipeline(client.Line("XADD %s 1-1 b 1 a 2", key), client.Line("XADD %s 1-2 c 3", key))
	}
	redis.Pipeline(client.Line("XGROUP CREATE grouped g 0"), client.Line("XDEL shortened 1-2"))
	if output, _ := c.Nodes[0].Ctl("import", "redis://"+addr); !strings.Contains(output, "3 keys copied") || strings.Count(output, "not the consumer groups") != 1 {
		t.Fatalf("want 3 keys and one note, got:\n%s", output)
	}
	for _, key := range streams {
		for _, line := range []string{"XADD %s 1-* d 4", "XRANGE %s - +", "TTL %s"} {
			conn.Send(line, key).Want("%s", redis.Do(line, key).String())
		}
	}
}

func TestImportOfABusyQueueIsOneInstantAndAppearsWhole(t *testing.T) {
	t.Parallel()
	const length = 50_000
	addr, c := redisref.Start(t), cluster.Start(t, cluster.Options{Nodes: 1})
	redis, conn := client.Connect(t, addr), c.Nodes[0].Connect()
	redis.Pipeline(numbers(0, length, "RPUSH", "busy"))
	var stop atomic.Bool
	var user sync.WaitGroup
	finish := func() { stop.Store(true); user.Wait() }
	defer finish()
	user.Go(func() {
		for !stop.Load() {
			_, err := redis.Conn.Do("LMOVE", "busy", "busy", "LEFT", "RIGHT")
			if r, _ := conn.Conn.Do("LLEN", "busy"); err != nil || r.String() != "0" && r.String() != fmt.Sprint(length) {
				t.Errorf("the copy has %v elements; %v", r, err)
				return
			}
		}
	})
	wantCtl(t, c.Nodes[0], "import redis://"+addr, 0, "1 keys copied")
	finish()
	got := conn.Do("LRANGE busy 0 -1").Strings()
	if zero := slices.Index(got, "0"); zero < 0 || !slices.Equal(slices.Concat(got[zero:], got[:zero]), numbers(0, length)) {
		t.Fatalf("the copy, of %d elements, is not a rotation of the queue", len(got))
	}
	conn.Send("DBSIZE").Want("1")
}
