// Package vfs is the file system under everything that a node stores, so that
// tests can replace it with one that loses power, fills up or fails.
//
// Invariant: nothing is durable until it is synced. File.Sync covers a file's
// bytes and FS.SyncDir covers the names in a directory; neither implies the
// other. After a failed Sync the unsynced bytes may be gone although a second
// Sync succeeds, so callers must write them again.
package vfs

import (
	"errors"
	"fmt"
	"io"
	"unsafe"
)

// Block is the alignment of offsets, lengths and memory for direct files.
const Block = 4096

var (
	// ErrDamaged is wrapped by every report of corrupt or missing stored data.
	ErrDamaged = errors.New("stored data is damaged")
	// ErrVersion is wrapped when an intact file is in another release's format.
	ErrVersion = errors.New("unsupported format version")
)

// Damaged returns an error that wraps ErrDamaged and names the evidence.
func Damaged(path, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrDamaged, path, fmt.Sprintf(format, args...))
}

// FS is a file system. It is safe for concurrent use.
type FS interface {
	// Create makes an empty file in place of any that has the name.
	Create(path string) (File, error)
	// Open opens an existing file for reading.
	Open(path string) (File, error)
	// OpenDirect opens an existing file for reading and writing, past the
	// page cache where that is possible. All I/O must be aligned to Block.
	OpenDirect(path string) (File, error)
	// Rename replaces to, which must be in the same directory, with from.
	Rename(from, to string) error
	// Remove unlinks a file. Those who have it open can still read it.
	Remove(path string) error
	// Discard is Remove for a file that nobody has open and that may be large.
	// It takes longer, but holds up no other file's Sync. A crash may leave
	// the file truncated.
	Discard(path string) error
	// List returns the sorted names in a directory.
	List(dir string) ([]string, error)
	// SyncDir makes the directory's creations, renames and removals durable.
	SyncDir(dir string) error
	// MkdirAll durably makes a directory and its missing parents.
	MkdirAll(dir string) error
	// RemoveAll durably removes a directory and its contents, in any order.
	RemoveAll(dir string) error
	// Free returns how many more bytes a directory's disk can take.
	Free(dir string) (int64, error)
}

// File is an open file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Sync makes the file's bytes and size durable.
	Sync() error
}

// Aligned returns n zero bytes that start on a Block boundary in memory.
func Aligned(n int) []byte { return alignedTo(Block, n) }

func alignedTo(boundary, n int) []byte {
	b := make([]byte, n+boundary)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(boundary)) //nolint:gosec // The address is only inspected.
	return b[skip : skip+n : skip+n]
}

// Allocator is a File that may be able to reserve space without writing it. The
// space reads as zeroes.
type Allocator interface{ Allocate(size int64) error }

// Streamer is a File that can send some of its bytes to the disk and wait for them.
// That is cheaper than Sync, for the file and for others, and makes nothing durable.
// A failure may not be reported again by Sync.
type Streamer interface{ Stream(off, size int64) error }
