package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

func start(t *testing.T, faults bool) (*cluster.Cluster, *client.Tester) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Routers: 1, Faults: faults})
	return c, c.Routers[0].Connect()
}

func notBefore(t *testing.T, since time.Time, d time.Duration) {
	t.Helper()
	if took := time.Since(since); took < d {
		t.Fatalf("it came after %v, which is before %v", took, d)
	}
}

func wantFull(t *testing.T, reply client.Reply) {
	t.Helper()
	if !strings.HasPrefix(reply.Text, "QFULL ") {
		t.Fatalf("got %s, want QFULL", reply)
	}
}

func await(t *testing.T, conn *client.Tester, want, format string, args ...any) {
	t.Helper()
	proc.Eventually(t, fmt.Sprintf(format, args...)+" to give "+want, func() error {
		if got := conn.Do(format, args...).String(); got != want {
			return fmt.Errorf("got %.200s", got)
		}
		return nil
	})
}

func TestReclaimsAndDeadLettersCrossShards(t *testing.T) {
	c, conn := start(t, false)
	jobs, working, dead := c.Key(1, "jobs"), c.Key(2, "working"), c.Key(3, "dead")
	conn.Do("QPOLICY SET working* RECLAIM-AFTER 300 MAX-DELIVERIES 3 DEAD-LETTER %s", dead)
	conn.Do("LPUSH %s job", jobs)
	began := time.Now()
	for delivery := range 3 {
		conn.Send("BRPOPLPUSH %s %s 0", jobs, working).Want(`"job"`)
		notBefore(t, began, time.Duration(delivery)*300*time.Millisecond)
	}
	conn.Send("BLPOP %s 0", dead).Want(`[%q "job"]`, dead)
	notBefore(t, began, 900*time.Millisecond)
	conn.Send("EXISTS %s %s", jobs, working).Want("0")

	// A backlog goes in batches, and loses nothing.
	const backlog = 5000
	conn.Do("RPUSH %s%s", jobs, strings.Repeat(" job", backlog))
	conn.Do("LMOVEM %s %s LEFT LEFT COUNT %d OBO", jobs, working, backlog)
	await(t, conn, fmt.Sprint(backlog), "LLEN %s", jobs)
	conn.Send("EXISTS %s %s", working, dead).Want("0")
	c.Verify()
}

func TestMaxLengthHoldsAcrossShards(t *testing.T) {
	c, conn := start(t, false)
	from, to := c.Key(1, "from"), c.Key(2, "to")
	conn.Do("QPOLICY SET %s MAX-LENGTH 2", to)
	conn.Do("QPUSH %s LEFT DELAY 3600000 ELEMENTS later", to)
	conn.Do("RPUSH %s a b c", from)
	wantFull(t, conn.Send("LMOVEM %s %s LEFT LEFT COUNT 2 OBO", from, to).Receive())
	conn.Send("LMOVE %s %s LEFT LEFT", from, to).Want(`"a"`)
	wantFull(t, conn.Send("BLMOVE %s %s LEFT LEFT 0", from, to).Receive())

	replies, err := conn.Conn.Pipeline(client.Line("MULTI"), client.Line("RPOPLPUSH %s %s", from, to), client.Line("EXEC"),
		[]string{"EVAL", "return redis.pcall('RPOPLPUSH', KEYS[1], KEYS[2])", "2", from, to})
	if err != nil {
		t.Fatal(err)
	}
	wantFull(t, replies[2].Elems[0])
	wantFull(t, replies[3])
	conn.Send("LPOP %s 5", from).Want(`["b" "c"]`)

	// A refused waiter leaves the element to the next.
	refused := c.Nodes[0].Connect().Send("BLMOVE %s %s LEFT LEFT 0", from, to)
	c.Nodes[0].WaitBlocked(1)
	served := c.Nodes[0].Connect().Send("BLPOP %s 0", from)
	c.Nodes[0].WaitBlocked(2)
	conn.Do("RPUSH %s d", from)
	wantFull(t, refused.Receive())
	served.Want(`[%q "d"]`, from)
}

