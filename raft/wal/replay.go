package wal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quolist/raft/vfs"
)

// replay rebuilds a Log from its files.
type replay struct {
	log *Log
	buf []byte

	// The last whole frame: where it starts, and the blocks that hold it.
	last       *segment
	lastOff    int
	lastBlocks []byte

	// A split entry counts only once its last piece is seen.
	entry  op
	pieces []extent

	copies Store // the latest run of consecutive copies, until their swap
}

// restore replays the log and leaves it ready for its first commit.
func (l *Log) restore(k *keeper) error {
	if err := l.fs.MkdirAll(l.dir); err != nil {
		return err
	}
	names, err := l.fs.List(l.dir)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, segmentSuffix) })
	m, err := l.readManifest()
	if errors.Is(err, os.ErrNotExist) {
		if len(files) > 0 || l.opts.MustExist {
			return vfs.Damaged(l.manifestPath(), "the file is missing")
		}
		err = l.writeManifest(m) // It precedes every segment, so that its loss shows.
	}
	if err != nil {
		return err
	}
	r := replay{log: l}
	if err := r.run(m); err != nil {
		return err
	}

	// If only the process died, the manifest's name and the last frame may
	// have been read from the page cache and not be on the disk.
	if err := l.fs.SyncDir(l.dir); err != nil {
		return err
	}
	if r.last != nil {
		if _, err := r.last.file.WriteAt(r.lastBlocks, int64(alignDown(r.lastOff))); err != nil {
			return err
		}
		if err := r.last.file.Sync(); err != nil {
			return err
		}
		l.w.reserve(vfs.Block)
		copy(l.w.buf, r.lastBlocks[alignDown(r.last.end)-alignDown(r.lastOff):])
	}

	for _, name := range files {
		path := filepath.Join(l.dir, name)
		if !slices.ContainsFunc(l.segments, func(s *segment) bool { return s.path == path }) {
			if err := l.fs.Remove(path); err != nil {
				return err
			}
		}
	}
	for _, seg := range l.segments {
		k.lastFile = max(k.lastFile, seg.File)
	}
	if len(l.segments) == 0 {
		return k.tend()
	}
	return nil
}

// run reads the listed segments. It changes no file.
func (r *replay) run(m manifest) error {
	l := r.log
	for _, s := range m.Settings {
		l.group(s.Group).settings[string(s.Key)] = s.Value
	}
	l.frames = m.FirstFrame
	for i, listed := range m.Segments {
		seg, err := r.open(listed)
		if err != nil {
			return err
		}
		// Past the segment where the frames stop and the next, any further
		// one that had been used would say so in its first block.
		size := seg.Size
		if i > l.head+2 {
			size = vfs.Block
		}
		if size > len(r.buf) {
			r.buf = vfs.Contiguous(size)
		}
		data := r.buf[:size]
		if _, err := seg.file.ReadAt(data, 0); err != nil {
			return vfs.Damaged(seg.path, "cannot read: %v", err)
		}
		if i == 0 || l.segments[i-1].full() {
			if err := r.frames(seg, data); err != nil {
				return err
			}
		}
		if seg.end > 0 {
			l.head = i
		}
		if off, found := findFrameAfter(data[seg.end:], seg.Salt, l.frames); found {
			return vfs.Damaged(l.segments[l.head].path, "commit %d, due after offset %d, is unreadable, but a later one is at offset %d of %s",
				l.frames, l.segments[l.head].end, seg.end+off, filepath.Base(seg.path))
		}
	}
	return nil
}

