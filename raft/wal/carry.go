package wal

import (
	"slices"

	hraft "github.com/hashicorp/raft"
)

// Carry writes the entries that stop the log from shrinking to keepBytes again
// at its end, so that Trim can take their old segments. It is for groups that
// cannot take a snapshot. It does nothing if it would rewrite more than half
// of the log, and so never costs more than it frees. An error comes from GetLog.
func (l *Log) Carry(keepBytes int64) error {
	var (
		tails []tail
		bytes int64
	)
	for _, id := range l.Pinning(keepBytes) {
		t := l.Group(id).unreleased()
		tails, bytes = append(tails, t), bytes+t.bytes
	}
	if 2*bytes > l.Size() {
		return nil
	}
	for _, t := range tails {
		if err := t.carry(); err != nil {
			return err
		}
	}
	return nil
}

// tail is a group's unreleased entries as they were at one moment.
type tail struct {
	store *Store
	first uint64
	slots []slot
	bytes int64 // of those that are written
}

func (s *Store) unreleased() tail {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	t := tail{store: s, first: min(max(s.first, s.released+1), s.next())}
	t.slots = slices.Clone(s.slots[t.first-s.first:])
	for i, sl := range t.slots {
		t.bytes += int64(sl.at.size)
		for _, at := range s.pieces[t.first+uint64(i)] {
			t.bytes += int64(at.size)
		}
	}
	return t
}

// current reports whether t is still how its group's entries end. The caller
// holds log.mu.
func (t tail) current() bool {
	s := t.store
	return s.slot(t.first) != nil && slices.EqualFunc(s.slots[t.first-s.first:], t.slots, func(a, b slot) bool { return a.mark == b.mark })
}

// carry leaves a group that has changed meanwhile as it is. Deleting the
// entries and storing them again would lose them to a crash in between, so the
// copies come first and one record puts them in place.
func (t tail) carry() error {
	s, l := t.store, t.store.log
	entries := make([]hraft.Log, len(t.slots))
	var err error
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.GetLog(t.first+uint64(i), &entries[i])
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || !t.current() {
		return nil
	}
	if err != nil {
		return err
	}
	s.cut(0)
	for _, e := range entries {
		s.push(e.Index, slot{mark: l.enqueue(op{kindCopy, s.id, e})})
	}
	l.lastCut = l.enqueue(op{kindSwap, s.id, hraft.Log{Index: t.first}})
	return nil
}
