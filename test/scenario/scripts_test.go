package scenario

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

func eval(t *testing.T, conn *client.Tester, args ...string) client.Reply {
	t.Helper()
	reply, err := conn.Conn.Do(append([]string{"EVAL"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestScriptsAreCachedForTheWholeCluster(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	conn := router.Connect()
	sha := c.Nodes[0].Connect().Pipeline([]string{"SCRIPT", "LOAD", "return 7"})[0].Text
	c.Leader(slot.Control).Restart()
	conn.Send("SCRIPT EXISTS %s %040d", sha, 0).Want("[1 0]")
	conn.Send("EVALSHA_RO %s 0", sha).Want("7")
	conn.Do("SCRIPT FLUSH")
	for _, node := range c.Nodes {
		node.WaitReady()
		if reply := node.Connect().Send("EVALSHA %s 0", sha).Receive(); !strings.HasPrefix(reply.Text, "NOSCRIPT") {
			t.Errorf("%s answered %s", node.Name, reply)
		}
	}
}

func TestAFailedScriptKeepsItsWritesButARunawayHasNone(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys, conn := c.Keys("k"), router.Connect()
	const write = "redis.call('rpush', KEYS[1], 'x') redis.call('rpush', KEYS[2], 'x') "
	for _, ending := range []string{"while true do end", "local s = 'x' while true do s = s .. s end", "error('broken')"} {
		conn.Send("EXISTS %s %s", keys[0], keys[1]).Want("0")
		if reply := eval(t, conn, write+ending, "2", keys[0], keys[1]); !reply.IsError() {
			t.Fatalf("%s: got %s", ending, reply)
		}
	}
	conn.Send("EXISTS %s %s", keys[0], keys[1]).Want("2")
	c.Verify()
}

func TestAScriptThatBuildsKeyNamesIsAtomic(t *testing.T) {
	t.Parallel()
	const rounds = 100
	c, router := start(t, cluster.Options{})
	keys := c.Keys("n")
	var writers sync.WaitGroup
	defer writers.Wait()
	for _, node := range c.Nodes {
		conn := node.Connect().Conn
		writers.Go(func() {
			for range rounds {
				script := "for _, name in ipairs(ARGV) do redis.call('incr', name) end"
				if reply, err := conn.Do(append([]string{"EVAL", script, "0"}, keys...)...); err != nil || reply.IsError() {
					t.Errorf("got %s, %v", reply, err)
					return
				}
			}
		})
	}
	conn := router.Connect()
	for last := ""; last != fmt.Sprint(rounds*len(c.Nodes)) && !t.Failed(); {
		// The counters only grow, so a later key is never behind an earlier one.
		first, second := conn.Do("INCRBY %s 0", keys[0]).Int, conn.Do("INCRBY %s 0", keys[len(keys)-1]).Int
		if second < first {
			t.Fatalf("saw %d and then %d", first, second)
		}
		last = fmt.Sprint(second)
	}
}

func TestExpiredKeysAreFreedUntouched(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	conn := router.Connect()
	for i, key := range c.Keys("k") {
		conn.Do([]string{"RPUSH %s x", "HSET %s f v", "ZADD %s 1 m", "SET %s v"}[i], key)
		conn.Send("PEXPIRE %s 100", key).Want("1")
	}
	c.Leader(1).Kill()
	// DBSIZE names no key, and counts those that have expired until they are freed.
	proc.Eventually(t, "the keys to be freed", func() error {
		if n := conn.Do("DBSIZE").Int; n != 0 {
			return fmt.Errorf("%d are left", n)
		}
		return nil
	})
	c.StartAll()
	c.WaitHealthy()
	c.Verify()
}
