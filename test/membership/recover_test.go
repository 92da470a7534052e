package membership

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"quolist/engine/slot"
	"quolist/test/cluster"
)

func wantRecover(t *testing.T, m *cluster.Member, flags string, exit int, text string) {
	t.Helper()
	cmd := cluster.Command(t, "quolist", strings.Fields("recover --data-dir "+m.DataDir+" "+flags)...)
	if output, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exit || !strings.Contains(string(output), text) {
		t.Fatalf("%s: want exit %d and %q, got %v:\n%s", cmd, exit, text, err, output)
	}
}

func TestRecoveryFinishesCommittedWorkAndShutsOldNodesOut(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Faults: true})
	n1, n2, n3, keys := c.Nodes[0], c.Nodes[1], c.Nodes[2], c.Keys("tokens")
	conn := n1.Connect()
	stop := shuffling(t, n1, keys)
	moveKey(t, n1, keys[1], 3)
	n1.Snapshot()
	conn.Do("QPOLICY SET capped MAX-LENGTH 1")
	stop()
	wantRecover(t, n1, "--yes", 1, "in use")

	// The power fails when a move is committed, and no shard has applied it.
	source, destination := c.Key(1, "source"), c.Key(4, "destination")
	for _, shard := range c.Status().Shards {
		c.Change("TRANSFER-LEADER %d n1", shard.ID) // so that n1 has everything on its disk
	}
	conn.Do("RPUSH %s last", source)
	n1.CrashAt("txn-committed")
	conn.Send("LMOVE %s %s LEFT LEFT", source, destination)
	n1.WaitExit()
	c.KillAll()

	wantRecover(t, n1, "--dry-run", 0, "What may be lost")
	wantRecover(t, n1, "", 1, "nothing was changed")
	wantRecover(t, n1, "--yes", 0, "Recovered")
	n1.Start()
	n1.WaitReady()
	conn = n1.Connect()
	wantEveryTokenOnce(t, conn, keys)
	conn.Send("LMOVE %s %s LEFT LEFT", destination, source).Want(`"last"`)
	conn.Send("LLEN %s", source).Want("1")
	if r := conn.Send("RPUSH capped a b").Receive(); !strings.HasPrefix(r.Text, "QFULL") {
		t.Fatalf("the policy is gone: %v", r)
	}

	n2.Start()
	waitLog(t, n2, "belongs to another cluster")
	n2.Kill()
	n3.Wipe()
	n3.Start()
	c.WaitSettled(2, 4)
	n2.Wipe()
	n2.Start()
	c.WaitSettled(3, 4)
	c.Verify()
	n1.Kill()
	c.Leader(slot.Control)
	n3.WaitReady()
	wantEveryTokenOnce(t, n3.Connect(), keys)
}

func TestRecoveryTakesShardsFromSeveralSurvivorsAndNamesTheRest(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Args: []string{"--replicas", "1"}})
	n1, n2, n3, status, keys := c.Nodes[0], c.Nodes[1], c.Nodes[2], c.Status(), c.Keys("key")
	for _, key := range keys {
		n1.Connect().Do("RPUSH %s old", key)
	}
	c.KillAll()
	lost := func(s cluster.Shard) bool { return s.ID != slot.Control && s.Leader == n3.Name }
	first, _, _ := strings.Cut(status.Shards[slices.IndexFunc(status.Shards, lost)].Slots, "-")
	wantRecover(t, n2, "--yes --also "+n1.DataDir, 0, fmt.Sprintf("EVERY KEY in slots %s-", first))
	n2.Start()
	n2.WaitReady()
	for i, shard := range status.Shards[1:] {
		want := map[bool]string{false: "2", true: "1"}[lost(shard)]
		n2.Connect().Send("RPUSH %s new", keys[i]).Want("%s", want)
	}
}
