package wal

import "sort"

// Size returns the bytes written to live segments.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size()
}

func (l *Log) size() (n int64) {
	for _, seg := range l.segments {
		n += int64(seg.end)
	}
	return n
}

// Pinning returns the groups whose unreleased entries stop the log from
// shrinking to keepBytes.
func (l *Log) Pinning(keepBytes int64) []uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	keep := l.oldestToKeep(keepBytes)
	return l.groupsWhere(func(s *Store) bool { return s.pin(keep) < keep })
}

// Trim takes the oldest segments, as long as all their entries are released
// and Size exceeds keepBytes. The segment being written stays, but Trim(0)
// takes every released entry, even from that one. Trim does no I/O: segments
// are recycled in the background, and its effect may be undone by a restart.
func (l *Log) Trim(keepBytes int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	keep := l.oldestToKeep(keepBytes)
	for _, s := range l.groups {
		keep = s.pin(keep)
	}
	for _, s := range l.groups {
		s.forget(sort.Search(len(s.slots), func(i int) bool {
			if keepBytes <= 0 {
				return s.first+uint64(i) > s.released
			}
			return s.slots[i].at == extent{} || s.slots[i].at.seq >= keep
		}))
	}
	for l.segments[0].seq < keep {
		// Entries that were deleted pin nothing, but until the deletion is
		// durable a crash would bring the later ones back without these.
		l.segments[0].freeAt = l.lastCut
		l.retired = append(l.retired, l.segments[0])
		l.segments = l.segments[1:]
		l.head--
		l.wakeKeeper.Raise()
	}
}

// oldestToKeep returns the seq of the first segment of a log cut to keepBytes.
func (l *Log) oldestToKeep(keepBytes int64) uint64 {
	i := 0
	for size := l.size(); i < l.head && size > keepBytes; i++ {
		size -= int64(l.segments[i].end)
	}
	return l.segments[i].seq
}

// pin returns the seq of the segment with the oldest unreleased entry, or
// limit if that is lower.
func (s *Store) pin(limit uint64) uint64 {
	if s.released < s.next() {
		if sl := s.slot(max(s.first, s.released+1)); sl != nil && sl.at != (extent{}) {
			return min(limit, sl.at.seq)
		}
	}
	return limit
}
