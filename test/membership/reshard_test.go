package membership

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
)

var timed = flag.Bool("timed", false, "check the pause of a slot move, which needs an idle machine")

func moveKey(t *testing.T, m *cluster.Member, key string, to slot.Shard) {
	t.Helper()
	wantCtl(t, m, fmt.Sprintf("slot move %d --to %d --yes", slot.Of([]byte(key)), to), 0, "done")
}

// numbers returns a command that ends in the numbers [from, to).
func numbers(from, to int, command ...string) []string {
	for i := from; i < to; i++ {
		command = append(command, strconv.Itoa(i))
	}
	return command
}

func TestWaitersKeepTheirPlaceWhileSlotsMove(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Routers: 1})
	router, n1, q := c.Routers[0], c.Nodes[0], c.Key(1, "q")
	a := router.Connect().Send("BLPOP %s 0", q)
	router.WaitBlocked(1)
	b := n1.Connect().Send("BLPOP %s %s 0", c.Key(4, "idle"), q)
	n1.WaitBlocked(1)
	last := router.Connect().Send("BLMOVE %s %s LEFT LEFT 0", q, c.Key(3, "done"))
	router.WaitBlocked(2)

	wantCtl(t, n1, "slot move 0-9 --to 2 --dry-run", 0, "10 ")
	wantCtl(t, n1, "slot move 0-9 --to 2", 1, "nothing was changed")
	wantCtl(t, n1, "slot move 16384 --to 2", 2, "not a slot")
	wantCtl(t, n1, "shard add --count 0", 2, "--count")
	wantCtl(t, n1, "shard remove 1 2 3 4 --yes", 1, "at least one")
	wantCtl(t, n1, "__complete shard remove --addr "+n1.Addr+" 1", 0, "slots 0-4095")
	moveKey(t, n1, q, 2)
	wantCtl(t, router, "shard remove 2 --yes", 0, "done")
	wantCtl(t, router, "shard add --dry-run", 0, "\n5 ") // ids are not reused

	n1.Connect().Send("RPUSH %s x y z", q).Want("3")
	a.Want(`["%s" "x"]`, q)
	b.Want(`["%s" "y"]`, q)
	last.Want(`"z"`)
	c.Verify()
}

func TestWaiterWhoseKeysComeTogetherDoesNotJumpTheLine(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Nodes: 1})
	n1, q, idle := c.Nodes[0], c.Key(1, "q"), c.Key(2, "idle")
	for range 3 { // so that shard 1's tickets are ahead of shard 2's
		n1.Connect().Do("BLPOP %s 0.001", q)
	}
	first := n1.Connect().Send("BLPOP %s 0", q)
	n1.WaitBlocked(1)
	second := n1.Connect().Send("BLPOP %s %s 0", idle, q)
	n1.WaitBlocked(2)
	moveKey(t, n1, idle, 1)
	n1.WaitBlocked(2)
	n1.Connect().Do("RPUSH %s x y", q)
	first.Want(`["%s" "x"]`, q)
	second.Want(`["%s" "y"]`, q)
}

// lateRouter starts a node, and a router that hears of no slot move.
func lateRouter(t *testing.T) (c *cluster.Cluster, node, router *cluster.Member) {
	t.Helper()
	c = cluster.Start(t, cluster.Options{Nodes: 1, Routers: 1, Faults: true})
	c.Routers[0].RemoveSafeguard("map-updates")
	return c, c.Nodes[0], c.Routers[0]
}

func TestWaiterKeepsItsOtherPlacesWhileItsRouterLooksForAMovedKey(t *testing.T) {
	t.Parallel()
	c, n1, router := lateRouter(t)
	q, idle, conn := c.Key(1, "q"), c.Key(2, "idle"), n1.Connect()
	first := router.Connect().Send("BLPOP %s %s 0", idle, q)
	router.WaitBlocked(1)
	second := n1.Connect().Send("BLPOP %s 0", q)
	n1.WaitBlocked(1)
	moveKey(t, n1, idle, 3)
	conn.Do("RPUSH %s x y", q)
	first.Want(`["%s" "x"]`, q)
	second.Want(`["%s" "y"]`, q)

	// The wait is over, so nothing keeps its place in the line that moved.
	conn.Do("RPUSH %s z", idle)
	conn.Send("LPOP %s", idle).Want(`"z"`)
}

