package raft

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/raft/link"
	"quolist/raft/link/linktest"
	"quolist/raft/vfs"
	"quolist/raft/wal"
)

const patience = 10 * time.Second

// journal is a state machine that keeps its entries and checks the order in
// which it is called.
type journal struct {
	t testing.TB

	mu       sync.Mutex
	changed  sync.Cond
	entries  [][]byte
	index    uint64
	reign    Reign // zero between reigns
	reigns   int
	restores int
	queue    [][]byte
	gate     chan struct{} // if set, Apply waits for it to close

	forgetful bool // entries are only counted, for benchmarks
	forgotten int
}

func newJournal(t testing.TB) *journal {
	j := &journal{t: t}
	j.changed.L = &j.mu
	return j
}

func (j *journal) update(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f()
	j.changed.Broadcast()
}

func (j *journal) Apply(e Entry) {
	var gate chan struct{}
	if j.update(func() { gate = j.gate }); gate != nil {
		<-gate
	}
	j.update(func() {
		if e.Index <= j.index {
			j.t.Errorf("index %d applied after %d", e.Index, j.index)
		}
		if j.reign.Term != 0 && j.reign.Term != e.Term {
			j.t.Errorf("entry of term %d applied during a reign of term %d", e.Term, j.reign.Term)
		}
		if j.index = e.Index; j.forgetful {
			j.forgotten++
		} else {
			j.entries = append(j.entries, e.Data)
		}
	})
}

func (j *journal) Snapshot() func(io.Writer) error {
	entries := j.all()
	return func(w io.Writer) error { return gob.NewEncoder(w).Encode(entries) }
}

func (j *journal) Restore(r io.Reader) error {
	var entries [][]byte
	err := gob.NewDecoder(r).Decode(&entries)
	j.update(func() { j.entries, j.restores = entries, j.restores+1 })
	return err
}

func (j *journal) Lead(r Reign) {
	j.update(func() {
		if j.reign.Term != 0 || r.Index <= j.index {
			j.t.Errorf("Lead(%v) during %v at index %d", r, j.reign, j.index)
		}
		j.reign, j.reigns = r, j.reigns+1
	})
}

func (j *journal) Follow() {
	j.update(func() {
		if j.reign.Term == 0 {
			j.t.Error("Follow outside a reign")
		}
		j.reign, j.queue = Reign{}, nil
	})
}

func (j *journal) Next() (entry []byte, more bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.reign.Term == 0 {
		j.t.Error("Next outside a reign")
	}
	if len(j.queue) > 0 {
		entry, j.queue = j.queue[0], j.queue[1:]
	}
	return entry, len(j.queue) > 0
}

func (j *journal) all() [][]byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.entries)
}

func (j *journal) has(entry string) bool {
	return slices.ContainsFunc(j.all(), func(e []byte) bool { return string(e) == entry })
}

func (j *journal) counts() (reigns, restores int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.reigns, j.restores
}

func (j *journal) awaitForgotten(n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.forgotten < n {
		j.changed.Wait()
	}
}

// replica is a group and its journal.
type replica struct {
	*Group
	*journal
}

func (r replica) Snapshot() error { return r.Group.Snapshot() }

// propose queues entries, and returns their reign or the zero Reign.
func (r replica) propose(entries ...[]byte) (reign Reign) {
	r.update(func() {
		if reign = r.journal.reign; reign.Term != 0 {
			r.queue = append(r.queue, entries...)
		}
	})
	r.Wake(0)
	return reign
}

// commit reports whether entry was applied within the reign that proposed it.
func (r replica) commit(entry []byte) bool {
	seen := len(r.all())
	reign := r.propose(entry)
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; reign.Term != 0 && r.journal.reign == reign; r.changed.Wait() {
		for ; seen < len(r.entries); seen++ {
			if bytes.Equal(r.entries[seen], entry) {
				return true
			}
		}
	}
	return false
}

func (r replica) confirm() bool {
	result := make(chan bool, 1)
	r.Confirm(func(ok bool) { result <- ok })
	return <-result
}

// node is one life of a process, or none while it is down.
type node struct {
	id   link.ID
	dir  string
	disk *vfs.CrashFS
	mesh *link.Mesh
	host *Host

	mu       sync.Mutex
	replicas map[GroupID]replica
}

func (n *node) replica(id GroupID) replica {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.replicas[id]
}

type options struct {
	nodes, groups int
	founders      int // all the nodes by default
	logBytes      int64
	bare          bool // the real disk, and no proxies
}

// cluster is hosts in this process, on loopback links and crashable disks.
// Node i founds group i, modulo their number.
type cluster struct {
	options
	t     testing.TB
	net   *linktest.Network
	nodes []*node
	boots uint64
	syncs atomic.Int64 // on all the nodes of a bare cluster
}

