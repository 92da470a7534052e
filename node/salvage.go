package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/node/found"
	"quolist/node/shard"
	"quolist/raft"
	"quolist/raft/link"
	"quolist/raft/vfs"
	"quolist/raft/wal"
)

// salvage is what the surviving directories hold of a cluster.
type salvage struct {
	view   cluster.View
	copies map[slot.Shard]*salvaged // the most advanced of each group
	log    *slog.Logger
}

type salvaged struct {
	*shard.Replica
	node        string // empty if no copy survived
	term, index uint64
	putBack     uint64
}

// read replays every replica in a directory.
func (s *salvage) read(st *store) (err error) {
	if m := s.view.Load(); m != nil && m.ID != st.saved.ID {
		return fmt.Errorf("%s belongs to another cluster", st.dir)
	}
	s.view.Publish(st.saved)
	archive, err := raft.OpenArchive(raft.Config{Dir: st.path(raftDir), FS: st.fs, WAL: wal.Options{MustExist: true}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()
	for _, group := range archive.Stored() {
		id := slot.Shard(group)
		c := &salvaged{Replica: s.open(id, slot.Founding(id, st.saved.FoundingShards)), node: st.identity.Name}
		if c.term, c.index, err = archive.Replay(group, c); err != nil {
			return fmt.Errorf("shard %d: %w", id, err)
		}
		best := cmp.Or(s.copies[id], new(salvaged))
		if cmp.Or(cmp.Compare(c.term, best.term), cmp.Compare(c.index, best.index)) > 0 {
			s.copies[id] = c
		}
	}
	return nil
}

func (s *salvage) open(id slot.Shard, founding slot.Set) *shard.Replica {
	var state shard.Control
	if id == slot.Control {
		state = control.NewState(&s.view)
	}
	return shard.Offline(id, founding, state, s.log)
}

// refound turns the copies into the state of a new cluster, whose one node has the
// given name. It returns that cluster's map and the slots whose keys are lost.
func (s *salvage) refound(name string) (m *cluster.Map, lost cluster.Ranges) {
	old := s.view.Load()
	var plans []wire.Committed
	if c := s.copies[slot.Control]; c != nil {
		plans = c.Engine().Outbox()
	}
	for _, placed := range old.Shards {
		if s.copies[placed.ID] == nil {
			s.copies[placed.ID] = &salvaged{Replica: s.open(placed.ID, slot.Set{})}
		}
		own := slices.DeleteFunc(slices.Clone(plans), func(p wire.Committed) bool { return p.Shard != placed.ID })
		c := s.copies[placed.ID]
		c.putBack = c.Engine().Salvage(own, old.Settings.DropUnconfirmed)
	}

	// Copies that stopped at different times may both have a slot, or neither.
	owned, model := map[slot.Shard]*slot.Set{}, s.copies[slot.Control].Engine()
	for _, placed := range old.Shards {
		owned[placed.ID] = new(slot.Set)
	}
	has := func(id slot.Shard, at slot.Slot) bool { return s.copies[id].Engine().Owns(at) }
	m, state := control.Refound(old, found.NewID(), cluster.Node{ID: link.ID(found.NewID()), Name: name}, func(at slot.Slot) slot.Shard {
		id := old.Owner(at)
		if has(id, at) {
			model = s.copies[id].Engine()
		} else if i := slices.IndexFunc(old.Shards, func(other cluster.Shard) bool { return has(other.ID, at) }); i >= 0 {
			id = old.Shards[i].ID
		} else {
			lost = lost.With(at)
		}
		owned[id].Add(at)
		return id
	})
	s.copies[slot.Control].SetControl(state)
	for _, placed := range m.Shards[1:] {
		s.copies[placed.ID].Engine().Reassign(*owned[placed.ID], model)
	}
	return m, lost
}

// write makes dir the data directory of m's only node.
func (s *salvage) write(dir string, m *cluster.Map) error {
	st, self := &store{fs: vfs.OS{}, dir: dir}, m.Nodes[0]
	archive, err := raft.OpenArchive(raft.Config{Dir: st.path(raftDir), FS: st.fs})
	if err != nil {
		return err
	}
	for _, placed := range m.Shards {
		if err == nil {
			err = archive.Seed(raft.GroupID(placed.ID), self.ID, s.copies[placed.ID].Snapshot())
		}
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	st.identity = identity{ID: self.ID, Name: self.Name, HasLog: true}
	return st.saveMap(m)
}
