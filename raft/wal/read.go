package wal

import (
	"slices"
	"sync"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

// readAhead spares a follower that is catching up one disk read per entry.
const readAhead = 128 << 10

// window is the stretch of a segment that a Store read last.
type window struct {
	mu       sync.Mutex
	buf      []byte
	seq      uint64
	from, to int // buf holds these offsets, which were durable when read
}

// source is a record to read, with its segment as it was at the time.
type source struct {
	seg segment
	at  extent
}

// GetLog reads an entry, or returns raft.ErrLogNotFound. The entry's Data must
// not be changed. An entry that cannot be read back is reported to OnDamage.
func (s *Store) GetLog(index uint64, out *hraft.Log) error {
	for {
		sources, err := s.lookup(index, out)
		if sources == nil {
			return err
		}
		if err = s.window.readEntry(sources, out); err == nil {
			return nil
		}
		// The read held no lock, so the segment may just have been recycled.
		if again, _ := s.lookup(index, out); again != nil && again[0].at == sources[0].at {
			if report := s.log.opts.OnDamage; report != nil {
				s.log.damage.Do(func() { report(err) })
			}
			return err
		}
	}
}

// lookup fills out from the cache, or else returns the records to read.
func (s *Store) lookup(index uint64, out *hraft.Log) ([]source, error) {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	sl := s.slot(index)
	switch {
	case sl == nil:
		return nil, hraft.ErrLogNotFound
	case sl.mark > l.evicted:
		*out = l.ops[sl.mark-l.evicted-1].Log
		return nil, nil
	case l.closed:
		return nil, ErrClosed
	}
	sources := []source{{*l.segment(sl.at.seq), sl.at}}
	for _, at := range s.pieces[index] {
		sources = append(sources, source{*l.segment(at.seq), at})
	}
	return sources, nil
}

func (w *window) readEntry(sources []source, out *hraft.Log) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	size := 0
	for _, src := range sources {
		size += int(src.at.size) - recordHeaderSize
	}
	var body []byte
	for _, src := range sources {
		record, err := w.readRecord(&src.seg, int(src.at.off), int(src.at.size))
		if err != nil {
			w.seq = 0
			return err
		}
		piece, oversized := record[recordHeaderSize:], len(w.buf) > readAhead
		if oversized && len(sources) == 1 {
			body = piece // it takes the buffer with it
		} else {
			body = append(slices.Grow(body, size-len(body)), piece...)
		}
	}
	if len(w.buf) > readAhead {
		w.buf, w.seq = nil, 0
	}
	o, ok := decodeOp(kindEntry, body)
	if !ok {
		return vfs.Damaged(sources[0].seg.path, "malformed entry at offset %d", sources[0].at.off)
	}
	*out = o.Log
	return nil
}

// readRecord returns a verified record, valid until the next call.
func (w *window) readRecord(seg *segment, off, size int) ([]byte, error) {
	if w.seq != seg.seq || off < w.from || off+size > w.to {
		from := alignDown(off)
		to := off + size
		if size < readAhead/8 { // What follows a larger record is mostly other groups'.
			to = min(from+readAhead, seg.end)
		}
		n := alignUp(to) - from
		if n > len(w.buf) {
			w.buf = vfs.Aligned(max(n, readAhead))
		}
		if _, err := seg.file.ReadAt(w.buf[:n], int64(from)); err != nil {
			return nil, vfs.Damaged(seg.path, "cannot read offset %d: %v", off, err)
		}
		w.seq, w.from, w.to = seg.seq, from, to
	}
	record := w.buf[off-w.from:][:size]
	if le.Uint32(record) != recordChecksum(record, seg.Salt, off) {
		return nil, vfs.Damaged(seg.path, "checksum mismatch in the record at offset %d", off)
	}
	return record, nil
}
