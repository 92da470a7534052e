package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
)

// moveLeader hands the key's shard to another node.
func moveLeader(c *cluster.Cluster, key string) {
	shard := c.ShardOf(key)
	next := (slices.Index(c.Nodes, c.Leader(shard)) + 1) % len(c.Nodes)
	c.Transfer(shard, c.Nodes[next])
}

func TestTimeoutsKeepTheirDeadlinesWhileLeadershipMoves(t *testing.T) {
	const timeout, slack, moves = 2 * time.Second, time.Second, 20
	c, router := start(t, cluster.Options{})
	waiters := newCrowd(t)
	for range 100 {
		waiters.loop(router, func(conn *client.Conn) error {
			sent := time.Now()
			r, err := do(conn, "BLPOP q %g", timeout.Seconds())
			if took := time.Since(sent); err == nil && (!r.Null || took < timeout || took > timeout+slack) {
				return fmt.Errorf("got %s after %v, want nil after %v", r, took, timeout)
			}
			return err
		})
	}
	router.WaitBlocked(100)
	// The moves go on past the first deadline and its slack, so a timeout that
	// each one restarted would show.
	pace := time.Tick((timeout + slack) / moves)
	for range moves {
		<-pace
		moveLeader(c, "q")
	}
	waiters.stop()
}

func TestWaiterIsServedOnceWhenTheLeaderFallsSilent(t *testing.T) {
	for name, silence := range map[string]func(*cluster.Cluster, *cluster.Member){
		"Frozen":      func(_ *cluster.Cluster, leader *cluster.Member) { leader.Freeze() },
		"Partitioned": func(c *cluster.Cluster, leader *cluster.Member) { c.Isolate(leader) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, router := start(t, cluster.Options{Partitions: name == "Partitioned"})
			waiter, producer, leader := park(t, router, "BLPOP q 0"), router.Connect(), c.LeaderOf("q")
			silence(c, leader)
			producer.Send("RPUSH q x").Want("1")
			waiter.Want(`["q" "x"]`)

			leader.Thaw()
			c.Heal()
			c.Verify()
			producer.Send("RPUSH q y").Want("1")
			waiter.Send("LRANGE q 0 -1").Want(`["y"]`)
		})
	}
}

func TestWaitersKeepTheirOrderWhenTheLeaderIsKilled(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	leader := c.LeaderOf("q")
	var waiters []*client.Tester
	for _, through := range []*cluster.Member{router, c.Others(leader)[0], router} {
		waiters = append(waiters, park(t, through, "BRPOP q 0"))
	}
	leader.Kill()
	// Waiters whose router has not found the new leader yet are passed over.
	c.Others(leader)[0].WaitReady()
	router.Connect().Send("LPUSH q 1 2 3").Want("3")
	for i, waiter := range waiters {
		waiter.Want(`["q" "%d"]`, i+1)
	}
}

func TestWaiterIsServedOnEveryReplicaAfterAHandover(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	waiter, producer := park(t, router, "BLPOP q 0"), router.Connect()
	moveLeader(c, "q")
	producer.Send("RPUSH q x y").Want("2")
	waiter.Want(`["q" "x"]`)
	for range c.Nodes {
		moveLeader(c, "q")
		producer.Send("LRANGE q 0 -1").Want(`["y"]`)
	}
	c.Verify()
}

func TestCommandBehindAWaiterIsAnsweredOnceAfterAFailover(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	waiter := router.Connect()
	if err := waiter.Conn.Send(client.Line("BLPOP q 0"), client.Line("ECHO mark")); err != nil {
		t.Fatal(err)
	}
	router.WaitBlocked(1)
	c.LeaderOf("q").Kill()
	router.Connect().Send("RPUSH q x").Want("1")
	waiter.Want(`["q" "x"]`)
	waiter.Want(`"mark"`)
	waiter.Send("LLEN q").Want("0")
}

