package scenario

import (
	"fmt"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
)

func TestCrossShardCorners(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	pipeline := func(t *testing.T, want string, commands ...[]string) {
		t.Helper()
		if got := fmt.Sprint(client.Connect(t, router.Addr).Pipeline(commands...)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	t.Run("MalformedKeyCount", func(t *testing.T) {
		k := c.Keys("malformed")
		replies, err := client.Connect(t, router.Addr).Conn.Pipeline(
			client.Line("EXISTS %s %s", k[0], k[1]), client.Line("BLMPOP 0 0 %s LEFT", k[0]),
			client.Line("LMPOP 2 %s %s", k[0], k[1]), client.Line("EXISTS %s %s", k[0], k[1]))
		if err != nil || replies[0].IsError() || !replies[1].IsError() || !replies[2].IsError() || replies[3].IsError() {
			t.Errorf("got %v, %v; want errors for the two pops only", replies, err)
		}
	})
	t.Run("ElementsThatAWaiterCannotUseDoNotDelayItsTimeout", func(t *testing.T) {
		k, conn := c.Keys("short"), client.Connect(t, router.Addr)
		conn.Do("RPUSH %s 1 2", k[0])
		conn.Send("BLMOVEM %s %s LEFT RIGHT 0.05 EXACTLY 5 BULK", k[0], k[1]).Want("nil")
		waiter := park(t, router, "BLPOP %s %s 0.5", k[2], k[3])
		conn.Do("SET %s text", k[2])
		waiter.Want("nil")
	})
	t.Run("APipelineDoesNotTakeWhatItPushedForAWaiter", func(t *testing.T) {
		k := c.Keys("woken")
		waiter := park(t, router, "BLPOP %s 0", k[0])
		pipeline(t, "[1 nil 0]", client.Line("RPUSH %s x", k[0]), client.Line("LPOP %s", k[0]), client.Line("EXISTS %s %s", k[0], k[1]))
		waiter.Want(`[%q "x"]`, k[0])

		waiter = park(t, router, "BLPOP %s 0", k[0])
		pipeline(t, "[1 nil]", client.Line("RPUSH %s y", k[0]), []string{"EVAL", "return redis.call('lpop', KEYS[1])", "1", k[0]})
		waiter.Want(`[%q "y"]`, k[0])
	})
	t.Run("RotationKeepsExpiry", func(t *testing.T) {
		k := c.Keys("ring")
		pipeline(t, `[1 1 0 "x" 1]`, client.Line("RPUSH %s x", k[0]), client.Line("EXPIRE %s 100", k[0]), client.Line("EXISTS %s %s", k[1], k[2]),
			client.Line("BLMOVE %s %s LEFT RIGHT 1", k[0], k[0]), client.Line("PERSIST %s", k[0]))
	})
}
