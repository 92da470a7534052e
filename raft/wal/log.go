// Package wal is the write-ahead log that all Raft groups of a node share.
//
// Appending only queues. Sync turns the queue into one frame and commits it
// with one write and one sync, into a segment file that has been written
// before, so that the file system has no metadata to commit.
//
// Invariants:
//   - A frame is written only when the one before it is durable. So a bad
//     frame is damage if a later one exists, and otherwise a torn write. An
//     idle log writes an empty frame, the seal, to put its last data on the
//     right side of that rule.
//   - A segment is written only when the durable manifest lists it with a
//     fresh random salt. So what it held before never passes for a frame, and
//     a lost segment is noticed, even the last.
//   - Segments leave oldest first, and any suffix of the records replays to a
//     suffix of each group's entries. Terms and votes outlive their segment in
//     the manifest.
//
// A failing disk stalls the log until it recovers; see Trouble. A Log and its
// Stores are safe for concurrent use.
package wal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

// ErrClosed is returned by calls that the log's closing cut short or preceded.
var ErrClosed = errors.New("log is closed")

const (
	defaultSegmentBytes = 8 << 20
	defaultCacheBytes   = 16 << 20
	minSegmentBytes     = 4 * vfs.Block
	maxSegmentBytes     = 1 << 30
)

// Options tune a Log. The zero value is ready for use.
type Options struct {
	// SegmentBytes is the size that segments grow to; 8 MiB by default.
	SegmentBytes int
	// CacheBytes bounds the synced entries kept in memory; 16 MiB by default.
	CacheBytes int
	// MustExist makes a directory without a log damaged instead of new.
	MustExist bool
	// OnSync is told the size of each commit and how long its write and sync
	// took. It delays the commit, so it must be quick.
	OnSync func(bytes int, took time.Duration)
	// OnDamage is called, at most once and with no lock held, when GetLog
	// cannot read back an entry. The error wraps vfs.ErrDamaged.
	OnDamage func(error)
}

// Mark is a position in the order of appends since Open.
type Mark uint64

// Log is a node's write-ahead log.
type Log struct {
	fs   vfs.FS
	dir  string
	opts Options

	appended atomic.Uint64 // a Mark; changed under mu
	durable  atomic.Uint64 // a Mark; changed under mu
	damage   sync.Once

	mu      sync.Mutex
	changed sync.Cond // a commit ended, a segment arrived or the log closed
	closed  bool
	groups  map[uint32]*Store

	// ops holds the newest appends: those after the durable mark are the
	// queue, and the others are the cache. ops[i] has mark evicted+i+1.
	ops        []op
	evicted    Mark
	cacheBytes int
	lastCut    Mark // the newest op that deleted entries

	// segments[:head] are full and segments[head+1:] are spare.
	segments []*segment
	head     int
	retired  []*segment // trimmed, but still in the manifest

	writing   bool      // someone has the writer's role, and with it w
	w         writer    // owned by whoever set writing
	frames    uint64    // the next frame's number
	sealed    bool      // the last frame is empty
	busySince time.Time // when the current commit began; zero if there is none
	writeErr  error     // why the current commit's last attempt failed
	keeperErr error     // why the keeper's last attempt failed

	wakeKeeper, wakeSealer wakeup.Signal
	ctx                    context.Context // ends with Close
	cancel                 context.CancelFunc
	background             sync.WaitGroup
}

func newLog(fs vfs.FS, dir string, o Options) *Log {
	o.SegmentBytes = alignUp(min(max(cmp.Or(o.SegmentBytes, defaultSegmentBytes), minSegmentBytes), maxSegmentBytes))
	o.CacheBytes = cmp.Or(o.CacheBytes, defaultCacheBytes)
	l := &Log{
		fs: fs, dir: dir, opts: o,
		groups:     map[uint32]*Store{},
		sealed:     true,
		wakeKeeper: wakeup.NewSignal(),
		wakeSealer: wakeup.NewSignal(),
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.changed.L = &l.mu
	return l
}

// Open replays the log in dir, or starts one. Everything that it returns is
// durable. If stored data is corrupt or missing, the error wraps vfs.ErrDamaged.
func Open(fs vfs.FS, dir string, o Options) (*Log, error) {
	l := newLog(fs, dir, o)
	k := &keeper{log: l}
	if err := l.restore(k); err != nil {
		return nil, errors.Join(err, closeSegments(l.segments, k.staged))
	}
	l.background.Go(k.run)
	l.background.Go(l.sealWhenIdle)
	l.wakeKeeper.Raise()
	l.wakeSealer.Raise()
	return l, nil
}

// Close wakes everything that is blocked, makes one attempt to commit what is
// queued and to seal the log, and closes its files.
func (l *Log) Close() error {
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return nil
	}
	l.closed = true
	l.cancel()
	l.changed.Broadcast()
	l.mu.Unlock()
	l.background.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	for l.writing {
		l.changed.Wait()
	}
	// After a failure the disk may hold the failed frame, so no other may
	// take its number.
	for l.writeErr == nil && (l.Durable() < l.Mark() || !l.sealed) {
		if !l.commit(l.Mark()) {
			break
		}
	}
	return errors.Join(l.writeErr, closeSegments(l.retired, l.segments))
}

// Group returns the store of one Raft group, which is empty if it is new.
func (l *Log) Group(id uint32) *Store {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.group(id)
}

func (l *Log) group(id uint32) *Store {
	s := l.groups[id]
	if s == nil {
		s = &Store{log: l, id: id, pieces: map[uint64][]extent{}, settings: map[string][]byte{}}
		l.groups[id] = s
	}
	return s
}

// Groups returns, in order, the groups that have entries or settings.
func (l *Log) Groups() []uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.groupsWhere(func(s *Store) bool { return len(s.slots) > 0 || len(s.settings) > 0 })
}

func (l *Log) groupsWhere(match func(*Store) bool) []uint32 {
	var ids []uint32
	for id, s := range l.groups {
		if match(s) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Mark covers everything appended so far, by any group.
func (l *Log) Mark() Mark { return Mark(l.appended.Load()) }

// Durable returns the newest mark that would survive a power cut.
func (l *Log) Durable() Mark { return Mark(l.durable.Load()) }

// Trouble reports for how long the current commit has been under way, and the
// disk's error if that is what holds it up. Both are zero for an idle log.
func (l *Log) Trouble() (stalled time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busySince.IsZero() {
		return 0, nil
	}
	if err = l.writeErr; err == nil && l.outOfSegments() {
		err = l.keeperErr
	}
	return time.Since(l.busySince), err
}

func (l *Log) enqueue(o op) Mark {
	l.ops = append(l.ops, o)
	return Mark(l.appended.Add(1))
}