func TestVanishedWaiterTakesNothing(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	producer, keys := c.Nodes[0].Connect(), c.Keys("q")

	// The push races the router's noticing, so the element may have to go back.
	for _, pop := range []string{"BLPOP %[1]s 0", "BLPOP %[2]s %[1]s 0", "BLMPOP 0 1 %[1]s RIGHT COUNT 2"} {
		park(t, router, pop, keys[0], keys[1]).Conn.Close()
		producer.Send("RPUSH %s x y z", keys[0]).Want("3")
		router.WaitBlocked(0)
		waitList(t, producer, keys[0], `["x" "y" "z"]`)
		producer.Do("DEL %s", keys[0])
	}

	park(t, router, "BLPOP q 0")
	next := park(t, c.Nodes[1], "BLPOP q 0")
	router.Kill()
	producer.Send("RPUSH q x y").Want("2")
	taken := next.Receive().Elems[1].Text
	waitList(t, producer, "q", map[string]string{"x": `["y"]`, "y": `["x"]`}[taken])
}

func TestTimeoutsRacingPushesLoseNothing(t *testing.T) {
	c, router := start(t, cluster.Options{})
	keys, book, clients := c.Keys("q"), newLedger(), newCrowd(t)
	for _, key := range keys[:2] {
		push := book.producer(key, 1)
		clients.loop(router, func(conn *client.Conn) error {
			time.Sleep(9 * time.Millisecond)
			return push(conn)
		})
	}
	clients.loop(router, book.consumer("0.01", keys[0]))
	clients.loop(c.Nodes[0], book.consumer("0.01", keys[0]))
	clients.loop(c.Nodes[1], book.consumer("0.01", keys[2], keys[1]))
	clients.advance(200)
	clients.stop()
	book.settle(t, router.Connect(), 0, keys...)
}

func TestTenThousandWaitersSlowNobodyDown(t *testing.T) {
	const parked = 10_000
	c, router := start(t, cluster.Options{})
	key, other := c.Key(1, "parked"), c.Key(1, "busy")
	conn := router.Connect()
	latency := func() time.Duration {
		took := make([]time.Duration, 301)
		for i := range took {
			sent := time.Now()
			conn.Do("RPUSH %s x", other)
			took[i] = time.Since(sent)
		}
		slices.Sort(took)
		return took[len(took)/2]
	}

	alone := latency()
	waiters, push := make([]*client.Tester, parked), []string{"RPUSH", key}
	for i := range waiters {
		waiters[i] = router.Connect().Send("BLPOP %s 0", key)
		push = append(push, strconv.Itoa(i))
	}
	router.WaitBlocked(parked)
	// The margin is for a noisy machine. Work for each waiter would exceed it.
	if crowded := latency(); crowded > 2*alone+time.Millisecond {
		t.Errorf("median latency rose from %v to %v", alone, crowded)
	}

	conn.Pipeline(push)
	served := map[string]bool{}
	for _, waiter := range waiters {
		served[waiter.Receive().Elems[1].Text] = true
	}
	if len(served) != parked {
		t.Errorf("%d waiters got %d different elements", parked, len(served))
	}
}

func TestEndlessWaitOutlastsEveryInternalTimeout(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys := c.Keys("q")
	pop := park(t, router, "BLPOP %s 0", keys[0])
	popAny := park(t, router, "BLPOP %s %s 0", keys[1], keys[2])
	move := park(t, router, "BLMOVE %s %s LEFT LEFT 0", keys[3], keys[0])
	pop.WantQuiet(7 * time.Second) // the longest is a session's 5 s

	producer := c.Nodes[0].Connect()
	producer.Do("RPUSH %s x", keys[2])
	popAny.Want(`[%q "x"]`, keys[2])
	producer.Do("RPUSH %s y", keys[3])
	move.Want(`"y"`)
	pop.Want(`[%q "y"]`, keys[0])
}

func TestShortWaitsAlwaysEnd(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	conn, keys, leader := router.Connect(), c.Keys("q"), c.Leader(1)
	conn.Send("BLPOP %s 0.0001", keys[0]).Want("nil")
	conn.Send("BLPOP %s %s 0.0001", keys[0], keys[1]).Want("nil")
	conn.Send("BLMOVE %s %s LEFT LEFT 0.0001", keys[0], keys[1]).Want("nil")

	conn.Send("BLPOP %s 1", keys[0])
	time.Sleep(950 * time.Millisecond)
	leader.Kill()
	conn.Want("nil")
	conn.Send("RPUSH %s x", keys[0]).Want("1")
	conn.Send("LLEN %s", keys[0]).Want("1")
}
