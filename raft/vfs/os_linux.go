package vfs

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const directFlag = syscall.O_DIRECT

// Sync uses fdatasync, which needs no journal commit when only bytes that
// were written before have changed.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}

// Allocate implements Allocator.
func (f osFile) Allocate(size int64) error { return syscall.Fallocate(int(f.Fd()), 0, 0, size) }

// Stream implements Streamer. Where the call is missing, as in some sandboxes, Sync
// does all the work.
func (f osFile) Stream(off, size int64) error {
	err := unix.SyncFileRange(int(f.Fd()), off, size, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
	if err == nil || errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return nil
	}
	return &fs.PathError{Op: "sync_file_range", Path: f.Name(), Err: err}
}
