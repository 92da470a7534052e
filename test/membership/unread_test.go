package membership

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestAnUnreadPopHoldsUpOnlyItsOwnSlot(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Nodes: 1})
	n1, q := c.Nodes[0], c.Key(1, "q")
	conn, reader := n1.Connect(), n1.Connect()
	conn.Pipeline(append([]string{"RPUSH", q}, slices.Repeat([]string{strings.Repeat("x", 1<<20)}, 20)...))
	reader.Send("LPOP %s 20", q)
	proc.Eventually(t, "the pop", func() error {
		if conn.Do("LLEN %s", q).String() != "0" {
			return errors.New("the list is not empty")
		}
		return nil
	})
	c.Change("SLOT MOVE %d 2", slot.Of([]byte(q)))
	waitCtl(t, n1, "status", "not yet read its reply")
	other := c.Key(4, "other")
	c.Change("SLOT MOVE %d 3", slot.Of([]byte(other)))
	c.WaitStatus("the other slot to move", func(s cluster.Status) bool { return s.Shard(3).Owns(other) })

	if got := len(reader.Receive().Elems); got != 20 {
		t.Errorf("got %d elements", got)
	}
	c.WaitSettled(1, 4)
}
