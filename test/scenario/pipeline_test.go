package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
)

// The router sends like pushes as one op, and works out most of their replies.
func TestPipelinedPushesActAsSingleOnes(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	producer, other := c.Nodes[0].Connect(), c.Nodes[1].Connect()
	push := func(key string, n int) (replies []string) {
		var pushes [][]string
		for i := range n {
			pushes = append(pushes, client.Line("RPUSH %s job%d", key, i))
		}
		answers, err := producer.Conn.Pipeline(pushes...)
		if err != nil {
			t.Fatal(err)
		}
		for _, reply := range answers {
			replies = append(replies, reply.String())
		}
		return replies
	}

	other.Send("BRPOP awaited 0")
	c.Nodes[1].WaitBlocked(1)
	if got := push("awaited", 4); !slices.Equal(got, []string{"1", "1", "2", "3"}) {
		t.Errorf("with a waiter, the replies are %q", got)
	}
	other.Want(`["awaited" "job0"]`)

	other.Send("QPOLICY SET capped MAX-LENGTH 2").Want("OK")
	full := push("capped", 3)[2]
	other.Send("LPOP capped").Want(`"job0"`)
	if got := push("capped", 3); !slices.Equal(got, []string{"2", full, full}) {
		t.Errorf("with a cap, the replies are %q", got)
	}

	for i, length := range push("long", 10_000) { // more than a run holds
		if want := strconv.Itoa(i + 1); length != want {
			t.Fatalf("push %s gave %s", want, length)
		}
	}
	other.Send("LINDEX long 9000").Want(`"job9000"`)
	c.Verify()
}

// The router sends like pops as one op, and deals out the elements.
func TestPipelinedPopsActAsSingleOnes(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	consumer, producer := c.Nodes[0].Connect(), c.Nodes[1].Connect()
	pop := func(n int, line string) []client.Reply {
		replies, err := consumer.Conn.Pipeline(slices.Repeat([][]string{strings.Fields(line)}, n)...)
		if err != nil {
			t.Error(err)
		}
		return replies
	}
	want := func(replies []client.Reply, want string) {
		t.Helper()
		if got := fmt.Sprint(replies); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	producer.Do("RPUSH q a b c d e")
	want(pop(2, "BRPOP q 0"), `[["q" "e"] ["q" "d"]]`)
	want(pop(1, "BLPOP q -1"), fmt.Sprint(pop(2, "BLPOP q -1")[1:]))
	want(pop(5, "LPOP q"), `["a" "b" "c" nil nil]`)
	producer.Do("RPUSH q f g")
	want(pop(3, "BLPOP q 0.01"), `[["q" "f"] ["q" "g"] nil]`)

	served := make(chan []client.Reply)
	go func() { served <- pop(3, "BLPOP q 0") }()
	c.Nodes[0].WaitBlocked(1)
	producer.Do("RPUSH q h i j k")
	want(<-served, `[["q" "h"] ["q" "i"] ["q" "j"]]`)

	// These are more than one run may answer with.
	large := func(i int) string { return strconv.Itoa(i) + strings.Repeat("x", 1<<20) }
	for i := range 10 {
		producer.Pipeline([]string{"RPUSH", "large", large(i)})
	}
	for i, reply := range pop(10, "LPOP large") {
		if reply.Text != large(i) {
			t.Errorf("pop %d gave %.10s", i, reply.Text)
		}
	}
	c.Verify()
}

// The router tries an SADD as a read if it added nothing the last time.
func TestRepeatedSADDSeesOtherClientsChanges(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	producer, other := c.Nodes[0].Connect(), c.Nodes[1].Connect()
	producer.Send("SADD names a b").Want("2")
	for _, step := range [][2]string{
		{"SREM names b", "1"},
		{"DEL names", "2"},
		{"PEXPIREAT names 1", "2"},
		{"SET names text", "WRONGTYPE"},
	} {
		for range 3 {
			producer.Send("SADD names a b").Want("0")
		}
		other.Do("%s", step[0])
		if got := producer.Send("SADD names a b").Receive().String(); !strings.Contains(got, step[1]) {
			t.Fatalf("after %s, SADD gave %s", step[0], got)
		}
	}
}

// redis-rb, for one, does not resend a pipeline of which it has seen a reply.
func TestShortPipelineIsAnsweredInOnePiece(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Routers: 1})
	c.WaitSpread()
	keys := c.Keys("k")
	slow := c.LeaderOf(keys[0])
	quick := keys[slices.IndexFunc(keys, func(key string) bool { return c.LeaderOf(key) != slow })]
	conn := c.Routers[0].Connect()
	conn.Pipeline(client.Line("DEL %s", quick), client.Line("DEL %s", keys[0]))

	slow.Freeze()
	defer slow.Thaw()
	if err := conn.Conn.Send(client.Line("SADD %s name", quick), client.Line("LPUSH %s job", keys[0])); err != nil {
		t.Fatal(err)
	}
	conn.Want("1")
	if quiet, err := conn.Conn.Quiet(50 * time.Millisecond); quiet || err != nil {
		t.Fatalf("the second reply did not come with the first (%v)", err)
	}
}
