package membership

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"quolist/engine/slot"
	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

const tokens = 200

// shuffling keeps tokens moving among keys, by command and by script, until the
// function that it returns is called.
func shuffling(t *testing.T, m *cluster.Member, keys []string) (stop func()) {
	const script = `local x = redis.call('LPOP', KEYS[1]) if x then redis.call('RPUSH', KEYS[2], x) end`
	m.Connect().Pipeline(numbers(0, tokens, "RPUSH", keys[0]))
	var stopped atomic.Bool
	var movers sync.WaitGroup
	for i := range uint64(4) {
		conn, random := m.Connect().Conn, rand.New(rand.NewPCG(proc.Seed(t), i))
		movers.Go(func() {
			for !stopped.Load() {
				from, to := keys[random.IntN(len(keys))], keys[random.IntN(len(keys))]
				if _, err := conn.Pipeline(client.Line("LMOVE %s %s LEFT RIGHT", from, to), []string{"EVAL", script, "2", from, to}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	stop = func() { stopped.Store(true); movers.Wait() }
	t.Cleanup(stop)
	return stop
}

func wantEveryTokenOnce(t *testing.T, conn *client.Tester, keys []string) {
	t.Helper()
	var got []string
	for _, key := range keys {
		got = append(got, conn.Do("LRANGE %s 0 -1", key).Strings()...)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(numbers(0, tokens)))) {
		t.Fatalf("there are %d tokens: %v", len(got), got)
	}
}

func TestBackupOfMovingTokensRestoresEachOnce(t *testing.T) {
	t.Parallel()
	source := cluster.Start(t, cluster.Options{Routers: 1})
	router, keys, dir := source.Routers[0], source.Keys("tokens"), t.TempDir()
	conn, big := router.Connect(), strings.Repeat("\x00\xffbig", 1<<20)
	conn.Pipeline([]string{"RPUSH", "big", big, "small"}, client.Line("HSET h f v"), client.Line("SET s v EX 1000"),
		client.Line("QPOLICY SET capped MAX-LENGTH 1"), client.Line("QPUSH capped RIGHT DELAY 1000000 ELEMENTS later"),
		client.Line("SELECT 7"), client.Line("ZADD z 1.5 m"))
	wantCtl(t, router, "config set unconfirmed-pops drop", 0, "done")
	stop := shuffling(t, router, keys)
	var files []string
	for i := range 4 {
		files = append(files, filepath.Join(dir, strconv.Itoa(i)))
		wantCtl(t, source.Members()[i], "backup save "+files[i], 0, "saved")
	}
	stop()
	if info, err := os.Stat(files[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", info, err)
	}
	wantCtl(t, router, "backup restore "+files[0], 1, "only into an empty")
	source.KillAll()
	wantCtl(t, router, "backup save "+files[0], 1, "is quolist running")
	wantCtl(t, router, "backup verify "+files[0], 0, "ok")
	if left, err := os.ReadDir(dir); err != nil || len(left) != len(files) {
		t.Fatalf("a failed save left %v, %v", left, err)
	}

	target := cluster.Start(t, cluster.Options{Nodes: 1, Args: []string{"--shards", "7"}})
	n1 := target.Nodes[0]
	conn = n1.Connect()
	wantDamageRefused(t, n1, files[0])
	for _, file := range files {
		conn.Do("FLUSHALL")
		wantCtl(t, n1, "backup restore "+file, 0, "restored")
		wantEveryTokenOnce(t, conn, keys)
	}
	if got := conn.Do("LRANGE big 0 -1").Strings(); !slices.Equal(got, []string{big, "small"}) {
		t.Fatal("the big list differs")
	}
	conn.Send("HGET h f").Want(`"v"`)
	conn.Send("EXPIRE s 2000 GT").Want("1") // which a key with no expiry refuses
	if r := conn.Send("RPUSH capped x").Receive(); !strings.HasPrefix(r.Text, "QFULL") {
		t.Fatalf("the policy or the delayed element is gone: %v", r)
	}
	conn.Do("SELECT 7")
	conn.Send("ZSCORE z m").Want(`"1.5"`)
	wantCtl(t, n1, "config get unconfirmed-pops", 0, "drop")
}

// wantDamageRefused tries damaged copies of a backup on quolistctl, and on the
// cluster's own check behind it.
func wantDamageRefused(t *testing.T, m *cluster.Member, file string) {
	t.Helper()
	whole, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	flipped, path, conn := slices.Clone(whole), filepath.Join(t.TempDir(), "damaged"), m.Connect()
	flipped[len(whole)-20] ^= 1
	for _, data := range [][]byte{flipped, whole[:len(whole)-1]} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		wantCtl(t, m, "backup verify "+path, 1, "damaged")
		wantCtl(t, m, "backup restore "+path, 1, "nothing was changed")
		stream := strings.Split(conn.Do("QUOLIST BACKUP RESTORE unchecked").Text, `"`)[3]
		replies, err := conn.Conn.Pipeline(
			[]string{"QUOLIST", "BACKUP", "WRITE", stream, "0", string(data)},
			[]string{"QUOLIST", "BACKUP", "WRITE", stream, strconv.Itoa(len(data)), ""})
		if err != nil || !replies[1].IsError() || !strings.Contains(replies[0].Text+replies[1].Text, "damaged") {
			t.Fatalf("the cluster answered %v, %v", replies, err)
		}
		conn.Send("DBSIZE").Want("0")
	}
}

func TestInterruptedBackupStartsAgain(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{Routers: 1, Faults: true})
	keys, file, conn := c.Keys("tokens"), filepath.Join(t.TempDir(), "backup"), c.Routers[0].Connect()
	shuffling(t, c.Routers[0], keys)()
	for _, step := range [][2]string{{"backup-saving", "save"}, {"backup-loaded", "restore"}, {"backup-restored", "restore"}} {
		// The node that dies is also the one that quolistctl talks to.
		leader := c.Leader(slot.Control)
		c.Change("TRANSFER-LEADER 0 %s", leader.Name)
		leader.CrashAt(step[0])
		wantCtl(t, leader, "backup "+step[1]+" "+file, 0, "starting again")
		leader.WaitExit()
		c.StartAll()
		wantEveryTokenOnce(t, conn, keys)
		conn.Do("FLUSHALL")
	}
	c.Verify()
}
