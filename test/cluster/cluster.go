// Package cluster runs real quolist processes on loopback and injects faults.
//
// It knows only what an operator knows: flags, signals, the status report and,
// for binaries built with the "faults" tag, the fault files. Methods fail the
// test instead of returning errors, so they belong to the test's goroutine.
// A process that ends without having been told to fails the test too, and a
// failed test keeps every process's log under test/failures.
//
// The go command cannot see that these tests depend on the server's source, so
// run them with -count=1.
package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"quolist/test/proc"
)

// Options describe a cluster. The zero value is three default nodes.
type Options struct {
	Nodes   int      // founding nodes, named n1, n2, ...
	Routers int      // dataless routers, named r1, r2, ...
	Args    []string // more flags for every node, such as --shards

	// Faults runs the binaries that obey CrashAt, SetDisk and the like, and
	// for which Kill is also a power cut.
	Faults bool

	// Partitions sends peer traffic through proxies, so that Cut works. It
	// needs Linux and costs some speed.
	Partitions bool
}

// Cluster is a set of processes that live until the test ends.
type Cluster struct {
	Nodes   []*Member
	Routers []*Member

	t       proc.T
	options Options
	dir     string
	join    string // the founders' advertised peer addresses
	network network

	mu      sync.Mutex // the proxies read members from other goroutines
	members []*Member
}

// Start founds a cluster and returns once it is healthy.
func Start(t proc.T, options Options) *Cluster {
	t.Helper()
	c := New(t, options)
	c.StartAll()
	return c
}

// New lays out a cluster without starting its processes.
func New(t proc.T, options Options) *Cluster {
	t.Helper()
	options.Nodes = cmp.Or(options.Nodes, 3)
	c := &Cluster{t: t, options: options, dir: t.TempDir()}
	t.Cleanup(c.close)
	var founders []string
	for range options.Nodes {
		founders = append(founders, c.AddNode().PeerAddr)
	}
	c.join = strings.Join(founders, ",")
	for range options.Routers {
		c.AddRouter()
	}
	return c
}

// AddNode lays out one more node, which joins when it is started.
func (c *Cluster) AddNode() *Member {
	c.t.Helper()
	m := c.add("n" + strconv.Itoa(len(c.Nodes)+1))
	m.DataDir = filepath.Join(c.dir, m.Name)
	m.Args = slices.Clone(c.options.Args)
	c.Nodes = append(c.Nodes, m)
	return m
}

// AddRouter lays out one more router, which joins when it is started.
func (c *Cluster) AddRouter() *Member {
	c.t.Helper()
	m := c.add("r" + strconv.Itoa(len(c.Routers)+1))
	c.Routers = append(c.Routers, m)
	return m
}

func (c *Cluster) add(name string) *Member {
	c.t.Helper()
	m := &Member{
		Name:       name,
		Addr:       proc.FreeAddr(c.t),
		HTTPAddr:   proc.FreeAddr(c.t),
		peerListen: proc.FreeAddr(c.t),
		cluster:    c,
	}
	m.PeerAddr = m.peerListen
	if c.options.Partitions {
		m.PeerAddr = proc.FreeAddr(c.t)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = append(c.members, m)
	return m
}

// Members returns every node and router.
func (c *Cluster) Members() []*Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.members)
}

// Others returns the nodes other than m.
func (c *Cluster) Others(m *Member) []*Member {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(other *Member) bool { return other == m })
}

// Node returns the node with the given name.
func (c *Cluster) Node(name string) *Member {
	c.t.Helper()
	i := slices.IndexFunc(c.Nodes, func(m *Member) bool { return m.Name == name })
	if i < 0 {
		c.t.Fatalf("no node is named %q", name)
	}
	return c.Nodes[i]
}

// StartAll starts whatever is not running and waits until the cluster is
// healthy and every process serves.
func (c *Cluster) StartAll() {
	c.t.Helper()
	for _, m := range c.Members() {
		if !m.Running() {
			m.Start()
		}
	}
	for _, m := range c.Members() {
		m.WaitReady()
	}
	c.WaitHealthy()
}

// KillAll kills every process at the same moment: all are frozen before the
// first one dies, so none reacts to another's death.
func (c *Cluster) KillAll() {
	running := slices.DeleteFunc(c.Members(), func(m *Member) bool { return !m.Running() })
	for _, m := range running {
		m.Freeze()
	}
	for _, m := range running {
		m.Kill()
	}
}

// Save keeps data beside the logs if the test fails.
func (c *Cluster) Save(name string, data []byte) {
	c.t.Helper()
	if err := os.WriteFile(c.artifact(name), data, 0o600); err != nil {
		c.t.Errorf("%v", err)
	}
}

// artifact returns the path of a file that is kept if the test fails.
func (c *Cluster) artifact(name string) string {
	dir := filepath.Join(c.dir, "artifacts")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		c.t.Errorf("%v", err)
	}
	return filepath.Join(dir, name)
}

func (c *Cluster) close() {
	for _, m := range c.Members() {
		if err := m.crashed(); err != nil {
			c.t.Errorf("%v", err)
		}
	}
	if c.t.Failed() {
		for _, m := range c.Members() {
			m.dumpGoroutines()
		}
	}
	c.KillAll()
	c.Heal() // lets the proxies' goroutines end
	if c.t.Failed() {
		c.keepArtifacts()
	}
}

func (c *Cluster) keepArtifacts() {
	module, err := root()
	name := fmt.Sprintf("%s-%s", strings.ReplaceAll(c.t.Name(), "/", "-"), time.Now().Format("150405.000"))
	dir := filepath.Join(module, "test", "failures", name)
	if err == nil {
		err = os.CopyFS(dir, os.DirFS(c.artifact("")))
	}
	if err != nil {
		c.t.Errorf("keep logs: %v", err)
		return
	}
	c.t.Logf("logs are in %s", dir)
}
