// Package snapshot keeps one Raft group's newest snapshot on disk.
//
// A small record, "current", names the snapshot's file and holds its metadata.
// Replacing that record is the commit: the file is durable before, and older
// files go after. The record exists before any snapshot file does, so the loss
// of either is noticed.
//
// Invariant: no unverified byte is returned, and a damaged snapshot is an error
// that wraps vfs.ErrDamaged, never a reason to use an older one. A Store is safe
// for concurrent use; each sink and reader is for one goroutine.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

const (
	currentName  = "current"
	currentMagic = "quolist snapshot index\n"
	fileSuffix   = ".snap"
)

// ErrSuperseded is returned when a newer snapshot has taken the place of the
// one being finished or opened.
var ErrSuperseded = errors.New("a newer snapshot exists")

// Store is a raft.SnapshotStore that keeps one snapshot.
type Store struct {
	fs  vfs.FS
	dir string

	// OnDamage, if set before the store is used, is called with each error
	// from opening or reading a snapshot that wraps vfs.ErrDamaged.
	OnDamage func(error)

	current atomic.Pointer[hraft.SnapshotMeta] // nil if there is none

	mu      sync.Mutex      // orders changes to the directory
	writing map[string]bool // files of open sinks
	removed bool

	readers atomic.Int32 // open ones, of any file; raised under mu or before the store is shared
}

var _ hraft.SnapshotStore = (*Store)(nil)

// Open opens or makes the store in dir and removes what a crash left behind.
// It checks that the snapshot is there and has the right size; Verify checks
// its content.
func Open(fs vfs.FS, dir string) (*Store, error) {
	s := &Store{fs: fs, dir: dir, writing: map[string]bool{}}
	if err := fs.MkdirAll(dir); err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	if meta := s.current.Load(); meta != nil {
		r, err := s.openReader(meta)
		if err != nil {
			return nil, err
		}
		_ = r.Close()
	}
	// If only the process died, the record just read may not be durable yet.
	if err := fs.SyncDir(dir); err != nil {
		return nil, err
	}
	if err := s.sweep(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Store) load() error {
	path := filepath.Join(s.dir, currentName)
	data, err := vfs.ReadRecord(s.fs, path, currentMagic, version)
	if errors.Is(err, os.ErrNotExist) {
		files, err := s.files()
		if err != nil {
			return err
		}
		if len(files) > 0 {
			return vfs.Damaged(path, "the file is missing")
		}
		return s.setCurrent(nil)
	} else if err != nil {
		return err
	}
	var meta *hraft.SnapshotMeta
	if err := json.Unmarshal(data, &meta); err != nil {
		return vfs.Damaged(path, "%v", err)
	}
	s.current.Store(meta)
	return nil
}

func (s *Store) setCurrent(meta *hraft.SnapshotMeta) error {
	data, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	if err := vfs.WriteRecord(s.fs, filepath.Join(s.dir, currentName), currentMagic, version, data); err != nil {
		return err
	}
	s.current.Store(meta)
	return nil
}

func (s *Store) path(id string) string { return filepath.Join(s.dir, id+fileSuffix) }

// files returns the IDs of the snapshot files in the directory.
func (s *Store) files() (ids []string, err error) {
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, fileSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// sweep removes the files that are neither current nor being written. The
// current record must be known to be durable.
func (s *Store) sweep() error {
	ids, err := s.files()
	meta, remove := s.current.Load(), s.fs.Discard
	if s.readers.Load() > 0 {
		remove = s.fs.Remove
	}
	for _, id := range ids {
		if !s.writing[id] && (meta == nil || id != meta.ID) {
			err = errors.Join(err, remove(s.path(id)))
		}
	}
	return err
}

// Latest returns the snapshot's last index and its size, or zeroes.
func (s *Store) Latest() (index uint64, size int64) {
	if meta := s.current.Load(); meta != nil {
		return meta.Index, meta.Size
	}
	return 0, 0
}

// List returns the snapshot, if there is one.
func (s *Store) List() ([]*hraft.SnapshotMeta, error) {
	if meta := s.current.Load(); meta != nil {
		return []*hraft.SnapshotMeta{clone(meta)}, nil
	}
	return nil, nil
}

func clone(meta *hraft.SnapshotMeta) *hraft.SnapshotMeta {
	c := *meta
	c.Configuration = meta.Configuration.Clone()
	return &c
}

// Open starts reading a snapshot. The reader outlives the snapshot's replacement.
func (s *Store) Open(id string) (*hraft.SnapshotMeta, io.ReadCloser, error) {
	s.mu.Lock()
	meta := s.current.Load()
	if meta == nil || meta.ID != id {
		s.mu.Unlock()
		return nil, nil, fmt.Errorf("open snapshot %s: %w", id, ErrSuperseded)
	}
	r, err := s.openReader(meta)
	s.mu.Unlock()
	if err != nil {
		return nil, nil, s.report(err)
	}
	return clone(meta), r, nil
}

// Verify reads the whole snapshot, if there is one. Call it before handing the
// store to raft, which reports a failed restore without its cause.
func (s *Store) Verify() error {
	for {
		meta := s.current.Load()
		if meta == nil {
			return nil
		}
		_, r, err := s.Open(meta.ID)
		if errors.Is(err, ErrSuperseded) {
			continue
		} else if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, r)
		return errors.Join(err, r.Close())
	}
}

func (s *Store) report(err error) error {
	if s.OnDamage != nil && errors.Is(err, vfs.ErrDamaged) {
		s.OnDamage(err)
	}
	return err
}

// Remove deletes the store and fails its open sinks. A crash part way leaves
// the store either as it was or empty.
func (s *Store) Remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed {
		return nil
	}
	if err := s.setCurrent(nil); err != nil {
		return err
	}
	clear(s.writing)
	if err := errors.Join(s.sweep(), s.fs.SyncDir(s.dir)); err != nil {
		return err
	}
	s.removed = true
	return s.fs.RemoveAll(s.dir)
}
