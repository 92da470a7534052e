package scenario

import (
	"strconv"
	"testing"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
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
