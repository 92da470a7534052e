package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/secure"
)

type benchResult struct {
	Workload string   `json:"workload"`
	Addrs    []string `json:"addrs"`
	Rate     float64  `json:"rate"`
	P50      float64  `json:"p50_ms"`
	P99      float64  `json:"p99_ms"`
}

// bench runs quolistctl bench briefly, and checks that each workload got work done.
func bench(t *testing.T, m *cluster.Member, args ...string) (results []benchResult) {
	t.Helper()
	cmd := cluster.Command(t, "quolistctl", append([]string{"bench", "--addr", m.Addr, "--json", "--duration", "300ms"}, args...)...)
	var progress bytes.Buffer
	cmd.Stderr = &progress
	out, err := cmd.Output()
	if err := errors.Join(err, json.Unmarshal(out, &results)); err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}
	for _, r := range results {
		if r.Rate <= 0 || r.P50 <= 0 || r.P99 < r.P50 {
			t.Errorf("implausible result %+v", r)
		}
	}
	return results
}

func TestBenchLeavesOnlyTheUsersKeys(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	node := c.Nodes[0]
	user := node.Connect()
	user.Do("RPUSH celery mine") // a name that the workload uses, under its prefix
	untouched := func(when string) {
		t.Helper()
		if keys, list := user.Do("KEYS *").Strings(), user.Do("LRANGE celery 0 -1").Strings(); len(keys) != 1 || !slices.Equal(list, []string{"mine"}) {
			t.Errorf("%s: the keys are %q and the user's list is %q", when, keys, list)
		}
	}

	if results := bench(t, node, "celery"); len(results) != 1 || results[0].Workload != "celery" || len(results[0].Addrs) != 3 {
		t.Errorf("got %+v, want celery on three nodes", results)
	}
	untouched("after a whole run")

	user.Do("QPOLICY SET * RECLAIM-AFTER 1 MAX-DELIVERIES 1 DEAD-LETTER dead")
	if out, exit := node.Ctl("bench", "safe-queues"); exit != 1 || !strings.Contains(out, "narrow its pattern") {
		t.Errorf("under a policy with dead letters, exit %d:\n%s", exit, out)
	}
	user.Do("QPOLICY DEL *")

	cmd := cluster.Command(t, "quolistctl", "bench", "--addr", node.Addr, "--duration", "1m", "push-pop-16x64")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill() }() // it has ended unless the test failed
	proc.Eventually(t, "the benchmark's keys", func() error {
		if user.Do("DBSIZE").Int < 2 {
			return errors.New("there are none")
		}
		return nil
	})
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("after an interrupt: %v, want exit status 1", err)
	}
	untouched("after an interrupt")

	user.Do("QPOLICY SET quolist-bench:* MAX-LENGTH 100")
	if out, exit := node.Ctl("bench", "push-50x64"); exit != 1 || !strings.Contains(out, "QFULL") {
		t.Errorf("exit %d with %q, want the refusal", exit, out)
	}
	untouched("after an error")

	if out, exit := node.Ctl("bench", "push-51"); exit != 2 {
		t.Errorf("exit %d with %q for an unknown workload", exit, out)
	}
}

func TestBenchLogsInAtTheGivenAddress(t *testing.T) {
	c := secure.Start(t, cluster.Options{Routers: 1})
	router := c.Routers[0]
	results := bench(t, router, append(c.CtlFlags, "--direct", "push-50")...)
	if len(results) != 1 || !slices.Equal(results[0].Addrs, []string{router.Addr}) {
		t.Errorf("got %+v, want one result from %s", results, router.Addr)
	}
}

func TestBenchRefusesToHarmOthers(t *testing.T) {
	small := cluster.Start(t, cluster.Options{Nodes: 1, Args: []string{"--max-memory", "48mb"}}).Nodes[0]
	for _, args := range [][]string{{"bench"}, {"bench", "--direct"}} {
		if out, exit := small.Ctl(args...); exit != 1 || !strings.Contains(out, "memory limit") {
			t.Errorf("%s with little memory: exit %d:\n%s", args, exit, out)
		}
	}
	tunnelled := cluster.Start(t, cluster.Options{Nodes: 1, Args: []string{"--advertise", small.Addr}}).Nodes[0]
	if out, exit := tunnelled.Ctl("bench"); exit != 1 || !strings.Contains(out, "another cluster") {
		t.Errorf("with another cluster at the advertised address: exit %d:\n%s", exit, out)
	}
}
