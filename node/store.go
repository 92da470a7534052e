package node

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"quolist/node/cluster"
	"quolist/node/found"
	"quolist/raft/link"
	"quolist/raft/vfs"
)

// The contents of a data directory.
const (
	identityFile = "identity"
	mapFile      = "map"
	raftDir      = "raft"

	identityMagic = "QLIDENTY"
	mapMagic      = "QLCLUMAP"
	recordVersion = 1
)

// identity is what makes a data directory one particular node.
type identity struct {
	// ID is random, so a node that lost its disk comes back as a stranger that
	// cannot vote until it has caught up.
	ID      link.ID
	Name    string
	Cluster string // empty until it has one
	Boot    uint64
	// HasLog is set before the node can vote in any group. From then on a missing
	// log is damage, not a fresh start.
	HasLog bool
	Vote   found.Vote `json:",omitzero"`
}

// store keeps a node's identity and the last map that it acted on.
type store struct {
	fs  vfs.FS
	dir string

	mu       sync.Mutex
	identity identity
	saved    *cluster.Map
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *store) read(name, magic string, into any) (exists bool, err error) {
	data, err := vfs.ReadRecord(s.fs, s.path(name), magic, recordVersion)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return true, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return true, vfs.Damaged(s.path(name), "%v", err)
	}
	return true, nil
}

// load reads the directory. If some of it is damaged, the rest is still loaded,
// so that a repair knows whom to ask.
func (s *store) load() error {
	s.identity, s.saved = identity{}, nil
	hasIdentity, identityErr := s.read(identityFile, identityMagic, &s.identity)
	m := new(cluster.Map)
	hasMap, mapErr := s.read(mapFile, mapMagic, m)
	if hasMap && mapErr == nil {
		s.saved = m
	}
	logFiles, logErr := s.fs.List(s.path(raftDir))
	if errors.Is(logErr, os.ErrNotExist) {
		logErr = nil
	}
	switch err := cmp.Or(identityErr, mapErr, logErr); {
	case err != nil:
		return err
	case !hasIdentity && len(logFiles) > 0:
		return vfs.Damaged(s.path(identityFile), "the file is missing")
	case s.identity.HasLog && len(logFiles) == 0:
		return vfs.Damaged(s.path(raftDir), "the log is missing")
	case s.identity.Cluster != "" && (!hasMap || m.ID != s.identity.Cluster):
		s.saved = nil
		return vfs.Damaged(s.path(mapFile), "the file is missing or belongs to another cluster")
	}
	return nil
}

// boot records a new start of the node, under the given name if there is one.
func (s *store) boot(name string) error {
	if stored := s.identity.Name; s.saved != nil && stored != "" && name != "" && name != stored {
		return fmt.Errorf("%s belongs to node %q, not %q; use --name %s or another --data-dir", s.dir, stored, name, stored)
	}
	return s.update(func(id *identity) {
		id.ID = cmp.Or(id.ID, link.ID(found.NewID()))
		id.Name = cmp.Or(name, id.Name, hostname())
		id.Boot++
	})
}

func hostname() string {
	name, _ := os.Hostname() // the fallback will do
	return cmp.Or(name, "quolist")
}

func (s *store) update(change func(*identity)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.identity
	if change(&next); next == s.identity {
		return nil
	}
	data, err := json.Marshal(next)
	if err == nil {
		err = vfs.WriteRecord(s.fs, s.path(identityFile), identityMagic, recordVersion, data)
	}
	if err == nil {
		s.identity = next
	}
	return err
}

func (s *store) saveVote(v found.Vote) error {
	return s.update(func(id *identity) { id.Vote = v })
}

func (s *store) saveMap(m *cluster.Map) error {
	if m != s.saved {
		if err := vfs.WriteRecord(s.fs, s.path(mapFile), mapMagic, recordVersion, m.Encode()); err != nil {
			return err
		}
		s.saved = m
	}
	return s.update(func(id *identity) { id.Cluster, id.Vote = m.ID, found.Vote{} })
}

// setAside moves the log out of the way and makes the directory that of a new
// node with the same name and cluster. The identity is replaced last, so after
// a crash midway the directory is still found damaged.
func (s *store) setAside(name string, m *cluster.Map) (aside string, err error) {
	aside = s.path("damaged-" + found.NewID())
	// An FS renames only files. RemoveAll then finds nothing left to delete, but
	// makes the FS forget the old name.
	if err := os.Rename(s.path(raftDir), aside); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	if err := errors.Join(s.fs.RemoveAll(s.path(raftDir)), s.fs.SyncDir(s.dir)); err != nil {
		return "", err
	}
	if err := vfs.WriteRecord(s.fs, s.path(mapFile), mapMagic, recordVersion, m.Encode()); err != nil {
		return "", err
	}
	return aside, s.update(func(id *identity) { *id = identity{ID: link.ID(found.NewID()), Name: name, Cluster: m.ID} })
}
