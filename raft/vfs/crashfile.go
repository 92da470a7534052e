package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// sector is the unit that a power cut leaves either old or new.
const sector = 512

// inode is a file of a CrashFS, whose lock guards it.
type inode struct {
	disk  File
	dirty []write // unsynced, oldest first
	refs  int     // names and open handles
}

type write struct {
	off  int64
	data []byte
}

func (w write) end() int64 { return w.off + int64(len(w.data)) }

// within returns the part of w in [from, to), which may be empty.
func (w write) within(from, to int64) write {
	from, to = max(from, w.off), min(to, w.end())
	if from >= to {
		return write{}
	}
	return write{from, w.data[from-w.off : to-w.off]}
}

func (n *inode) release() {
	if n.refs--; n.refs == 0 {
		_ = n.disk.Close()
	}
}

func (n *inode) persist(w write) error {
	_, err := n.disk.WriteAt(w.data, w.off)
	return err
}

func (n *inode) size() (int64, error) {
	size, err := n.disk.Size()
	for _, w := range n.dirty {
		size = max(size, w.end())
	}
	return size, err
}

type crashFile struct {
	fs     *CrashFS
	inode  *inode
	path   string
	align  int64
	closed bool
}

func (f *crashFile) fail(op string, err error) error {
	return &fs.PathError{Op: op, Path: f.path, Err: err}
}

func (f *crashFile) check(op string, p []byte, off int64) error {
	switch {
	case f.closed:
		return f.fail(op, fs.ErrClosed)
	case off%f.align != 0 || int64(len(p))%f.align != 0:
		return f.fail(op, syscall.EINVAL)
	}
	return nil
}

func (f *crashFile) ReadAt(p []byte, off int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("read", p, off); err != nil {
		return 0, err
	}
	size, err := f.inode.size()
	if err != nil {
		return 0, err
	}
	n, err := f.inode.disk.ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	clear(p[n:])
	for _, w := range f.inode.dirty {
		if w = w.within(off, off+int64(len(p))); w.data != nil {
			copy(p[w.off-off:], w.data)
		}
	}
	if left := size - off; left < int64(len(p)) {
		return int(max(left, 0)), io.EOF
	}
	return len(p), nil
}

func (f *crashFile) WriteAt(p []byte, off int64) (int, error) {
	w := write{off, bytes.Clone(p)}
	err := f.fs.change(func() error {
		if err := f.check("write", p, off); err != nil || len(p) == 0 {
			return err
		}
		if f.fs.condition().Full {
			return f.fail("write", syscall.ENOSPC)
		}
		f.inode.dirty = append(f.inode.dirty, w)
		return f.leak(w)
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// leak lets none of a write reach the disk early, or all of it, or a few runs
// of its sectors.
func (f *crashFile) leak(w write) error {
	r := f.fs.rand
	switch r.IntN(4) {
	case 0:
		return f.inode.persist(w)
	case 1:
		first := w.off / sector
		count := (w.end()-1)/sector - first + 1
		for range 1 + r.IntN(3) {
			from := first + r.Int64N(count)
			to := from + 1 + r.Int64N((count+1)/2)
			if err := f.inode.persist(w.within(from*sector, to*sector)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *crashFile) Sync() error {
	f.fs.delay()
	return f.fs.change(func() error {
		if err := f.check("sync", nil, 0); err != nil {
			return err
		}
		dirty := f.inode.dirty
		f.inode.dirty = nil
		if f.fs.condition().SyncFails {
			return f.fail("sync", syscall.EIO)
		}
		for _, w := range dirty {
			if err := f.inode.persist(w); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *crashFile) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return f.inode.size()
}

func (f *crashFile) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if err := f.check("close", nil, 0); err != nil {
		return err
	}
	f.closed = true
	f.inode.release()
	return nil
}
