package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

type reader struct {
	store *Store
	id    string
	file  vfs.File
	off   int64 // of the next chunk in the file
	left  int64 // content not yet loaded
	buf   []byte
	ready []byte // verified and not yet returned
	err   error

	closed bool
}

func (s *Store) openReader(meta *hraft.SnapshotMeta) (*reader, error) {
	path := s.path(meta.ID)
	f, err := s.fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, vfs.Damaged(path, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	if err := checkFile(f, path, meta.Size); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	s.readers.Add(1)
	return &reader{store: s, id: meta.ID, file: f, off: int64(len(fileHeader)), left: meta.Size}, nil
}

func checkFile(f vfs.File, path string, content int64) error {
	size, err := f.Size()
	if err != nil {
		return err
	}
	if content < 0 || size != fileSize(content) {
		return vfs.Damaged(path, "the file has %d bytes instead of %d", size, fileSize(content))
	}
	header := make([]byte, len(fileHeader))
	if _, err := f.ReadAt(header, 0); err != nil || string(header) != fileHeader {
		return vfs.Damaged(path, "unreadable header")
	}
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.ready) == 0 && r.err == nil {
		r.err = r.store.report(r.load())
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, r.err
}

func (r *reader) load() error {
	if r.left == 0 {
		return io.EOF
	}
	n := min(r.left, chunkBytes)
	if r.buf == nil {
		r.buf = make([]byte, n+crc32.Size)
	}
	b := r.buf[:n+crc32.Size]
	if _, err := r.file.ReadAt(b, r.off); errors.Is(err, os.ErrClosed) {
		return err
	} else if err != nil {
		return vfs.Damaged(r.store.path(r.id), "cannot read offset %d: %v", r.off, err)
	}
	if binary.LittleEndian.Uint32(b[n:]) != chunkChecksum(r.id, r.off, b[:n]) {
		return vfs.Damaged(r.store.path(r.id), "checksum mismatch in the chunk at offset %d", r.off)
	}
	r.ready, r.off, r.left = b[:n], r.off+int64(len(b)), r.left-n
	return nil
}

func (r *reader) Close() error {
	if !r.closed {
		r.closed = true
		r.store.readers.Add(-1)
	}
	return r.file.Close()
}
