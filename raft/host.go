package raft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"quolist/raft/link"
	"quolist/raft/snapshot"
	"quolist/raft/vfs"
	"quolist/raft/wakeup"
	"quolist/raft/wal"
)

const (
	// tickInterval paces whatever no event announces: disk trouble, a leader
	// going idle, the log outgrowing its budget.
	tickInterval = 100 * time.Millisecond

	// stuckDisk is how long one write may take before the node counts as unfit.
	stuckDisk = time.Second

	defaultLogBytes = 128 << 20
)

// Config describes a Host.
type Config struct {
	Dir  string
	FS   vfs.FS
	Mesh *link.Mesh
	Log  *slog.Logger

	// LogBytes is the size above which the shared log is compacted, unless
	// the state is larger still. Zero means 128 MiB.
	LogBytes int64
	// WAL tunes the shared log.
	WAL wal.Options
}

// Host is a node's set of replicas. It is safe for concurrent use.
type Host struct {
	config Config
	mesh   *link.Mesh
	log    *slog.Logger

	opened    time.Time
	inherited int64 // the log's size then, and a quarter more

	wal *wal.Log

	beat  *beat
	acker *acker

	groups       atomic.Pointer[map[GroupID]*Group] // replaced, never changed
	linksChanged atomic.Pointer[chan struct{}]      // closed and replaced at each change
	calls        atomic.Uint64                      // numbers appends and term checks
	leaving      atomic.Bool
	compact      wakeup.Signal
	trend        logTrend
	damaged      chan error

	lifecycle sync.Mutex // orders Start, Drop and Close
	ctx       context.Context
	cancel    context.CancelFunc
	tasks     sync.WaitGroup
}

// Open recovers the shared log. It must be called before Mesh.Start. An error
// that comes from corruption wraps vfs.ErrDamaged.
func Open(c Config) (*Host, error) {
	c.LogBytes = cmp.Or(c.LogBytes, defaultLogBytes)
	if c.FS == nil {
		c.FS = vfs.Default()
	}
	log, err := wal.Open(c.FS, logDir(c.Dir), c.WAL)
	if err != nil {
		return nil, fmt.Errorf("open the Raft log: %w", err)
	}
	h := &Host{
		config: c,
		mesh:   c.Mesh,
		log:    cmp.Or(c.Log, slog.New(slog.DiscardHandler)),
		wal:    log,
		opened: time.Now(), inherited: log.Size() + log.Size()/4,
		compact: wakeup.NewSignal(),
		damaged: make(chan error, 1),
	}
	for _, id := range log.Groups() {
		if err := h.finishDrop(id); err != nil {
			return nil, errors.Join(err, log.Close())
		}
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.groups.Store(&map[GroupID]*Group{})
	h.linksChanged.Store(new(make(chan struct{})))
	h.beat, h.acker = newBeat(h), newAcker(h)
	h.register()
	for _, task := range []func(){h.beat.run, h.acker.run, h.tick, h.runCompaction} {
		h.tasks.Go(task)
	}
	return h, nil
}

func logDir(dir string) string { return filepath.Join(dir, "log") }

func (h *Host) register() {
	h.mesh.Handle(kindAppend, h.onAppend)
	h.mesh.Handle(kindAppendReply, h.onAppendReply)
	h.mesh.Handle(kindTermCheck, h.onTermCheck)
	h.mesh.Handle(kindTermReply, h.onTermReply)
	h.mesh.HandleStream(kindInstall, h.onInstall)
	serve(h, kindVote, (*core).onVote)
	serve(h, kindPreVote, (*core).onPreVote)
	serve(h, kindPoll, (*core).onPoll)
	serve(h, kindNominate, (*core).onNomination)
	h.mesh.Watch(func(*link.Conn, bool) {
		close(*h.linksChanged.Swap(new(make(chan struct{}))))
		h.reviewAll()
	})
}

// Stored lists the groups that have state on this node, started or not.
func (h *Host) Stored() []GroupID {
	return slices.DeleteFunc(h.wal.Groups(), func(id GroupID) bool { return h.dropStage(id) == dropped })
}

// Start runs this node's replica of a group. If the group has no stored state,
// founders become its voters, the first of them its first leader; with no
// founders, the replica waits to be added. Start restores the newest snapshot
// into sm, and may fail with vfs.ErrDamaged. It may call sm.Lead before it returns.
func (h *Host) Start(id GroupID, sm StateMachine, founders []link.ID) (*Group, error) {
	h.lifecycle.Lock()
	defer h.lifecycle.Unlock()
	if h.ctx.Err() != nil {
		return nil, ErrStopped
	}
	if h.all()[id] != nil {
		return nil, fmt.Errorf("group %d is already running", id)
	}
	g, err := openGroup(h, id, sm, founders)
	if err != nil {
		return nil, fmt.Errorf("start group %d: %w", id, err)
	}
	groups := maps.Clone(h.all())
	groups[id] = g
	h.groups.Store(&groups)
	g.start()
	return g, nil
}

func (h *Host) openSnapshots(id GroupID) (*snapshot.Store, error) {
	return snapshot.Open(h.config.FS, filepath.Join(h.config.Dir, "snapshots", strconv.FormatUint(uint64(id), 10)))
}

// Close stops every replica. No state machine is called after it returns.
func (h *Host) Close() error {
	h.cancel()
	err := h.wal.Close() // first, because replicas may be waiting for a stuck disk
	h.lifecycle.Lock()
	defer h.lifecycle.Unlock()
	for _, g := range h.all() {
		g.stop()
	}
	h.tasks.Wait()
	return err
}

// Fit returns an error while the disk is stuck or failing.
func (h *Host) Fit() error {
	stalled, err := h.wal.Trouble()
	switch {
	case err != nil:
		return fmt.Errorf("the disk is failing: %w", err)
	case stalled > stuckDisk:
		return fmt.Errorf("a write to the disk has been stuck for %v", stalled.Round(time.Millisecond))
	}
	return nil
}

// Damaged delivers the reason when stored state turns out not to be
// trustworthy. A replica that needed it has already stopped.
func (h *Host) Damaged() <-chan error { return h.damaged }

func (h *Host) reportDamage(err error) {
	select {
	case h.damaged <- err:
	default:
	}
}

func (h *Host) all() map[GroupID]*Group { return *h.groups.Load() }

// running returns a group's core, or nil if the group is not running here.
func (h *Host) running(id GroupID) *core {
	if g := h.all()[id]; g != nil {
		return g.running()
	}
	return nil
}

func (h *Host) reviewAll() {
	for _, g := range h.all() {
		g.review.Raise()
	}
}

func (h *Host) tick() {
	for wasFit := true; wakeup.Sleep(h.ctx, tickInterval); {
		h.reviewAll()
		if h.trend.overBudget(h.wal.Size(), h.logBudget(), time.Now()) {
			h.compact.Raise()
		}
		err := h.Fit()
		if wasFit && err != nil {
			h.log.Warn("this node is unfit to lead", "reason", err)
		} else if !wasFit && err == nil {
			h.log.Info("the disk has recovered")
		}
		wasFit = err == nil
	}
}
