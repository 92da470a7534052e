package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// program is a quolist started with exactly the test's arguments.
type program struct {
	*proc.Process
	t   *testing.T
	log string
}

func launch(t *testing.T, args ...string) program {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	process, err := proc.Start(cluster.Command(t, "quolist", args...), log)
	if err != nil {
		t.Fatal(err)
	}
	p := program{process, t, log}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("quolist %s printed:\n%s", args[0], p.output())
		}
	})
	return p
}

func (p program) output() string {
	output, err := os.ReadFile(p.log)
	if err != nil {
		p.t.Error(err)
	}
	return string(output)
}

func (p program) wantExit(status int) {
	p.t.Helper()
	select {
	case <-p.Exited():
	case <-time.After(proc.Patience):
		p.t.Fatal("quolist did not exit")
	}
	if state := p.State(); state.ExitCode() != status {
		p.t.Fatalf("got %v, want exit status %d", state, status)
	}
}

func TestDevClusterStopsOnCtrlCAndKeepsItsData(t *testing.T) {
	t.Parallel()
	dir, addr := t.TempDir(), proc.FreeAddrs(t, 3)[0]
	for round := 1; round <= 2; round++ {
		dev := launch(t, "dev", "--data-dir", dir, "--listen", addr)
		proc.Eventually(t, "commands to try", func() error {
			if dev.Running() && !strings.Contains(dev.output(), "redis-cli") {
				return errors.New("none yet")
			}
			return nil
		})
		client.Connect(t, addr).Send("RPUSH q x").Want("%d", round)
		status, err := cluster.StatusAt(addr)
		if err != nil || len(status.Nodes) != 3 {
			t.Fatalf("got %+v, %v; want three nodes", status, err)
		}

		client.Connect(t, addr).Send("BLPOP empty 0") // must not hold the exit up
		dev.Signal(syscall.SIGINT)
		dev.wantExit(0)
		for _, node := range status.Nodes {
			if _, err := client.Once(node.ClientAddr, time.Second, "PING"); !errors.Is(err, syscall.ECONNREFUSED) {
				t.Errorf("%s after Ctrl-C: got %v, want a refused connection", node.Name, err)
			}
		}
	}
}

func TestBareNodeIsADurableClusterAndLocksItsDirectory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	bare := func() []string {
		return []string{
			"node", "--listen", proc.FreeAddr(t), "--data-dir", dir,
			"--peer-listen", proc.FreeAddr(t), "--http-listen", proc.FreeAddr(t),
		}
	}
	args := bare()
	addr := args[2]
	for round := 1; round <= 2; round++ {
		node := launch(t, args...)
		proc.Eventually(t, "the node to serve", func() error {
			_, err := client.Once(addr, proc.Patience, "DBSIZE")
			return err
		})
		second := launch(t, bare()...)
		second.wantExit(1)
		if !strings.Contains(second.output(), dir) {
			t.Error("the refusal does not name the directory")
		}
		client.Connect(t, addr).Send("RPUSH q x").Want("%d", round)
		node.Kill()
	}
}

func TestFoundingSpreadsLeaders(t *testing.T) {
	t.Parallel()
	c := cluster.Start(t, cluster.Options{})
	c.WaitStatus("every node to lead a data shard", func(s cluster.Status) bool {
		leaders := map[string]bool{}
		for _, shard := range s.Shards[1:] {
			leaders[shard.Leader] = true
		}
		return s.Healthy && len(leaders) == len(c.Nodes)
	})
}

func TestStatusExitsWithTheClustersHealth(t *testing.T) {
	t.Parallel()
	c, router := start(t, cluster.Options{})
	want := func(exit, tolerated int) {
		t.Helper()
		proc.Eventually(t, fmt.Sprintf("exit status %d with %d failures tolerated", exit, tolerated), func() error {
			var status cluster.Status
			output, got := router.Ctl("--json", "status")
			err := json.NewDecoder(strings.NewReader(output)).Decode(&status)
			if err != nil || got != exit || status.FailuresTolerated != tolerated || status.Healthy != (exit == 0) {
				return fmt.Errorf("exit status %d after %s", got, output)
			}
			return nil
		})
		output, got := router.Ctl("status")
		for _, node := range c.Nodes {
			if got != exit || !strings.Contains(output, node.Name) {
				t.Fatalf("want exit status %d and a line for %s, got %d after\n%s", exit, node.Name, got, output)
			}
		}
	}

	want(0, 1)
	c.Nodes[0].Kill()
	want(3, 0)
	c.Nodes[1].Kill()
	want(3, 0)
	c.StartAll()
	want(0, 1)

	if output, exit := router.Ctl("no-such-noun"); exit != 2 {
		t.Errorf("bad usage: exit status %d, want 2, after\n%s", exit, output)
	}
	router.Kill()
	if output, exit := router.Ctl("status"); exit != 1 {
		t.Errorf("no server: exit status %d, want 1, after\n%s", exit, output)
	}
}
