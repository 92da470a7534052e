package scenario

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestMessagesArriveOnceAndInOrderThroughFailovers(t *testing.T) {
	t.Parallel()
	const messages = 300
	c, router := start(t, cluster.Options{Routers: 2})
	byName, byPattern, publisher := c.Routers[1].Connect(), router.Connect(), router.Connect()
	byName.Send("SUBSCRIBE news:0 news:1").Want(`["subscribe" "news:0" 1]`)
	byName.Want(`["subscribe" "news:1" 2]`)
	byPattern.Send("PSUBSCRIBE news:*").Want(`["psubscribe" "news:*" 1]`)

	key := c.Key(2, "latest")
	for i := range messages {
		channel, n := "news:"+strconv.Itoa(i%2), strconv.Itoa(i)
		commands := [][][]string{
			{{"PUBLISH", channel, n}},
			{{"MULTI"}, {"SET", key, n}, {"PUBLISH", channel, n}, {"EXEC"}},
			{{"EVAL", "redis.call('set', KEYS[1], ARGV[2]) return redis.call('publish', ARGV[1], ARGV[2])", "1", key, channel, n}},
		}[i%3]
		var victim *cluster.Member
		if i%100 == 50 { // once with each form in flight
			c.WaitHealthy()
			victim = c.Leader(slot.Control)
		}
		if err := publisher.Conn.Send(commands...); err != nil {
			t.Fatal(err)
		}
		if victim != nil {
			victim.Restart()
		}
		for range commands {
			if reply := publisher.Receive(); reply.IsError() {
				t.Fatalf("message %d: %s", i, reply)
			}
		}
	}
	for i := range messages {
		byName.Want(`["message" "news:%d" "%d"]`, i%2, i)
		byPattern.Want(`["pmessage" "news:*" "news:%d" "%d"]`, i%2, i)
	}
	byName.Send("PING").Want(`["pong" ""]`)
}

func TestAMessageFollowsItsTransactionsWrites(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	subscriber, reader, publisher := c.Nodes[0].Connect(), c.Nodes[1].Connect(), router.Connect()
	subscriber.Send("SUBSCRIBE done").Want(`["subscribe" "done" 1]`)
	for i, key := range c.Keys("result") {
		if err := publisher.Conn.Send(client.Line("MULTI"), client.Line("SET %s %d", key, i), client.Line("PUBLISH done %s", key), client.Line("EXEC")); err != nil {
			t.Fatal(err)
		}
		subscriber.Want(`["message" "done" %q]`, key)
		reader.Send("GET %s", key).Want(`"%d"`, i)
	}
}

func TestOneCommandSubscribesToThousandsOfNames(t *testing.T) {
	t.Parallel()
	const names = 9000 // more than two runs
	_, router := start(t, cluster.Options{})
	subscriber, other := router.Connect(), router.Connect()
	var list strings.Builder
	for i := range names {
		list.WriteString(" c" + strconv.Itoa(i))
	}
	subscribe := func(verb string, before int) {
		subscriber.Send("%s c0%s", verb, list.String()).Want(`[%q "c0" %d]`, verb, before+1)
		for i := range names {
			subscriber.Want(`[%q "c%d" %d]`, verb, i, before+i+1)
		}
	}
	subscribe("subscribe", 0)
	subscribe("psubscribe", names)
	other.Send("PUBLISH c8999 last").Want("2")
	subscriber.Want(`["message" "c8999" "last"]`)
	subscriber.Want(`["pmessage" "c8999" "c8999" "last"]`)

	subscriber.Send("UNSUBSCRIBE%s c0", list.String())
	for i := range names + 1 {
		subscriber.Want(`["unsubscribe" "c%d" %d]`, i%names, max(names, 2*names-i-1))
	}
	other.Send("PUBSUB CHANNELS").Want("[]")
	other.Send("PUBSUB NUMPAT").Want("%d", names)
	subscriber.Send("RESET").Receive()
	other.Send("PUBSUB NUMPAT").Want("0")

	subscribe("subscribe", 0)
	if err := subscriber.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	proc.Eventually(t, "the closed connection's channels to go", func() error {
		if left := other.Do("PUBSUB CHANNELS").String(); left != "[]" {
			return fmt.Errorf("still %.100s", left)
		}
		return nil
	})
}