func (r *replay) open(listed listing) (*segment, error) {
	l := r.log
	path := l.segmentPath(listed.File)
	f, err := l.fs.OpenDirect(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, vfs.Damaged(path, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	seg := &segment{listing: listed, path: path, file: f, firstFrame: l.frames}
	l.addSegment(seg)
	size, err := f.Size()
	if err == nil && size != int64(seg.Size) {
		err = vfs.Damaged(path, "the file has %d bytes instead of %d", size, seg.Size)
	}
	return seg, err
}

// frames applies the segment's frames, up to the first that is not whole.
func (r *replay) frames(seg *segment, data []byte) error {
	l := r.log
	for {
		payload, ok := framePayload(data[seg.end:], seg.Salt, l.frames)
		if !ok {
			break
		}
		r.last, r.lastOff, l.sealed = seg, seg.end, len(payload) == 0
		l.frames++
		for seg.end += frameHeaderSize; len(payload) > 0; {
			k, body, ok := splitRecord(payload)
			size := recordHeaderSize + len(body)
			if !ok || !r.apply(k, body, extent{seg.seq, uint32(seg.end), uint32(size)}) {
				return vfs.Damaged(seg.path, "malformed record at offset %d", seg.end)
			}
			seg.end, payload = seg.end+size, payload[size:]
		}
	}
	if r.last == seg {
		kept := data[alignDown(r.lastOff):seg.end]
		r.lastBlocks = vfs.Aligned(alignUp(len(kept)))
		copy(r.lastBlocks, kept)
	}
	return nil
}

// apply replays one record and reports whether it was well formed.
func (r *replay) apply(k kind, body []byte, at extent) bool {
	if k&^unfinished == kindPiece {
		if len(r.pieces) == 0 {
			return true // The entry's start was trimmed.
		}
	} else {
		o, ok := decodeOp(k, body)
		if !ok {
			return false
		}
		r.entry, r.pieces = o, r.pieces[:0]
	}
	o := &r.entry
	s := r.log.group(o.group)
	switch o.kind {
	case kindEntry, kindCopy:
		if r.pieces = append(r.pieces, at); k&unfinished != 0 {
			return true
		}
		if s.note(&o.Log); o.kind == kindCopy {
			if s = &r.copies; s.pieces == nil || o.Index != s.next() {
				s.slots, s.pieces = nil, map[uint64][]extent{}
			}
		} else if len(s.slots) > 0 && o.Index != s.next() {
			return false
		}
		s.push(o.Index, slot{})
		for _, at := range r.pieces {
			s.place(o.Index, 0, at)
		}
		r.pieces = r.pieces[:0]
	case kindCut:
		s.cut(o.Index)
	case kindSwap:
		s.cut(0)
		if c := &r.copies; len(c.slots) > 0 {
			s.first, s.slots, s.pieces = c.first, c.slots, c.pieces
			c.slots, c.pieces = nil, nil
			if o.Index > s.first { // The earlier ones are of a run that a crash cut short.
				s.forget(int(min(o.Index-s.first, uint64(len(s.slots)))))
			}
		}
	case kindSet:
	default:
		return false
	}
	s.applySetting(o)
	return true
}

// findFrameAfter looks in b for the header of a frame later than number.
func findFrameAfter(b []byte, salt, number uint64) (off int, found bool) {
	pattern := le.AppendUint64(nil, salt)
	for ; ; off++ {
		i := bytes.Index(b[off:], pattern)
		if i < 0 {
			return 0, false
		}
		off += i
		if n, ok := frameNumber(b[off:], salt); ok && n > number {
			return off, true
		}
	}
}

// Span is the bytes [0, End) of a segment file.
type Span struct {
	Path string
	End  int64
}

// Live returns, oldest first, the bytes of a log that is not open in which any
// change makes Open fail with vfs.ErrDamaged: every frame but the last. Tests
// use it to aim their damage.
func Live(fs vfs.FS, dir string) ([]Span, error) {
	l := newLog(fs, dir, Options{})
	m, err := l.readManifest()
	if err != nil {
		return nil, err
	}
	r := replay{log: l}
	if err := errors.Join(r.run(m), closeSegments(l.segments)); err != nil {
		return nil, err
	}
	if r.last != nil {
		r.last.end = r.lastOff
	}
	var spans []Span
	for _, seg := range l.segments {
		if seg.end > 0 {
			spans = append(spans, Span{seg.path, int64(seg.end)})
		}
	}
	return spans, nil
}
