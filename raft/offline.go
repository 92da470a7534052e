package raft

import (
	"context"
	"errors"
	"fmt"
	"io"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/wal"
)

// Archive is a host's directory, opened without running any group.
type Archive struct{ host Host }

// OpenArchive opens or makes the directory that c names. It needs no mesh.
func OpenArchive(c Config) (*Archive, error) {
	log, err := wal.Open(c.FS, logDir(c.Dir), c.WAL)
	if err != nil {
		return nil, fmt.Errorf("open the Raft log: %w", err)
	}
	return &Archive{Host{config: c, wal: log}}, nil
}

// Close releases the files.
func (a *Archive) Close() error { return a.host.wal.Close() }

// Stored lists the groups that have state here.
func (a *Archive) Stored() (ids []GroupID) {
	for _, id := range a.host.Stored() {
		if dropping, _ := a.host.wal.Group(id).GetUint64(keyDropping); dropping == 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// Replay brings sm to the end of a group's log, whether that was committed or not,
// and returns the last entry's term and index. The index is 0 if there is nothing.
func (a *Archive) Replay(id GroupID, sm StateMachine) (term, index uint64, err error) {
	snapshots, err := a.host.openSnapshots(id)
	if err != nil {
		return 0, 0, err
	}
	g := &Group{ctx: context.Background(), sm: sm, store: a.host.wal.Group(id), snapshots: snapshots}
	base, tail, err := g.restoreNewest()
	for index := base.Index + 1; err == nil && index <= tail.Index; index++ {
		var entry hraft.Log
		if err = g.store.GetLog(index, &entry); err == nil && entry.Type == hraft.LogCommand && len(entry.Data) > 0 {
			sm.Apply(Entry{Index: index, Term: entry.Term, Data: entry.Data})
		}
	}
	return tail.Term, tail.Index, err
}

// Seed stores a new group whose only voter is self, and whose state starts as the
// snapshot that write makes. Its log has no first entry, so every later member
// gets that state too.
func (a *Archive) Seed(id GroupID, self link.ID, write func(io.Writer) error) error {
	const index, term = 1, 1
	snapshots, err := a.host.openSnapshots(id)
	if err != nil {
		return err
	}
	voters := hraft.Configuration{Servers: []hraft.Server{{ID: hraft.ServerID(self), Address: hraft.ServerAddress(self)}}}
	sink, err := snapshots.Create(1, index, term, voters, index, nil)
	if err != nil {
		return err
	}
	if err := write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	store := a.host.wal.Group(id)
	return errors.Join(sink.Close(), store.SetUint64(keyTerm, term), store.SetUint64(keySnapshot, index))
}
