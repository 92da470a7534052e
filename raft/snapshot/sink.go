package snapshot

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	hraft "github.com/hashicorp/raft"

	"quolist/node/fault"
	"quolist/raft/vfs"
)

// The log's own sync can be kept waiting behind a snapshot's unsynced data, so
// there is never more than this. A file that streams has only a chunk outstanding,
// and the rest in the disk's cache.
const (
	syncBytes         = 1 << 20
	streamedSyncBytes = 16 << 20
)

var (
	errCancelled = errors.New("snapshot was cancelled")
	errRemoved   = errors.New("snapshot store was removed")
)

type sink struct {
	store  *Store
	meta   hraft.SnapshotMeta
	file   vfs.File // nil once closed or cancelled
	chunk  []byte
	off    int64
	synced int64
	err    error // the first failure is final: a second sync would prove nothing
}

// Create starts a snapshot, which replaces the current one when it is closed.
func (s *Store) Create(v hraft.SnapshotVersion, index, term uint64, configuration hraft.Configuration,
	configurationIndex uint64, _ hraft.Transport,
) (hraft.SnapshotSink, error) {
	if v != 1 {
		return nil, fmt.Errorf("%w: raft snapshot version %d", vfs.ErrVersion, v)
	}
	id := fmt.Sprintf("%d-%d-%016x", term, index, rand.Uint64())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed {
		return nil, errRemoved
	}
	f, err := s.fs.Create(s.path(id))
	if err != nil {
		return nil, err
	}
	if _, err := f.WriteAt([]byte(fileHeader), 0); err != nil {
		return nil, errors.Join(err, f.Close(), s.fs.Remove(s.path(id)))
	}
	s.writing[id] = true
	return &sink{store: s, file: f, off: int64(len(fileHeader)), meta: hraft.SnapshotMeta{
		Version: v, ID: id, Index: index, Term: term,
		Configuration: configuration.Clone(), ConfigurationIndex: configurationIndex,
	}}, nil
}

func (k *sink) ID() string { return k.meta.ID }

func (k *sink) Write(p []byte) (n int, err error) {
	if k.file == nil {
		return 0, os.ErrClosed
	}
	for n < len(p) && k.err == nil {
		take := min(len(p)-n, chunkBytes-len(k.chunk))
		k.chunk = append(k.chunk, p[n:n+take]...)
		n += take
		if len(k.chunk) == chunkBytes {
			k.flush()
		}
	}
	return n, k.err
}

func (k *sink) flush() {
	k.meta.Size += int64(len(k.chunk))
	b := binary.LittleEndian.AppendUint32(k.chunk, chunkChecksum(k.meta.ID, k.off, k.chunk))
	_, k.err = k.file.WriteAt(b, k.off)
	k.chunk, k.off = b[:0], k.off+int64(len(b))
	fault.Point("snapshot-write")
	limit := int64(syncBytes)
	if s, ok := k.file.(vfs.Streamer); ok && k.err == nil {
		// A block that is still to be appended to would be written twice.
		from, to := (k.off-int64(len(b)))&^(vfs.Block-1), k.off&^(vfs.Block-1)
		k.err, limit = s.Stream(from, to-from), streamedSyncBytes
	}
	if k.err == nil && k.off-k.synced >= limit {
		k.err, k.synced = k.file.Sync(), k.off
	}
}

// Cancel discards the snapshot, unless it has been closed.
func (k *sink) Cancel() error {
	if k.file != nil {
		k.err = errCancelled
		k.finish()
	}
	return nil
}

// Close makes the snapshot durable and current. Later calls give the same result.
func (k *sink) Close() error {
	if k.file == nil {
		return k.err
	}
	if k.err == nil && len(k.chunk) > 0 {
		k.flush()
	}
	if k.err == nil {
		k.err = k.file.Sync()
	}
	if k.err == nil {
		k.err = k.store.fs.SyncDir(k.store.dir)
	}
	k.finish()
	return k.err
}

// finish publishes the snapshot, or discards it if anything has failed.
func (k *sink) finish() {
	s := k.store
	k.err = cmp.Or(k.err, k.file.Close())
	k.file, k.chunk = nil, nil

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.writing[k.meta.ID] {
		k.err = errRemoved
		return
	}
	delete(s.writing, k.meta.ID)
	if index, _ := s.Latest(); k.err == nil && k.meta.Index < index {
		k.err = ErrSuperseded
	}
	// Files that cannot be removed now are left to the next sweep. So is this
	// one if setCurrent fails, since the record may name it all the same.
	if k.err != nil {
		_ = s.fs.Remove(s.path(k.meta.ID))
	} else if k.err = s.setCurrent(&k.meta); k.err == nil {
		_ = s.sweep()
	}
}
