package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

const mib = 1 << 20

func hugeElement() string {
	data := make([]byte, 64*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return string(data)
}

func TestHugeElementSurvivesARestart(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	keys, element := c.Keys("q"), hugeElement()
	c.Nodes[0].Connect().Pipeline([]string{"RPUSH", keys[1], element})
	c.KillAll()
	c.StartAll()
	if got := c.Nodes[1].Connect().Do("BLPOP %s %s 0", keys[0], keys[1]).Strings(); !slices.Equal(got, []string{keys[1], element}) {
		t.Fatalf("popped %.40q", got)
	}
	c.Verify()
}

func TestFullClusterRefusesPushesAndDrains(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Args: []string{"--max-memory", "4MiB"}})
	keys, conn := c.Keys("q"), c.Nodes[0].Connect()
	first, second, sameShard := keys[0], keys[1], c.Key(1, "other")
	element := strings.Repeat("x", 32<<10)
	refused := func(commands ...[]string) bool {
		replies, err := conn.Conn.Pipeline(commands...)
		if err != nil {
			t.Fatal(err)
		}
		return slices.ContainsFunc(replies, func(r client.Reply) bool {
			return r.IsError() && strings.Contains(r.Text, "OOM command not allowed when used memory > 'maxmemory'.")
		})
	}
	conn.Do("RPUSH %s a b c d e f g", second)
	pushed := 0
	// One write far past the limit, so that the small pops below stay above it.
	for _, batch := range []int{100, 100} {
		if refused(append([]string{"RPUSH", first}, slices.Repeat([]string{element}, batch)...)) {
			t.Fatalf("refused at %d bytes", pushed*len(element))
		}
		pushed += batch
	}
	for _, key := range keys {
		proc.Eventually(t, "a refusal for "+key, func() error {
			if !refused([]string{"LPUSHX", "{" + key + "}none", "x"}) {
				return errors.New("writes are still accepted")
			}
			return nil
		})
	}

	for _, work := range [][][]string{
		{{"RPUSH", first, "x"}},
		{{"MSET", keys[2], "x", keys[3], "x"}},
		{{"MULTI"}, {"RPUSH", second, "x"}, {"RPUSH", keys[2], "x"}, {"EXEC"}},
		{{"EVAL", "return redis.call('RPUSH', KEYS[1], 'x')", "1", second}},
	} {
		if !refused(work...) {
			t.Errorf("%q was not refused", work)
		}
	}
	conn.Send("EXISTS %s %s", keys[2], keys[3]).Want("0")
	conn.Send("LPOP %s", second).Want(`"a"`)
	conn.Send("BLPOP %s %s 0", keys[2], second).Want(`[%q "b"]`, second)
	conn.Send("LMOVE %s %s LEFT RIGHT", second, sameShard).Want(`"c"`)
	conn.Send("BLMOVE %s %s LEFT RIGHT 0", second, sameShard).Want(`"d"`)
	conn.Send("LMOVE %s %s RIGHT LEFT", sameShard, first).Want(`"d"`)
	conn.Send("RENAME %s %s", second, keys[3]).Want("OK")
	conn.Send("LRANGE %s 0 -1", keys[3]).Want(`["e" "f" "g"]`)
	conn.Send("LLEN %s", first).Want("%d", pushed+1)
	c.Verify()

	conn.Do("LPOP %s %d", first, pushed)
	proc.Eventually(t, "room for a push", func() error {
		_, err := client.Once(c.Nodes[0].Addr, proc.Patience, "RPUSH", second, "x")
		return err
	})
	c.Verify()
}

// Senders that never wait for replies must be held back by their sockets.
func TestOverloadSlowsSendersDown(t *testing.T) {
	const (
		size    = 16 << 10
		enough  = 16 * mib / size
		backlog = 64 * mib / size // far more than a socket's buffers and one round hold
	)
	c := cluster.Start(t, cluster.Options{Faults: true})
	for _, m := range c.Nodes {
		m.SetDisk("slow 50ms")
	}
	var clients sync.WaitGroup
	for i, key := range c.Keys("k")[:len(c.Nodes)] {
		conn := c.Nodes[i].Connect().Conn
		var sent atomic.Int64
		clients.Go(func() {
			command := client.Append(nil, "SET", key, strings.Repeat("x", size))
			for conn.SendRaw(command) == nil && sent.Add(1) < 2*backlog {
				continue
			}
		})
		clients.Go(func() {
			defer conn.Close()
			for answered := range int64(enough) {
				if r, err := conn.Receive(); err != nil || r.IsError() {
					t.Errorf("reply %d: %v, %v", answered, r, err)
					return
				}
				if ahead := sent.Load() - answered; ahead > backlog {
					t.Errorf("%d MiB were taken in and not answered", ahead*size/mib)
					return
				}
			}
		})
	}
	clients.Wait()
}

func TestDiskUseFollowsLiveDataNotTraffic(t *testing.T) {
	const (
		traffic = 512 * mib
		ceiling = 256 * mib // the log's budget of 128 MiB, and spare segments
	)
	c := cluster.Start(t, cluster.Options{})
	keys, conn := c.Keys("q"), c.Nodes[0].Connect()
	idle, busy := keys[0], keys[1:]
	conn.Do("RPUSH %s kept", idle) // its shard must not pin the log
	batch := slices.Repeat([]string{strings.Repeat("x", mib/16)}, 16)
	for i := range traffic / mib {
		key := busy[i%len(busy)]
		conn.Pipeline(append([]string{"RPUSH", key}, batch...), client.Line("LPOP %s %d", key, len(batch)))
	}
	for _, m := range c.Nodes {
		proc.Eventually(t, m.Name+" to reclaim its disk", func() error {
			used, err := diskUse(m.DataDir)
			if err == nil && used > ceiling {
				err = fmt.Errorf("it uses %d MiB", used/mib)
			}
			return err
		})
	}
	c.KillAll()
	c.StartAll()
	c.Nodes[0].Connect().Send("LRANGE %s 0 -1", idle).Want(`["kept"]`)
}

func diskUse(dir string) (used int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			used += info.Size()
		}
		return err
	})
	return used, err
}
