package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"quolist/test/cluster"
)

// A value crosses in pieces of 1 MiB, so this one takes about forty.
func TestALongListIsRenamedWholeThroughAFailover(t *testing.T) {
	t.Parallel()
	const length, batch = 400_000, 20_000
	c, router := start(t, cluster.Options{})
	from, to, conn := c.Key(1, "from"), c.Key(2, "to"), router.Connect()
	element := func(i int) string { return fmt.Sprintf("%0100d", i) }
	for first := 0; first < length; first += batch {
		push := []string{"RPUSH", from}
		for i := range batch {
			push = append(push, element(first+i))
		}
		conn.Pipeline(push)
	}
	conn.Send("EXPIRE %s 10000", from).Want("1")
	victim := c.Leader(2)
	conn.Send("RENAME %s %s", from, to)
	victim.Kill()
	conn.Want("OK")

	conn.Send("EXISTS %s", from).Want("0")
	conn.Send("LLEN %s", to).Want("%s", strconv.Itoa(length))
	conn.Send("PERSIST %s", to).Want("1")
	for first := 0; first < length; first += batch {
		got := conn.Do("LRANGE %s %d %d", to, first, first+batch-1).Strings()
		if got[0] != element(first) || got[batch-1] != element(first+batch-1) || !slices.IsSorted(got) {
			t.Fatalf("the elements from %d are wrong", first)
		}
	}
}

func TestABlockedStreamReadWakesOnAnyShard(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	keys, conn := c.Keys("s"), router.Connect()
	conn.Do("XADD %s 1-1 old entry", keys[1])
	reader := park(t, router, "XREAD BLOCK 0 STREAMS %s %s $ $", keys[0], keys[1])
	c.Leader(2).Kill()
	conn.Do("XADD %s 2-1 new entry", keys[1])
	reader.Want(`[[%q [["2-1" ["new" "entry"]]]]]`, keys[1])
}
