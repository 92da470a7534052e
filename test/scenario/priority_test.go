package scenario

import (
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
)

// Redis runs a woken command afresh, so the order of its keys decides, and not
// the order in which a transaction filled them.
func TestWokenWaiterTakesFromItsFirstKeyWithAnElement(t *testing.T) {
	c, router := start(t, cluster.Options{})
	pusher := router.Connect()
	high, low := c.Key(1, "high"), c.Key(1, "low")
	for _, also := range []string{c.Key(1, "near"), c.Key(2, "far")} {
		first := park(t, router, "BLPOP %s %s 0", high, low)
		second := park(t, router, "BLPOP %s %s 0", high, low)
		pusher.Pipeline(
			client.Line("MULTI"), client.Line("RPUSH %s a", low), client.Line("RPUSH %s b", high),
			client.Line("DEL %s", also), client.Line("EXEC"),
		)
		first.Want(`[%q "b"]`, high)
		second.Want(`[%q "a"]`, low)
	}
}
