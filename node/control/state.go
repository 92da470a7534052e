// Package control decides where replicas and leaders belong, and moves them there.
//
// The control group's leader edits the cluster map. Each group's leader steers
// its Raft configuration towards the map, and each node runs the groups that
// the map gives it. All three work from current state alone, so whoever takes
// over after a crash carries on with nothing to recover.
//
// Invariant: a node drops a group only after the group has committed a
// configuration without it.
package control

import (
	"bytes"
	"fmt"

	"quolist/node/cluster"
)

// stateFormat is the first byte of every entry and snapshot.
const stateFormat = 1

// State is the membership state inside the control group.
//
// An entry is a whole map, which takes effect only if it is the next version.
// Replicating results rather than requests means that releases with different
// placement rules cannot diverge.
type State struct {
	view    *cluster.View
	version uint64
	entry   []byte // the last that took effect
}

// NewState returns the state of a newly founded cluster, whose first map is
// agreed outside the log. Later maps are published to view.
func NewState(view *cluster.View) *State { return &State{view: view, version: 1} }

func encodeEntry(m *cluster.Map) []byte { return append([]byte{stateFormat}, m.Encode()...) }

func decodeEntry(entry []byte) (*cluster.Map, error) {
	if len(entry) == 0 || entry[0] != stateFormat {
		return nil, fmt.Errorf("membership state is not in format %d; a newer quolist wrote it, so upgrade this node", stateFormat)
	}
	return cluster.Decode(entry[1:])
}

// barrierEntry changes nothing. Once it is applied the local map is current.
var barrierEntry = []byte{stateFormat}

// Apply returns a non-empty result if the entry took effect. It halts on an
// entry that it cannot read, since skipping one would fork the state.
func (s *State) Apply(entry []byte) []byte {
	if bytes.Equal(entry, barrierEntry) {
		return nil
	}
	m, err := decodeEntry(entry)
	if err != nil {
		panic(err)
	}
	if m.Version != s.version+1 {
		return nil
	}
	s.set(m, entry)
	return []byte{1}
}

// Snapshot returns the same bytes on every replica at the same index.
func (s *State) Snapshot() []byte { return s.entry }

// Restore replaces the state with a Snapshot.
func (s *State) Restore(snapshot []byte) error {
	if len(snapshot) == 0 {
		s.version, s.entry = 1, nil
		return nil
	}
	m, err := decodeEntry(snapshot)
	if err != nil {
		return err
	}
	s.set(m, snapshot)
	return nil
}

func (s *State) set(m *cluster.Map, entry []byte) {
	s.version, s.entry = m.Version, bytes.Clone(entry)
	s.view.Publish(m)
}
