package wal

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	hraft "github.com/hashicorp/raft"
)

// errNotFound has the exact text that hashicorp/raft compares with.
var errNotFound = errors.New("not found")

// extent locates a record. The zero value means that it is not written yet.
type extent struct {
	seq       uint64 // of the segment
	off, size uint32
}

// slot locates an entry. It has no pointers, so that a long index costs the
// garbage collector nothing.
type slot struct {
	mark Mark // finds it in Log.ops unless evicted; 0 if it was replayed
	at   extent
}

// Store is one Raft group's view of the log. Its entries are consecutive.
type Store struct {
	log    *Log
	id     uint32
	window window

	// The rest is guarded by log.mu.
	first          uint64 // index of slots[0]
	slots          []slot
	pieces         map[uint64][]extent // the further records of split entries
	released       uint64
	configurations []uint64          // every index that has held one since Open
	settings       map[string][]byte // durable values only
}

var (
	_ hraft.LogStore          = (*Store)(nil)
	_ hraft.StableStore       = (*Store)(nil)
	_ hraft.MonotonicLogStore = (*Store)(nil)
)

// IsMonotonic tells raft to delete all entries when it installs a snapshot.
func (*Store) IsMonotonic() bool { return true }

// FirstIndex returns the oldest entry's index, or 0 if there is none.
func (s *Store) FirstIndex() (uint64, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	if len(s.slots) == 0 {
		return 0, nil
	}
	return s.first, nil
}

// LastIndex returns the newest entry's index, synced or not, or 0 if there is none.
func (s *Store) LastIndex() (uint64, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	if len(s.slots) == 0 {
		return 0, nil
	}
	return s.next() - 1, nil
}

// StoreLog is StoreLogs for one entry.
func (s *Store) StoreLog(e *hraft.Log) error { return s.StoreLogs([]*hraft.Log{e}) }

// StoreLogs queues entries, which are durable after a Sync. It does no I/O and
// keeps their Data and Extensions. An entry replaces those from its index on;
// one that leaves a gap, as after a snapshot install, replaces them all.
func (s *Store) StoreLogs(entries []*hraft.Log) error {
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	for _, e := range entries {
		if uint64(len(e.Data)) > math.MaxUint32 {
			return fmt.Errorf("entry %d has %d bytes; the limit is 4 GiB", e.Index, len(e.Data))
		}
		if len(s.slots) == 0 || e.Index != s.next() {
			s.enqueueCut(e.Index)
		}
		s.released = min(s.released, max(e.Index, 1)-1)
		s.note(e)
		s.push(e.Index, slot{mark: l.enqueue(op{kindEntry, s.id, *e})})
	}
	return nil
}

// MayConfigure reports, without reading the entry, whether it may be a configuration.
func (s *Store) MayConfigure(index uint64) bool {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return slices.Contains(s.configurations, index)
}

func (s *Store) note(e *hraft.Log) {
	if e.Type == hraft.LogConfiguration {
		s.configurations = append(s.configurations, e.Index)
	}
}

// DeleteRange deletes the entries from lo to hi inclusive, durably after a
// Sync. The range must reach the last entry: Release is how a prefix goes.
func (s *Store) DeleteRange(lo, hi uint64) error {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	switch {
	case s.log.closed:
		return ErrClosed
	case len(s.slots) == 0 && lo <= hi:
		lo = 0 // Trimmed entries may still be on the disk, and must not come back.
	case lo > hi || hi < s.first || lo >= s.next():
		return nil
	case hi < s.next()-1:
		return fmt.Errorf("cannot delete entries %d to %d: the log goes on to %d", lo, hi, s.next()-1)
	}
	s.enqueueCut(lo)
	return nil
}

// Release declares that a durable snapshot covers the entries up to index.
// They stay readable until Trim takes them. Open forgets what was released,
// and so does storing an entry at a released index.
func (s *Store) Release(index uint64) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.released = max(s.released, index)
}

// Set stores a value. On return it is durable, as is all that came before it.
func (s *Store) Set(key, value []byte) error {
	if n := len(key) + len(value); n > maxSetting {
		return fmt.Errorf("setting has %d bytes; the limit is %d", n, maxSetting)
	}
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	setting := hraft.Log{Data: bytes.Clone(key), Extensions: bytes.Clone(value)}
	return l.await(l.enqueue(op{kindSet, s.id, setting}))
}

// Get returns a value, or the error "not found".
func (s *Store) Get(key []byte) ([]byte, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	value, ok := s.settings[string(key)]
	if !ok {
		return nil, errNotFound
	}
	return bytes.Clone(value), nil
}

// SetUint64 is Set for a number.
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, le.AppendUint64(nil, value))
}

// GetUint64 returns a number, or 0 if it was never set.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	switch value, ok := s.settings[string(key)]; {
	case !ok:
		return 0, nil
	case len(value) != 8:
		return 0, fmt.Errorf("setting %q is not a number", key)
	default:
		return le.Uint64(value), nil
	}
}

func (s *Store) next() uint64 { return s.first + uint64(len(s.slots)) }

// slot returns nil if there is no such entry.
func (s *Store) slot(index uint64) *slot {
	if index-s.first >= uint64(len(s.slots)) {
		return nil
	}
	return &s.slots[index-s.first]
}

// enqueueCut deletes the entries from index on, and all of them unless the
// entry before index is there. In that case the record says so too: trimmed
// entries can come back after a crash, and must not join up with new ones.
func (s *Store) enqueueCut(index uint64) {
	if s.slot(index-1) == nil {
		index = 0
	}
	s.cut(index)
	s.log.lastCut = s.log.enqueue(op{kindCut, s.id, hraft.Log{Index: index}})
}

// cut removes the slots from index on.
func (s *Store) cut(index uint64) {
	if index <= s.first {
		s.slots = nil
	} else if index < s.next() {
		s.slots = s.slots[:index-s.first]
	}
	s.prunePieces()
}

// forget removes the n oldest slots.
func (s *Store) forget(n int) {
	s.first += uint64(n)
	if s.slots = s.slots[n:]; len(s.slots) == 0 {
		s.slots = nil
	}
	s.prunePieces()
}

func (s *Store) prunePieces() {
	maps.DeleteFunc(s.pieces, func(index uint64, _ []extent) bool { return s.slot(index) == nil })
}

// push adds the first entry, or the next.
func (s *Store) push(index uint64, sl slot) {
	if len(s.slots) == 0 {
		s.first = index
	}
	s.slots = append(s.slots, sl)
}

// place notes where a record of an entry went, unless the entry is gone.
func (s *Store) place(index uint64, m Mark, at extent) {
	switch sl := s.slot(index); {
	case sl == nil || sl.mark != m:
	case sl.at == extent{}:
		sl.at = at
	default:
		s.pieces[index] = append(s.pieces[index], at)
	}
}

// applySetting gives a durable op its effect on the settings, if it has any.
func (s *Store) applySetting(o *op) {
	if o.kind == kindSet {
		s.settings[string(o.Data)] = bytes.Clone(o.Extensions)
	}
}
