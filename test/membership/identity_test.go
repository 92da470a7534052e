package membership

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"quolist/raft/vfs"
	"quolist/raft/wal"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/secure"
)

func TestWipedNodeReplacesItself(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	before, check := c.Status(), pushing(t, c, c.Nodes[1])
	c.Nodes[0].Wipe()
	c.Nodes[0].Start()
	c.WaitReplaced(c.Nodes[0], before)
	check()
	c.Verify()
}

func TestSecondProcessWithALiveNameIsRefused(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	before, twin := c.Status(), c.AddNode()
	twin.Args = []string{"--name", "n2"}
	twin.Start()
	wantFailure(t, twin, `a node named "n2" is already running`)
	if after := c.WaitHealthy(); !slices.Equal(after.Nodes, before.Nodes) {
		t.Errorf("the nodes went from %v to %v", before.Nodes, after.Nodes)
	}
}

func TestNodeOfAnotherClusterIsRefused(t *testing.T) {
	ours, theirs := cluster.Start(t, cluster.Options{Nodes: 1}), cluster.Start(t, cluster.Options{Nodes: 1})
	stranger := theirs.Nodes[0]
	stranger.Args = []string{"--join", ours.Nodes[0].PeerAddr}
	stranger.Restart()
	waitLog(t, stranger, "incompatible peer")
	if n, m := len(ours.WaitHealthy().Nodes), len(theirs.WaitHealthy().Nodes); n != 1 || m != 1 {
		t.Errorf("the clusters have %d and %d nodes", n, m)
	}
}

func TestEveryNodeReturnsAtANewAddress(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Args: []string{"--peer-secret-file", secure.File(t, "shared by the test cluster")}})
	c.Nodes[0].Connect().Send("RPUSH q x").Want("1")
	c.KillAll()
	addrs := proc.FreeAddrs(t, len(c.Nodes))
	for i, m := range c.Nodes {
		m.Args = append(m.Args, "--peer-listen", addrs[i], "--peer-advertise", addrs[i],
			"--join", strings.Replace(addrs[0], "127.0.0.1", "localhost", 1))
	}
	c.StartAll()
	c.Nodes[2].Connect().Send("LPOP q").Want(`"x"`)
}

// damageLog flips a bit early in a stopped node's log, and returns the file.
func damageLog(t *testing.T, m *cluster.Member) (path string, content []byte) {
	t.Helper()
	spans, err := wal.Live(vfs.OS{}, filepath.Join(m.DataDir, "raft", "log"))
	if err != nil {
		t.Fatal(err)
	}
	span := spans[len(spans)-1]
	return span.Path, flipBit(t, span.Path, span.End/2)
}

func flipBit(t *testing.T, path string, offset int64) (content []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		content[offset] ^= 1
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestDamagedNodeIsRebuiltOnlyIfTheOthersHaveAMajority(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Faults: true})
	before, damaged := c.Status(), c.Nodes[0]
	damaged.Connect().Send("RPUSH q x").Want("1")
	c.Nodes[1].Terminate()
	damaged.Terminate()
	path, content := damageLog(t, damaged)

	damaged.Start()
	wantFailure(t, damaged, "cannot rebuild from peers")
	if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, content) {
		t.Fatalf("the damaged file was not left alone: %v", err)
	}

	c.StartAll()
	c.WaitReplaced(damaged, before)
	damaged.Connect().Send("LRANGE q 0 -1").Want(`["x"]`)
	c.Verify()
	if kept, _ := filepath.Glob(filepath.Join(damaged.DataDir, "damaged-*", "log", filepath.Base(path))); len(kept) != 1 {
		t.Errorf("the damaged file was not kept: %v", kept)
	}
}

// The leader finds its snapshot damaged only when it sends it to a new node.
func TestDamageFoundWhileRunningIsNotPassedOn(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Args: []string{"--shards", "1", "--replicas", "4"}})
	before, damaged := c.Status(), c.Leader(1)
	router := c.Others(damaged)[0].Connect()
	router.Send("RPUSH q %s", strings.Repeat("x", 4096)).Want("1")
	damaged.Snapshot()
	snapshots, _ := filepath.Glob(filepath.Join(damaged.DataDir, "raft", "snapshots", "1", "*.snap"))
	if len(snapshots) != 1 {
		t.Fatalf("snapshots: %v", snapshots)
	}
	flipBit(t, snapshots[0], 2048)

	joiner := c.AddNode()
	joiner.Start()
	before.Nodes = append(before.Nodes, cluster.Node{Name: joiner.Name})
	c.WaitReplaced(damaged, before)
	c.Verify()
	damaged.Connect().Send("LPOP q").Want("%q", strings.Repeat("x", 4096))
}
