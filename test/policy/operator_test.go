package policy

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
)

// ctl runs quolistctl, which must exit as given and print the given text.
func ctl(t *testing.T, c *cluster.Cluster, wantExit int, want, format string, args ...any) {
	t.Helper()
	out, exit := c.Nodes[0].Ctl(client.Line(format, args...)...)
	if exit != wantExit || !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
		t.Fatalf("%s: exit %d and %q, want %d and %q", fmt.Sprintf(format, args...), exit, out, wantExit, want)
	}
}

func TestPolicyCommands(t *testing.T) {
	c, _ := start(t, false)
	ctl(t, c, 0, "working:* 30s 5 dead - - -", "policy set working:* --reclaim-after 30s --max-deliveries 5 --dead-letter dead")
	ctl(t, c, 0, `{"id_window":1500,"pattern":"jobs"}`, "--json policy set jobs --id-window 1500")
	ctl(t, c, 0, "jobs - - - - 1.5s -", "policy get jobs")
	ctl(t, c, 1, "must be given together", "policy set jobs --max-deliveries 5")
	ctl(t, c, 2, "at least one option", "policy set jobs")
	ctl(t, c, 0, "deleted", "policy delete jobs")
	ctl(t, c, 1, "no policy", "policy delete jobs")
	ctl(t, c, 1, "no policy", "policy get jobs")
	ctl(t, c, 0, `[{"dead_letter":"dead","max_deliveries":5,"pattern":"working:*","reclaim_after":30000}]`, "--json policy list")
}

func TestRedriveStopsAtMaxLength(t *testing.T) {
	c, conn := start(t, false)
	dead, jobs := c.Key(1, "dead"), c.Key(2, "jobs")
	conn.Do("RPUSH %s a b c d e", dead)
	conn.Do("QPOLICY SET %s MAX-LENGTH 3", jobs)
	ctl(t, c, 1, "stopped after 3 elements", "queue redrive %s %s", dead, jobs)
	conn.Send("RPOP %s 5", jobs).Want(`["a" "b" "c"]`)
	ctl(t, c, 0, "moved 2 elements", "queue redrive %s %s --right", dead, jobs)
	conn.Send("LRANGE %s 0 -1", jobs).Want(`["d" "e"]`)
}

func TestRedriveKeepsTheOrderOfALongList(t *testing.T) {
	c, conn := start(t, false)
	dead, jobs := c.Key(1, "dead"), c.Key(2, "jobs")
	push := []string{"RPUSH", dead}
	for i := range 10_000 {
		push = append(push, strconv.Itoa(i))
	}
	conn.Pipeline(push)
	want := conn.Do("LRANGE %s 0 9000", dead).String()
	conn.Do("QPOLICY SET %s MAX-LENGTH 9001", jobs)
	ctl(t, c, 1, "stopped after 9001 elements", "queue redrive %s %s --right", dead, jobs)
	if got := conn.Do("LRANGE %s 0 -1", jobs).String(); got != want {
		t.Errorf("got %.100s, want %.100s", got, want)
	}
	conn.Send("LLEN %s", dead).Want("999")
}

// timers is one of each thing that a list under a policy can have.
type timers struct {
	jobs, working, later string
	began                time.Time
}

const timersTime = 3 * time.Second

func setTimers(c *cluster.Cluster, conn *client.Tester) timers {
	s := timers{c.Key(1, "jobs"), c.Key(2, "working"), c.Key(2, "later"), time.Now()}
	conn.Do("QPOLICY SET working* RECLAIM-AFTER %d MAX-LENGTH 1", timersTime.Milliseconds())
	conn.Do("QPUSH %s LEFT ID once DELAY %d ELEMENTS delayed", s.later, timersTime.Milliseconds())
	conn.Do("RPUSH %s job", s.jobs)
	conn.Do("RPOPLPUSH %s %s", s.jobs, s.working)
	return s
}

func (s timers) check(t *testing.T, conn *client.Tester) {
	t.Helper()
	conn.Send("QPUSH %s LEFT ID once ELEMENTS again", s.later).Want("0")
	wantFull(t, conn.Send("RPUSH %s a b", s.working).Receive())
	conn.Send("BLPOP %s 0", s.later).Want(`[%q "delayed"]`, s.later)
	notBefore(t, s.began, timersTime)
	conn.Send("BRPOPLPUSH %s %s 0", s.jobs, s.working).Want(`"job"`)
	if pending := conn.Do("QPENDING %s", s.working).Elems; len(pending) != 1 || pending[0].Elems[3].Int != 2 {
		t.Fatalf("got %v, want one element on its second delivery", pending)
	}
}

func TestEverythingMovesToANewShard(t *testing.T) {
	c, conn := start(t, false)
	s := setTimers(c, conn)
	before := c.Status()
	ctl(t, c, 0, "", "shard add --yes")
	added := c.Status().Shards[len(before.Shards)].ID
	ctl(t, c, 0, "", "slot move %s --to %d --yes", before.Shard(2).Slots, added)
	s.check(t, conn)
	c.Verify()
}

func TestEverythingIsInABackup(t *testing.T) {
	c, conn := start(t, false)
	s := setTimers(c, conn)
	file := filepath.Join(t.TempDir(), "backup")
	ctl(t, c, 0, "1 keys", "backup save %s", file)
	restored := cluster.Start(t, cluster.Options{Nodes: 1, Args: []string{"--shards", "3"}})
	ctl(t, restored, 0, "restored", "backup restore %s", file)
	s.check(t, restored.Nodes[0].Connect())
}
