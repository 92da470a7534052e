package scenario

import (
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
)

func TestClientsNoticeNothingWhileEachNodeIsStoppedInTurn(t *testing.T) {
	for name, stop := range map[string]func(*cluster.Member){
		"Killed":     (*cluster.Member).Kill,
		"Terminated": (*cluster.Member).Terminate,
	} {
		t.Run(name, func(t *testing.T) {
			c, router := start(t, cluster.Options{})
			queues, book, clients := c.Keys("q"), newLedger(), newCrowd(t)
			for i, queue := range queues {
				clients.loop(router, book.producer(queue, 1+i%2))
				clients.loop(router, book.consumer("0.1", queue))
				clients.loop(router, book.consumer("0.1", queue))
			}
			clients.loop(router, book.consumer("0.1", queues...))

			for _, node := range c.Nodes {
				clients.advance(20)
				stop(node)
				clients.advance(20)
				c.StartAll()
			}
			clients.stop()
			book.settle(t, router.Connect(), 0, queues...)
			c.Verify()
		})
	}
}

func TestAcknowledgedPushesSurviveAPowerCutOfEveryNode(t *testing.T) {
	const depth = 8
	c, router := start(t, cluster.Options{Faults: true})
	queues, book, clients := c.Keys("q"), newLedger(), newCrowd(t)
	for _, queue := range queues {
		push := book.producer(queue, depth)
		clients.loop(router, func(conn *client.Conn) error {
			err := push(conn)
			if clients.stopping.Load() {
				return nil // the power is going
			}
			return err
		})
	}
	clients.advance(50)
	c.Leader(1).Kill()
	clients.advance(50)
	c.StartAll()
	clients.advance(50)
	// Pushes stay in flight until the cut, since nothing answers them after it.
	for _, node := range c.Nodes {
		node.Freeze()
	}
	clients.stopping.Store(true)
	c.KillAll()
	clients.stop()

	c.StartAll()
	book.settle(t, router.Connect(), depth, queues...)
	c.Verify()
}

func TestRestartOfEveryNodeKeepsSnapshotsAndTheLogAfterThem(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	conn, queues := router.Connect(), c.Keys("q")
	conn.Do("SELECT 5")
	for _, queue := range queues {
		conn.Do("RPUSH %s a b c", queue)
	}
	for _, node := range c.Nodes {
		node.Snapshot()
	}
	for _, queue := range queues {
		conn.Do("LPOP %s", queue)
		conn.Do("RPUSH %s d", queue)
	}
	conn.Do("LMOVE %s %s LEFT RIGHT", queues[0], queues[1])

	router.Terminate()
	for _, node := range c.Nodes {
		node.Terminate()
	}
	c.StartAll()
	conn = router.Connect()
	conn.Send("DBSIZE").Want("0")
	conn.Do("SELECT 5")
	for i, want := range []string{`["c" "d"]`, `["b" "c" "d" "b"]`, `["b" "c" "d"]`, `["b" "c" "d"]`} {
		conn.Send("LRANGE %s 0 -1", queues[i]).Want("%s", want)
	}
	c.Verify()
}

// outrun writes more than the log keeps once it is trimmed, and removes it again,
// so that a node that is down must catch up from a snapshot.
func outrun(conn *client.Tester, key string) {
	for range 48 {
		conn.Pipeline([]string{"RPUSH", key, strings.Repeat("x", 1<<20)}, []string{"LTRIM", key, "1", "0"})
	}
}

func TestLaggingNodeCatchesUpBySnapshot(t *testing.T) {
	c, router := start(t, cluster.Options{Faults: true})
	conn, queue, laggard := router.Connect(), c.Key(1, "q"), c.Nodes[2]
	laggard.Kill()
	conn.Do("RPUSH %s a b", queue)
	waiter := park(t, router, "BLPOP {%s}other 0", queue)
	outrun(conn, c.Key(1, "filler"))
	for _, node := range c.Others(laggard) {
		node.Snapshot()
	}
	conn.Do("RPUSH %s c", queue)

	// Dying at this point proves that a snapshot is sent, and must do no harm.
	laggard.CrashAt("snapshot-install")
	laggard.Start()
	laggard.WaitExit()
	c.StartAll()
	c.Verify()

	c.Transfer(1, laggard)
	conn.Send("LRANGE %s 0 -1", queue).Want(`["a" "b" "c"]`)
	conn.Do("RPUSH {%s}other x", queue)
	waiter.Want(`["{%s}other" "x"]`, queue)
}

func TestCommandRunsOnceWhenItsLeaderDiesBeforeReplying(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{Faults: true})
	conn := router.Connect()
	for _, step := range []struct{ command, reply, list string }{
		{"RPUSH q a b c", "3", `["a" "b" "c"]`},
		{"LPOP q", `"a"`, `["b" "c"]`},
		{"BRPOP q 0", `["q" "c"]`, `["b"]`},
	} {
		leader := c.LeaderOf("q")
		leader.CrashAt("applied-before-reply")
		conn.Send("%s", step.command).Want("%s", step.reply)
		leader.WaitExit()
		conn.Send("LRANGE q 0 -1").Want("%s", step.list)
		c.StartAll()
	}
	c.Verify()
}

func TestUnsentReplyTravelsInASnapshot(t *testing.T) {
	c, router := start(t, cluster.Options{Partitions: true})
	queue, leader, heir := c.Key(1, "q"), c.Nodes[0], c.Nodes[2]
	conn, direct := router.Connect(), leader.Connect()
	heir.Kill()
	conn.Do("RPUSH %s a b c", queue)
	outrun(conn, c.Key(1, "filler"))
	c.Transfer(1, leader)
	conn.Send("LLEN %s", queue).Want("3")

	// The router's pop gets through, but no reply gets back.
	for _, node := range c.Nodes {
		c.Cut(node, router)
	}
	sent := time.Now()
	conn.Send("LMOVE %s %[1]s LEFT RIGHT", queue)
	waitList(t, direct, queue, `["b" "c" "a"]`)
	applied := c.Status().Shard(1).Replica(leader).Applied
	for _, node := range c.Others(heir) {
		node.Snapshot()
	}
	heir.Start()
	c.WaitStatus("a snapshot that covers the move", func(s cluster.Status) bool {
		return s.Healthy && s.Shard(1).Replica(heir).SnapshotIndex >= applied
	})
	c.Transfer(1, heir)
	c.Heal()

	// A router may give up after 2.5 s, which a slow machine can take.
	r := conn.Receive()
	if gaveUp := strings.HasPrefix(r.Text, "UNCERTAIN ") && time.Since(sent) > 2500*time.Millisecond; gaveUp {
		t.Logf("the router gave up: %s", r)
	} else if r.String() != `"a"` {
		t.Errorf(`got %s, want "a"`, r)
	}
	router.WaitReady()
	conn.Send("LRANGE %s 0 -1", queue).Want(`["b" "c" "a"]`)
}
