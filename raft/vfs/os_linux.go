package vfs

import (
	"errors"
	"io/fs"
	"syscall"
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
