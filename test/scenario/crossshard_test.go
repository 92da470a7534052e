package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
)

func TestWaitersOfEveryKindShareOneOrder(t *testing.T) {
	for _, name := range []string{"Healthy", "AfterAFailover"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, router := start(t, cluster.Options{})
			keys, conn := c.Keys("q"), router.Connect()
			q := keys[0]
			first := park(t, router, "BLPOP %s %s 0", keys[1], q)
			second := park(t, router, "BLPOP %s 0", q)
			third := park(t, router, "BLMOVE %s %s LEFT LEFT 0", q, keys[3])
			fourth := park(t, router, "BLMPOP 0 2 %s %s LEFT COUNT 2", q, keys[2])
			fifth := park(t, router, "BLPOP %s 0", q)
			if name == "AfterAFailover" {
				c.Leader(1).Kill()
			}

			conn.Send("RPUSH %s 1 2 3 4 5 6 7", q).Want("7")
			first.Want(`[%q "1"]`, q)
			second.Want(`[%q "2"]`, q)
			third.Want(`"3"`)
			fourth.Want(`[%q ["4" "5"]]`, q)
			fifth.Want(`[%q "6"]`, q)
			conn.Send("LRANGE %s 0 -1", q).Want(`["7"]`)

			// Served waiters have left their other keys.
			for _, key := range keys[1:3] {
				conn.Do("RPUSH %s x", key)
				conn.Send("LLEN %s", key).Want("1")
			}
		})
	}
}

func TestMoveWakesAChainOfWaiters(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys := c.Keys("stage")
	last := park(t, router, "BLPOP %s 0", keys[len(keys)-1])
	var movers []*client.Tester
	for i, node := range c.Nodes {
		movers = append(movers, park(t, node, "BRPOPLPUSH %s %s 0", keys[i], keys[i+1]))
	}
	conn := router.Connect()
	conn.Send("LPUSH %s job", keys[0]).Want("1")
	for _, mover := range movers {
		mover.Want(`"job"`)
	}
	last.Want(`[%q "job"]`, keys[len(keys)-1])
	conn.Send("DBSIZE").Want("0")
}

func TestWaitersAreServedAfterTheWholeTransaction(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys, conn := c.Keys("q"), router.Connect()
	waiter := park(t, c.Nodes[0], "BLPOP %s 0", keys[0])
	replies := conn.Pipeline(
		client.Line("MULTI"),
		client.Line("RPUSH %s withdrawn", keys[0]),
		client.Line("LMOVE %s %s LEFT LEFT", keys[0], keys[1]),
		client.Line("BLPOP %s 0", keys[2]),
		client.Line("LPUSH %s second first", keys[0]),
		client.Line("EXEC"),
	)
	if got, want := replies[len(replies)-1].String(), `[1 "withdrawn" nil 2]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	waiter.Want(`[%q "first"]`, keys[0])
}

func TestRacingPushesWakeAWaiterExactlyOnce(t *testing.T) {
	c, router := start(t, cluster.Options{})
	keys, waiter := c.Keys("q"), router.Connect()
	left, right := c.Nodes[0].Connect(), c.Nodes[1].Connect()
	for i := range 200 {
		waiter.Send("BLPOP %s %s 0", keys[0], keys[1])
		if i%2 == 0 {
			router.WaitBlocked(1) // otherwise the pushes race the parking too
		}
		left.Send("RPUSH %s x", keys[0])
		right.Send("RPUSH %s x", keys[1])
		left.Want("1")
		right.Want("1")
		served := waiter.Receive().Elems[0].Text
		waiter.Send("EXISTS %s", served).Want("0")
		waiter.Send("DEL %s %s", keys[0], keys[1]).Want("1")
	}
}

func TestPipelineTakesEffectInOrderAcrossShards(t *testing.T) {
	c, router := start(t, cluster.Options{})
	clients, next := newCrowd(t), 0
	clients.loop(router, func(conn *client.Conn) error {
		var commands [][]string
		for range 2 {
			next++
			commands = append(commands, client.Line("HSET job:%d body x", next), client.Line("LPUSH q job:%d", next))
		}
		_, err := pipeline(conn, commands...)
		return err
	})
	for range 4 {
		clients.loop(router, func(conn *client.Conn) error {
			job, err := do(conn, "BRPOP q 0.1")
			if err != nil || job.Null {
				return err
			}
			body, err := do(conn, "HGET %s body", job.Elems[1].Text)
			if err == nil && body.Null {
				return fmt.Errorf("%s was queued before its hash was written", job)
			}
			return err
		})
	}
	clients.advance(100)
	c.Leader(0).Kill()
	clients.advance(100)
	clients.stop()
}

func TestAlternatingPipelineDoesNotPayARoundForEachCommand(t *testing.T) {
	t.Parallel()
	const commands = 1000
	c, router := start(t, cluster.Options{})
	entries := func() (n uint64) {
		for _, shard := range c.Status().Shards {
			n += shard.Replica(c.Node(shard.Leader)).Applied
		}
		return n
	}
	keys, before := c.Keys("q"), entries()
	pushes := make([][]string, commands)
	for i := range pushes {
		pushes[i] = client.Line("RPUSH %s x", keys[i%len(keys)])
	}
	for i, r := range router.Connect().Pipeline(pushes...) {
		if want := int64(i/len(keys) + 1); r.Int != want {
			t.Fatalf("reply %d is %s, want %d", i, r, want)
		}
	}
	if used := entries() - before; used > commands/5 {
		t.Errorf("%d commands took %d log entries", commands, used)
	}
}

func TestShardWithoutAMajorityFailsPromptlyAndAlone(t *testing.T) {
	t.Parallel()
	// With one replica a shard, one frozen node is all of a shard's replicas.
	c, router := start(t, cluster.Options{Args: []string{"--replicas", "1"}})
	status := c.Status()
	victim := c.Node(status.Shards[1+slices.IndexFunc(status.Shards[1:], func(s cluster.Shard) bool {
		return s.Leader != status.Shard(0).Leader
	})].Leader)
	var lost string
	var live []cluster.Shard
	for _, shard := range status.Shards[1:] {
		if shard.Leader == victim.Name {
			lost = shard.Key("lost")
		} else {
			live = append(live, shard)
		}
	}
	from, to, stuck := live[0].Key("from"), live[1].Key("to"), live[0].Key("stuck")
	conn := router.Connect()
	conn.Do("RPUSH %s x", lost)

	victim.Freeze()
	frozen := time.Now()
	failing := []*client.Tester{
		router.Connect().Send("LLEN %s", lost),
		router.Connect().Send("LMOVE %s %s LEFT LEFT", lost, stuck),
	}
	serveOthers := func() {
		conn.Send("RPUSH %s y", from).Want("1")
		conn.Send("LMOVE %s %s LEFT LEFT", from, to).Want(`"y"`)
		conn.Send("LPOP %s", to).Want(`"y"`)
	}
	serveOthers()
	for _, conn := range failing {
		if r := conn.Receive(); !r.IsError() || !unavailable(r.Text) {
			t.Errorf("got %s, want CLUSTERDOWN or UNCERTAIN", r)
		}
	}
	if took := time.Since(frozen); took > 3*time.Second {
		t.Errorf("the errors took %v, by when clients have timed out and sent again", took)
	}
	serveOthers()

	victim.Thaw()
	router.WaitReady()
	conn.Send("EXISTS %s %s", lost, stuck).Want("1")
}