func newCluster(t testing.TB, o options) *cluster {
	c := &cluster{options: o, t: t}
	if c.founders == 0 {
		c.founders = o.nodes
	}
	var ids []link.ID
	for i := range o.nodes {
		ids = append(ids, link.ID(rune('a'+i)))
		c.nodes = append(c.nodes, &node{id: ids[i], dir: t.TempDir()})
	}
	c.net = linktest.NewNetwork(t, ids...)
	c.net.Bare = o.bare
	t.Cleanup(func() {
		for _, n := range c.nodes {
			c.kill(n)
		}
	})
	for _, n := range c.nodes {
		c.start(n)
	}
	return c
}

func (c *cluster) start(n *node) {
	c.t.Helper()
	if err := c.boot(n); err != nil {
		c.t.Fatalf("start %s: %v", n.id, err)
	}
}

func (c *cluster) boot(n *node) (err error) {
	c.boots++
	log := slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("node", n.id)
	n.disk = vfs.NewCrashFS(c.boots)
	config := Config{Dir: n.dir, FS: n.disk, Log: log, LogBytes: c.logBytes, WAL: wal.Options{SegmentBytes: 64 << 10, CacheBytes: 64 << 10}}
	if c.bare {
		log = nil
		config = Config{Dir: n.dir, WAL: wal.Options{OnSync: func(int, time.Duration) { c.syncs.Add(1) }}}
	}
	n.mesh = c.net.NewMesh(link.Config{Self: n.id, Log: log})
	config.Mesh = n.mesh
	if n.host, err = Open(config); err != nil {
		return err
	}
	n.mesh.Start()
	replicas := make(map[GroupID]replica)
	for id := range GroupID(c.groups) {
		var founders []link.ID
		for i := range c.founders {
			founders = append(founders, c.nodes[(int(id)+i)%c.founders].id)
		}
		if !slices.Contains(founders, n.id) {
			founders = nil
		}
		j := newJournal(c.t)
		g, err := n.host.Start(id, j, founders)
		if err != nil {
			return err
		}
		replicas[id] = replica{g, j}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.replicas = replicas
	return nil
}

// kill is a power cut on all the given nodes at once.
func (c *cluster) kill(nodes ...*node) {
	for _, n := range nodes {
		n.disk.CutAfter(0)
	}
	for _, n := range nodes {
		n.mu.Lock()
		n.replicas = nil
		n.mu.Unlock()
		n.mesh.Close()
		if n.host != nil {
			_ = n.host.Close() // the disk is off
			n.host = nil
		}
	}
}

func (c *cluster) others(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(o *node) bool { return o == n })
}

// leader waits until one of the given nodes, or of all, reigns over a group.
func (c *cluster) leader(id GroupID, among ...*node) (leader *node) {
	c.t.Helper()
	if among == nil {
		among = c.nodes
	}
	c.eventually("a leader", func() bool {
		leader = reigning(id, among)
		return leader != nil
	})
	return leader
}

func reigning(id GroupID, among []*node) *node {
	for _, n := range among {
		if r := n.replica(id); r.Group != nil && r.Status().Leading {
			return n
		}
	}
	return nil
}

// write commits each entry, at least once.
func (c *cluster) write(id GroupID, entries ...string) {
	c.t.Helper()
	for _, e := range entries {
		c.eventually("a commit", func() bool { return c.leader(id).replica(id).commit([]byte(e)) })
	}
}

// fill commits n entries of 4 KiB to group 0.
func (c *cluster) fill(n int) {
	c.t.Helper()
	for i := range n {
		c.write(0, fmt.Sprintf("%4096d", i))
	}
}

// converge waits until every running member of a group has the leader's entries.
func (c *cluster) converge(id GroupID) {
	c.t.Helper()
	c.eventually("equal replicas", func() bool {
		leader := c.leader(id).replica(id)
		s := leader.Status()
		for _, n := range c.nodes {
			i := slices.IndexFunc(s.Members, func(m Member) bool { return m.ID == n.id })
			if r := n.replica(id); r.Group != nil && i >= 0 {
				if !s.Members[i].CaughtUp || r.Status().Applied != s.Last || !slices.EqualFunc(r.all(), leader.all(), bytes.Equal) {
					return false
				}
			}
		}
		return true
	})
}

func (c *cluster) eventually(what string, condition func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if until(ctx, condition) {
		return
	}
	for _, n := range c.nodes {
		for id := range GroupID(c.groups) {
			if r := n.replica(id); r.Group != nil {
				c.t.Logf("%s/%d: %+v", n.id, id, r.Status())
			}
		}
	}
	c.t.Fatalf("timed out waiting for %s", what)
}

// never watches for a while that something does not happen.
func (c *cluster) never(what string, d time.Duration, condition func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	if until(ctx, condition) {
		c.t.Fatalf("unexpected: %s", what)
	}
}

// promptly fails if f needed hashicorp/raft's timers. The finer targets are
// logged rather than checked, because a loaded test machine can miss them.
func (c *cluster) promptly(what string, f func()) {
	c.t.Helper()
	start := time.Now()
	f()
	took := time.Since(start)
	c.t.Logf("%s took %v", what, took.Round(time.Millisecond))
	if took > lastResort*3/4 {
		c.t.Errorf("%s took %v", what, took)
	}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