func TestEverythingSurvivesFailoverAndRestart(t *testing.T) {
	for name, upset := range map[string]func(*cluster.Cluster){
		"Failover": func(c *cluster.Cluster) { c.Leader(2).Restart() },
		"Restart": func(c *cluster.Cluster) {
			c.Nodes[0].Snapshot()
			c.KillAll()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, conn := start(t, true)
			jobs, working, later := c.Key(1, "jobs"), c.Key(2, "working"), c.Key(2, "later")
			conn.Do("QPOLICY SET working* RECLAIM-AFTER 2000")
			conn.Send("QPUSH %s LEFT ID once ELEMENTS job", jobs).Want("1")
			began := time.Now()
			conn.Do("RPOPLPUSH %s %s", jobs, working)
			conn.Do("QPUSH %s LEFT DELAY 1500 ELEMENTS delayed", later)
			for _, node := range c.Nodes {
				node.SetClock(time.Hour) // which timers ignore
			}
			upset(c)
			c.StartAll()

			conn = c.Nodes[1].Connect()
			conn.Send("QPUSH %s LEFT ID once ELEMENTS job", jobs).Want("0")
			conn.Send("BLPOP %s 0", later).Want(`[%q "delayed"]`, later)
			notBefore(t, began, 1500*time.Millisecond)
			conn.Send("BLPOP %s 0", jobs).Want(`[%q "job"]`, jobs)
			notBefore(t, began, 2*time.Second)
			conn.Send("QPOLICY LIST").Want(`[["pattern" "working*" "reclaim-after" 2000]]`)
			c.Verify()
		})
	}
}

func TestAReclaimSurvivesItsCoordinator(t *testing.T) {
	c, conn := start(t, true)
	jobs, working := c.Key(1, "jobs"), c.Key(2, "working")
	conn.Do("QPOLICY SET working* RECLAIM-AFTER 3600000")
	conn.Do("RPUSH %s a b c", jobs)
	conn.Do("LMOVEM %s %s LEFT RIGHT COUNT 3 OBO", jobs, working)
	conn.Do("QPOLICY SET working* RECLAIM-AFTER 1500")

	// After a read of every shard, the next plan to be applied is half of the reclaim.
	conn.Do("DBSIZE")
	coordinator := c.Leader(slot.Control)
	coordinator.CrashAt("txn-applied")
	coordinator.WaitExit()
	await(t, conn, `["a" "b" "c"]`, "LRANGE %s 0 -1", jobs)
	conn.Send("EXISTS %s", working).Want("0")
}

func TestARenamedListKeepsItsRecords(t *testing.T) {
	c, conn := start(t, false)
	jobs, before, after := c.Key(1, "jobs"), c.Key(2, "working"), c.Key(3, "working")
	conn.Do("QPOLICY SET working* RECLAIM-AFTER 1000")
	conn.Do("RPUSH %s job", jobs)
	began := time.Now()
	conn.Do("RPOPLPUSH %s %s", jobs, before)
	conn.Do("RENAME %s %s", before, after)
	conn.Send("BLPOP %s 0", jobs).Want(`[%q "job"]`, jobs)
	notBefore(t, began, time.Second)
}

// BenchmarkDelay measures how long after its time a waiter gets a delayed element,
// counting from before the QPUSH is sent.
func BenchmarkDelay(b *testing.B) {
	const delay = 30 * time.Millisecond
	c := cluster.Start(b, cluster.Options{})
	producer, consumer := c.Nodes[0].Connect(), c.Nodes[1].Connect()
	var late []time.Duration
	for b.Loop() {
		consumer.Send("BLPOP later 0")
		began := time.Now()
		producer.Do("QPUSH later LEFT DELAY %d ELEMENTS job", delay.Milliseconds())
		consumer.Want(`["later" "job"]`)
		late = append(late, time.Since(began)-delay)
	}
	slices.Sort(late)
	for unit, rank := range map[string]int{"min": 0, "median": len(late) / 2, "p99": len(late) * 99 / 100, "max": len(late) - 1} {
		b.ReportMetric(late[rank].Seconds()*1000, unit+"-ms-late")
	}
}

func TestATrackedMoveRefusesALongSourceName(t *testing.T) {
	c, conn := start(t, false)
	conn.Do("QPOLICY SET working* RECLAIM-AFTER 60000")
	source := "{" + c.Key(1, "jobs") + "}" + strings.Repeat("x", 1024)
	conn.Do("RPUSH %s job", source)
	for _, working := range []string{c.Key(1, "working"), c.Key(2, "working")} {
		if reply := conn.Send("LMOVE %s %s LEFT LEFT", source, working).Receive(); !strings.Contains(reply.Text, "at most 1024 bytes") {
			t.Errorf("got %s", reply)
		}
	}
	conn.Send("LLEN %s", source).Want("1")
}
