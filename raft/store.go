package raft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/snapshot"
	"quolist/raft/wal"
)

// Keys in a group's stable store.
var (
	keyTerm     = []byte("CurrentTerm") // hashicorp/raft's name for it
	keyVote     = []byte("Vote")        // the term as 8 bytes, then the candidate
	keySnapshot = []byte("Snapshot")    // the index of the newest finished snapshot
	keyDropping = []byte("Dropping")    // how far a drop has got
	keyFloor    = []byte("Floor")       // where the log ended at the last drop
)

// hashicorp/raft stores a vote under these two keys, term first. A crash
// between the writes would pair the new term with an old candidate, who would
// then get a vote without a look at its log. So they are stored as one.
const (
	voteTerm      = "LastVoteTerm"
	voteCandidate = "LastVoteCand"
	termSize      = 8
)

// logStore is the shared log as hashicorp/raft sees it.
type logStore struct {
	*wal.Store
	core *core

	votingIn uint64 // the term of the vote that is being stored
	err      error  // why the core was halted; guarded by core.mu
}

// StoreLog is StoreLogs for one entry.
func (s *logStore) StoreLog(entry *hraft.Log) error { return s.StoreLogs([]*hraft.Log{entry}) }

// StoreLogs buffers entries, and syncs only where nothing else would stop a
// leader from committing them before they are durable.
func (s *logStore) StoreLogs(entries []*hraft.Log) error {
	c := s.core
	if c.halted() {
		return ErrStopped
	}
	reconfigures := false
	for _, e := range entries {
		if len(e.Extensions) > 0 && binary.BigEndian.Uint64(e.Extensions) != e.Term {
			e.Type, e.Data = hraft.LogNoop, nil // its reign is over, and others may have led since
		}
		e.Extensions = nil
		reconfigures = reconfigures || e.Type == hraft.LogConfiguration
	}
	if err := s.Store.StoreLogs(entries); err != nil {
		s.fail(fmt.Errorf("append at index %d: %w", entries[0].Index, err))
		return err
	}
	last, mark := entries[len(entries)-1], c.host.wal.Mark()
	c.mu.Lock()
	c.tail, c.mark = position{last.Term, last.Index}, mark
	c.mu.Unlock()

	if c.leading() == 0 {
		return nil
	}
	c.host.beat.sent.arrive(c)
	if reconfigures || len(c.voters()) < 2 {
		c.host.beat.awaitGathered()
		return c.host.wal.Sync(mark)
	}
	return nil
}

// GetLog halts the core if an entry cannot be read. hashicorp/raft would
// panic on the error, so it gets a no-op, which a halted core cannot pass on.
func (s *logStore) GetLog(index uint64, entry *hraft.Log) error {
	if index < s.core.scanTo && !s.MayConfigure(index) {
		*entry = hraft.Log{Index: index, Type: hraft.LogNoop}
		return nil
	}
	err := s.Store.GetLog(index, entry)
	if err == nil || errors.Is(err, hraft.ErrLogNotFound) && !s.core.halted() {
		return err
	}
	s.fail(fmt.Errorf("read the entry at index %d: %w", index, err))
	*entry = hraft.Log{Index: index, Type: hraft.LogNoop}
	return nil
}

// DeleteRange removes a suffix that conflicts with the leader's log.
func (s *logStore) DeleteRange(from, to uint64) error {
	if s.core.halted() {
		return ErrStopped
	}
	return s.Store.DeleteRange(from, to)
}

// SetUint64 stores the term, or notes that of the vote to come. Its error
// would be a panic in hashicorp/raft, so it halts the core instead.
func (s *logStore) SetUint64(key []byte, n uint64) error {
	switch g := s.core.group; {
	case string(key) == voteTerm:
		s.votingIn = n
	case !s.core.halted() && g.number(key) != n:
		defer s.core.electionStep()()
		g.elections.Add(1)
		if err := s.Store.SetUint64(key, n); err != nil {
			s.fail(fmt.Errorf("store term %d: %w", n, err))
		}
	}
	return nil
}

// Set stores a vote, a candidate's for itself included. An error withholds it.
func (s *logStore) Set(key, candidate []byte) error {
	if string(key) != voteCandidate {
		return fmt.Errorf("unexpected stable key %q", key)
	}
	if s.core.halted() {
		return ErrStopped
	}
	if s.core.belowFloor() {
		return errBelowFloor
	}
	defer s.core.electionStep()()
	return s.Store.Set(keyVote, append(binary.BigEndian.AppendUint64(nil, s.votingIn), candidate...))
}

// GetUint64 returns the current term, or that of the last vote.
func (s *logStore) GetUint64(key []byte) (uint64, error) {
	if string(key) == voteTerm {
		term, _ := s.vote()
		return term, nil
	}
	return s.core.group.number(key), nil
}

// Get returns who was last voted for.
func (s *logStore) Get([]byte) ([]byte, error) {
	_, candidate := s.vote()
	return candidate, nil
}

func (s *logStore) vote() (term uint64, candidate []byte) {
	record, _ := s.Store.Get(keyVote)
	if len(record) < termSize {
		return 0, nil
	}
	return binary.BigEndian.Uint64(record), record[termSize:]
}

func (s *logStore) fail(err error) {
	if s.core.halted() {
		return
	}
	s.core.mu.Lock()
	s.err = err
	s.core.mu.Unlock()
	s.core.group.fail(err)
	s.core.halt() // another goroutine's cancellation of the group may not have reached it yet
}

func (s *logStore) failure() error {
	s.core.mu.Lock()
	defer s.core.mu.Unlock()
	if s.err == nil {
		return ErrStopped
	}
	return s.err
}

// snapshotStore lets hashicorp/raft create and list snapshots but not read
// them: Group.load and transport.InstallSnapshot do that, and so no old file
// is held open for a follower that is down.
type snapshotStore struct{ *snapshot.Store }

// Open returns the newest snapshot's description, and no data.
func (s snapshotStore) Open(string) (*hraft.SnapshotMeta, io.ReadCloser, error) {
	meta, err := newest(s.Store)
	return meta, io.NopCloser(bytes.NewReader(nil)), err
}

func newest(s *snapshot.Store) (*hraft.SnapshotMeta, error) {
	metas, err := s.List()
	if err != nil {
		return nil, err
	}
	if len(metas) == 0 {
		return nil, errors.New("there is no snapshot")
	}
	return metas[0], nil
}