func TestWaiterKeepsItsPlaceThroughMovesThatItsRouterMissed(t *testing.T) {
	t.Parallel()
	c, n1, router := lateRouter(t)
	q, other := c.Key(1, "q"), c.Key(4, "other")
	first := router.Connect().Send("BLPOP %s 0", q)
	router.WaitBlocked(1)
	second := n1.Connect().Send("BLPOP %s 0", q)
	n1.WaitBlocked(1)
	moveKey(t, n1, q, 2)
	n1.Connect().Do("RPUSH %s x y", q)
	moveKey(t, n1, q, 3)
	router.RestoreSafeguard("map-updates")
	moveKey(t, n1, other, 1) // for a new map
	first.Want(`["%s" "x"]`, q)
	second.Want(`["%s" "y"]`, q)
}

func TestStreamReadsMissNoEntryWhileSlotsMove(t *testing.T) {
	t.Parallel()
	c, n1, router := lateRouter(t)
	s, idle, conn := c.Key(1, "s"), c.Key(2, "idle"), n1.Connect()
	conn.Do("XADD %s 1-1 f old", s)
	alone := router.Connect().Send("XREAD BLOCK 0 STREAMS %s $", s)
	across := router.Connect().Send("XREAD BLOCK 0 STREAMS %s %s $ $", idle, s)
	router.WaitBlocked(2)
	moveKey(t, n1, s, 3)
	conn.Do("XADD %s 2-1 f new", s)
	router.RestoreSafeguard("map-updates")
	moveKey(t, n1, c.Key(4, "other"), 1) // for a new map
	alone.Want(`[["%s" [["2-1" ["f" "new"]]]]]`, s)
	across.Want(`[["%s" [["2-1" ["f" "new"]]]]]`, s)
}

func TestStalledMoveIsReportedAndCanBeCalledOff(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Nodes: 1, Args: []string{"--max-memory", "8mb"}})
	n1, q := c.Nodes[0], c.Key(1, "q")
	at, conn := slot.Of([]byte(q)), n1.Connect()
	conn.Pipeline(append([]string{"RPUSH", q}, slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 12)...))
	waitCtl(t, n1, "status", "memory limit")
	c.Change("SLOT MOVE %d 2", at)
	waitCtl(t, n1, "status", "resharding has stalled: moving slots from shard 1 to shard 2")
	moveKey(t, n1, q, 1)
	c.WaitSettled(1, 4)
	conn.Send("LLEN %s", q).Want("12")
}

func TestLongListMovesWhileInUse(t *testing.T) {
	const length, batch = 1_000_000, 20_000
	c := cluster.Start(t, cluster.Options{Routers: 1})
	router, q := c.Routers[0], c.Key(1, "long")
	conn := router.Connect()
	for from := 0; from < length; from += batch {
		conn.Pipeline(numbers(from, from+batch, "RPUSH", q))
	}
	var (
		stop    atomic.Bool
		user    sync.WaitGroup
		longest atomic.Int64
		next    int
	)
	finish := func() { stop.Store(true); user.Wait() }
	defer finish()
	user.Go(func() {
		for ; !stop.Load(); next++ {
			began := time.Now()
			replies, err := conn.Conn.Pipeline(client.Line("RPUSH %s %d", q, length+next), client.Line("LPOP %s", q))
			if err != nil || replies[0].String() != strconv.Itoa(length+1) || replies[1].Text != strconv.Itoa(next) {
				t.Errorf("round %d: %v %v", next, replies, err)
				return
			}
			longest.Store(max(longest.Load(), int64(time.Since(began))))
		}
	})
	for _, to := range []slot.Shard{2, 3, 1} {
		longest.Store(0)
		began := time.Now()
		moveKey(t, router, q, to)
		pause := time.Duration(longest.Load())
		if t.Logf("the move took %v; the slowest round took %v", time.Since(began), pause); *timed && pause > 100*time.Millisecond {
			t.Error("that is too long")
		}
	}
	finish()
	if got := conn.Do("LRANGE %s 0 -1", q).Strings(); !slices.Equal(got, numbers(next, next+length)) {
		t.Fatalf("the list has %d elements, or they are out of order", len(got))
	}
	c.Verify()
}
