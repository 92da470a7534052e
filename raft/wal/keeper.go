package wal

import (
	"crypto/rand"
	"errors"
	"time"

	"quolist/raft/vfs"
	"quolist/raft/wakeup"
)

const (
	// A new log starts with one small segment, so that it opens quickly and
	// stays small while idle, and each later one is larger by segmentGrowth.
	firstSegmentBytes = 512 << 10
	segmentGrowth     = 4
	// maxSpares bounds the trimmed segments kept for reuse.
	maxSpares = 8
	// fillStep bounds the zeroes that a commit can find ahead of it at the disk.
	fillStep = 64 << 10
	// fillRest leaves the disk to commits between two steps, while there is time.
	fillRest = 2 * time.Millisecond
	// bulkyFrame is the mean size from which commits count as large.
	bulkyFrame = 16 << 10
	// tendDelay separates attempts, each of which may fill a nearly full disk.
	tendDelay = 200 * time.Millisecond
)

// keeper supplies spare segments and disposes of retired ones, off the commit
// path. It alone writes the manifest.
type keeper struct {
	log      *Log
	lastFile uint64
	// A manifest write that failed may yet take effect, so these stay as they
	// are until one succeeds.
	staged []*segment // to be listed as spares
	doomed []*segment // to be deleted
}

// outOfSegments reports whether the next frame has nowhere to go.
func (l *Log) outOfSegments() bool {
	return l.head == len(l.segments)-1 && l.segments[l.head].full()
}

func (l *Log) needsSpare() bool {
	return len(l.segments) == 0 ||
		l.head == len(l.segments)-1 && l.segments[l.head].end >= l.segments[l.head].Size/8
}

func (k *keeper) run() {
	l := k.log
	defer func() { _ = closeSegments(k.staged, k.doomed) }()
	for l.wakeKeeper.Wait(l.ctx) {
		err := k.tend()
		l.mu.Lock()
		l.keeperErr = err
		l.mu.Unlock()
		if err != nil && wakeup.Sleep(l.ctx, tendDelay) {
			l.wakeKeeper.Raise()
		}
	}
}

// tend does whatever the segments need now.
func (k *keeper) tend() error {
	l := k.log
	if size := k.plan(); size > 0 {
		if err := k.create(size); err != nil {
			return err
		}
	}
	if len(k.staged)+len(k.doomed) == 0 {
		return nil
	}
	l.mu.Lock()
	m := l.describe(k.staged)
	l.mu.Unlock()
	if err := l.writeManifest(m); err != nil {
		return err
	}

	l.mu.Lock()
	for _, seg := range k.staged {
		l.addSegment(seg)
	}
	l.changed.Broadcast()
	l.mu.Unlock()

	err := closeSegments(k.doomed)
	for _, seg := range k.doomed {
		err = errors.Join(err, l.fs.Remove(seg.path)) // The next Open removes what is left.
	}
	k.staged, k.doomed = nil, nil
	return err
}

func (l *Log) addSegment(seg *segment) {
	seg.seq = 1
	if n := len(l.segments); n > 0 {
		seg.seq += l.segments[n-1].seq
	}
	l.segments = append(l.segments, seg)
}

// plan takes over the retired segments that are free, and returns the size of
// the new segment that the log needs besides, or 0.
func (k *keeper) plan() (size int) {
	l := k.log
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.retired) > 0 && l.retired[0].freeAt <= l.Durable(); l.retired = l.retired[1:] {
		old := l.retired[0]
		if spares := len(l.segments) - l.head - 1 + len(k.staged); spares < maxSpares && old.Size == l.opts.SegmentBytes {
			k.stage(old.File, old.Size, old.file)
		} else {
			k.doomed = append(k.doomed, old)
		}
	}
	switch {
	case len(k.staged) > 0 || !l.needsSpare():
		return 0
	case len(l.segments) == 0:
		return min(firstSegmentBytes, l.opts.SegmentBytes)
	default:
		return min(l.segments[l.head].Size*segmentGrowth, l.opts.SegmentBytes)
	}
}

// stage begins a new use of a file. Its salt is unpredictable so that no
// client can store an element that passes for a frame.
func (k *keeper) stage(number uint64, size int, file vfs.File) {
	var salt [8]byte
	_, _ = rand.Read(salt[:]) // It never fails.
	k.staged = append(k.staged, &segment{
		listing: listing{File: number, Size: size, Salt: le.Uint64(salt[:])},
		path:    k.log.segmentPath(number),
		file:    file,
	})
}

// bulky reports whether the head segment's commits have been large.
func (l *Log) bulky() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return false
	}
	head := l.segments[l.head]
	return uint64(head.end) > bulkyFrame*(l.frames-head.firstFrame+1)
}

// hasTime reports whether a spare of which this share is filled will, at the pace
// so far, be ready well before the head segment is full.
func (l *Log) hasTime(filled float64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return false
	}
	head := l.segments[l.head]
	return float64(head.end)/float64(head.Size) < 0.25+filled/2
}

// fill gives a new file its size. Allocating it without writing it leaves the
// file system a metadata change to make in every commit, which costs small commits
// more than writing it twice would, and large ones less.
func (k *keeper) fill(f vfs.File, size int) (err error) {
	if a, ok := f.(vfs.Allocator); ok && k.log.bulky() && a.Allocate(int64(size)) == nil {
		return nil
	}
	zeroes := vfs.Aligned(min(size, fillStep))
	for off := 0; off < size && err == nil; off += len(zeroes) {
		_, err = f.WriteAt(zeroes[:min(len(zeroes), size-off)], int64(off))
		if k.log.hasTime(float64(off) / float64(size)) {
			wakeup.Sleep(k.log.ctx, fillRest)
		}
	}
	return err
}

// create stages a new file full of zeroes.
func (k *keeper) create(size int) error {
	l := k.log
	path := l.segmentPath(k.lastFile + 1)
	f, err := l.fs.Create(path)
	if err != nil {
		return err
	}
	if err = f.Close(); err == nil {
		f, err = l.fs.OpenDirect(path)
	}
	if err != nil {
		return err
	}
	if err = k.fill(f, size); err == nil {
		err = f.Sync()
	}
	if err == nil {
		err = l.fs.SyncDir(l.dir)
	}
	if err != nil {
		return errors.Join(err, f.Close(), l.fs.Remove(path))
	}
	k.lastFile++
	k.stage(k.lastFile, size, f)
	return nil
}
