package membership

import (
	"testing"

	"quolist/test/cluster"
)

func TestGrowsFromOneNodeToFiveAndShrinksToThree(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Nodes: 1, Routers: 1})
	router := c.Routers[0]
	check := pushing(t, c, router)
	waiter := router.Connect().Send("BLPOP parked 0")
	for _, size := range []int{3, 5} {
		c.AddNode().Start()
		c.AddNode().Start()
		if s := waitEven(c, size); s.FailuresTolerated != 1 {
			t.Fatalf("%d nodes tolerate %d failures", size, s.FailuresTolerated)
		}
	}
	wantCtl(t, router, "shard verify", 0, "ok")

	// The founder goes while quolistctl is connected to it, and another node when dead.
	wantCtl(t, c.Nodes[0], "node remove n1 --yes", 0, "done")
	if state := c.Nodes[0].WaitExit(); !state.Success() {
		t.Fatalf("the removed node ended with %v", state)
	}
	c.Nodes[1].Kill()
	wantCtl(t, router, "node remove n2 --yes", 0, "done")
	waitEven(c, 3)
	check()
	router.Connect().Send("RPUSH parked x").Want("1")
	waiter.Want(`["parked" "x"]`)
	c.Verify()

	c.Nodes[0].Start()
	wantFailure(t, c.Nodes[0], "was removed")
	c.Nodes[1].Start()
	waitLog(t, c.Nodes[1], "removed")
	c.Nodes[1].WaitExit()
}

func TestMovesFinishAfterAPowerCutOfEveryNode(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Faults: true})
	pushing(t, c, c.Nodes[0])()
	c.AddNode().Start()
	c.AddNode().Start()
	c.WaitStatus("a node to be admitted", func(s cluster.Status) bool { return len(s.Nodes) > 3 })
	c.KillAll()
	c.StartAll()
	waitEven(c, 5)
	c.Verify()
}

func TestDrainAndUndrain(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Nodes: 4})
	n1, n4 := c.Nodes[0], c.Nodes[3]
	check := pushing(t, c, n1)
	wantCtl(t, n1, "node drain n4", 1, "nothing was changed")
	wantCtl(t, n1, "node drain n4 --dry-run", 0, "REMOVE")
	waitEven(c, 4)

	wantCtl(t, n1, "node drain n4 --yes", 0, "done")
	for _, shard := range c.Status().Shards {
		if shard.Replica(n4).Node != "" {
			t.Fatalf("shard %d is still on the drained node", shard.ID)
		}
	}
	wantCtl(t, n4, "node list", 0, "draining")
	wantCtl(t, n4, "node undrain n4", 0, "done")
	waitEven(c, 4)
	check()
	c.Verify()
}

func TestLeadersSpreadAgainAfterANodeReturns(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	c.Nodes[1].Kill()
	for _, shard := range c.Status().Shards {
		c.Leader(shard.ID)
	}
	wantCtl(t, c.Nodes[0], "node remove n3 --yes", 1, `restore n2 or run "quolistctl node remove n2" first`)
	c.Nodes[1].Start()
	waitEven(c, 3)
}
