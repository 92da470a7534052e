package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

var termKey = []byte("term")

// groupModel is what one group should hold. Terms are unique to an entry.
type groupModel struct {
	entries  []*hraft.Log
	term     uint64
	released uint64
}

type model [3]groupModel

func (g groupModel) String() string {
	text := fmt.Sprintf("{term %d, released %d:", g.term, g.released)
	for _, e := range g.entries {
		text += fmt.Sprintf(" %d/%d", e.Index, e.Term)
	}
	return text + "}"
}

func (g groupModel) before(index uint64) []*hraft.Log {
	return slices.DeleteFunc(slices.Clone(g.entries), func(e *hraft.Log) bool { return e.Index >= index })
}

// matches reports whether got is g, less any of the entries up to released.
func (g groupModel) matches(got groupModel, released uint64) bool {
	trimmed := len(g.entries) - len(got.entries)
	if g.term != got.term || trimmed < 0 || trimmed > 0 && g.entries[trimmed-1].Index > released {
		return false
	}
	return slices.EqualFunc(g.entries[trimmed:], got.entries, func(a, b *hraft.Log) bool {
		return a.Index == b.Index && a.Term == b.Term && bytes.Equal(a.Data, b.Data)
	})
}

func readModel(t *testing.T, l *Log) (m model) {
	t.Helper()
	for id := range m {
		s := l.Group(uint32(id))
		m[id].term, _ = s.GetUint64(termKey)
		for i, last := bounds(s); i != 0 && i <= last; i++ {
			e := new(hraft.Log)
			must(t, s.GetLog(i, e))
			m[id].entries = append(m[id].entries, e)
		}
	}
	return m
}

// crashRun drives a log through random changes and power cuts. After each cut
// the log must be in a state that it passed through since its last Sync.
type crashRun struct {
	rand    *rand.Rand
	now     model
	history []model // from the last state known to be durable
	serial  uint64
}

func (c *crashRun) note() { c.history = append(c.history, c.now) }

func (c *crashRun) synced(err error) error {
	if err == nil {
		c.history = []model{c.now}
	}
	return err
}

func (c *crashRun) step(l *Log) error {
	id := c.rand.IntN(len(c.now))
	g, s := &c.now[id], l.Group(uint32(id))
	next := g.released + 1
	if n := len(g.entries); n > 0 {
		next = g.entries[n-1].Index + 1
	}
	unreleased := next - min(next, g.released+1)
	c.serial++
	switch p := c.rand.IntN(100); {
	case p < 50:
		if p < 2 { // Jump, as after a snapshot install.
			next += 1 + c.rand.Uint64N(9)
			g.entries = nil
			c.note()
		}
		sizes := []int{1, 100, 100, 3000, 3000, 3 * minSegmentBytes}
		e := entry(next, c.serial, c.rand.IntN(sizes[c.rand.IntN(len(sizes))]))
		g.entries = append(g.before(next), e)
		c.note()
		return s.StoreLog(e)
	case p < 55 && unreleased > 1:
		from := next - 1 - c.rand.Uint64N(unreleased-1)
		g.entries = g.before(from)
		c.note()
		return s.DeleteRange(from, next-1)
	case p < 62:
		g.term = c.serial
		c.note()
		return c.synced(s.SetUint64(termKey, g.term))
	case p < 63:
		g.entries = nil
		c.note()
		return s.DeleteRange(0, next)
	case p < 69:
		return s.unreleased().carry()
	case p < 82:
		// A snapshot may cover entries that this node has not synced yet.
		g.released = max(g.released, next-1-c.rand.Uint64N(min(next, 2)))
		s.Release(g.released)
		l.Trim(c.rand.Int64N(2) * minSegmentBytes)
		return nil
	default:
		return c.synced(l.Sync(l.Mark()))
	}
}

// boot checks what the last boot left and then runs until the power goes.
func (c *crashRun) boot(t *testing.T, dir string) {
	fs := vfs.NewCrashFS(c.rand.Uint64())
	fs.CutAfter(c.rand.IntN(1 << (3 + c.rand.IntN(6))))
	o := small
	o.CacheBytes += c.rand.IntN(20000)
	l, err := Open(fs, dir, o)
	if errors.Is(err, vfs.ErrPowerCut) {
		return
	}
	must(t, err)
	closed := make(chan struct{})
	defer func() { fs.CutAfter(0); <-closed }()
	got := readModel(t, l)
	go func() {
		defer close(closed)
		for !fs.Off() {
			time.Sleep(100 * time.Microsecond)
		}
		_ = l.Close()
	}()

	if !slices.ContainsFunc(c.history, func(m model) bool {
		for id := range m {
			if !m[id].matches(got[id], c.now[id].released) {
				return false
			}
		}
		return true
	}) {
		t.Fatalf("after step %d the log is in none of the %d states since its last Sync:\ngot %v\nnow %v\nstates %v", c.serial, len(c.history), got, c.now, c.history)
	}
	for id := range got {
		got[id].released = c.now[id].released
	}
	c.now, c.history = got, []model{got}
	for err == nil {
		err = c.step(l)
	}
	if !errors.Is(err, ErrClosed) && !fs.Off() {
		t.Fatal(err)
	}
}

func TestPowerCuts(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			c, dir := crashRun{rand: rand.New(rand.NewPCG(seed, 0)), history: []model{{}}}, t.TempDir()
			for range 25 {
				c.boot(t, dir)
			}
		})
	}
}
