package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	fileMode = 0o600
	dirMode  = 0o700

	// discardStep is how much of a file is freed at once. The disk may serve
	// nothing else while it is told of freed blocks.
	discardStep = 8 << 20
)

// OS is the operating system's file system.
type OS struct{}

type osFile struct{ *os.File }

func openFile(path string, flag int) (File, error) {
	f, err := os.OpenFile(path, flag, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Create implements FS.
func (OS) Create(path string) (File, error) {
	return openFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

// Open implements FS.
func (OS) Open(path string) (File, error) { return openFile(path, os.O_RDONLY) }

// OpenDirect implements FS.
func (OS) OpenDirect(path string) (File, error) {
	f, err := openFile(path, os.O_RDWR|directFlag)
	if errors.Is(err, syscall.EINVAL) { // The file system has no direct I/O.
		return openFile(path, os.O_RDWR)
	}
	return f, err
}

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// Discard implements FS.
func (OS) Discard(path string) error {
	// Whatever stops the shrinking only makes the removal less gentle.
	if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		size, err := osFile{f}.Size()
		for size -= discardStep; size > 0 && err == nil; size -= discardStep {
			err = errors.Join(f.Truncate(size), f.Sync())
		}
		_ = f.Close()
	}
	return os.Remove(path)
}

// List implements FS.
func (OS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

// SyncDir implements FS.
func (OS) SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// MkdirAll implements FS.
func (o OS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := o.MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return o.SyncDir(parent)
}

// RemoveAll implements FS.
func (o OS) RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := o.SyncDir(filepath.Dir(filepath.Clean(dir))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Free implements FS.
func (OS) Free(dir string) (int64, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(dir, &s); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(s.Bavail * uint64(s.Bsize)), nil
}

// Lock makes the directory if need be and keeps other processes from locking
// it until the result is closed or this process ends. It leaves no file behind.
func Lock(dir string) (io.Closer, error) {
	if err := (OS{}).MkdirAll(dir); err != nil {
		return nil, err
	}
	d, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(d.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = d.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("data directory %s is in use by another process; stop it or choose another directory", dir)
		}
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return d, nil
}
