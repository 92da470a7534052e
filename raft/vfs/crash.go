package vfs

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ErrPowerCut is returned by a CrashFS that has lost power.
var ErrPowerCut = errors.New("power cut")

// hiddenPrefix starts the real name of a file whose creation is not yet synced.
const hiddenPrefix = ".unsynced-"

// Condition is a lasting disk fault. The zero value is a healthy disk.
type Condition struct {
	Full      bool          // creations and all writes fail, as on a full copy-on-write file system
	SyncFails bool          // syncs fail, and a file's unsynced writes are forgotten
	SyncDelay time.Duration // each sync takes this long, or until the condition changes
}

// CrashFS is a file system for tests. Real directories play the disk and this
// process's memory plays the page cache: a change reaches the real files when
// it is synced, or earlier and in part if the seed says so. The real files are
// therefore at all times what a power cut could leave, and killing the process
// is one. To boot again, make a new CrashFS.
//
// It never syncs the real files. Paths must be spelled consistently.
type CrashFS struct {
	mu        sync.Mutex
	rand      *rand.Rand
	condition func() Condition
	fuse      int // changes left before the power goes; negative for no limit
	dirs      map[string]*crashDir
}

// crashDir is what a directory has not yet synced.
type crashDir struct {
	path    string
	files   map[string]*inode // overrides the real names; nil marks a removed one
	pending []nameChange
}

// nameChange renames a real file, or removes it if to is empty.
type nameChange struct{ from, to string }

// NewCrashFS returns a healthy CrashFS whose accidents are drawn from seed.
func NewCrashFS(seed uint64) *CrashFS {
	return &CrashFS{
		rand:      rand.New(rand.NewPCG(seed, 0)),
		condition: func() Condition { return Condition{} },
		fuse:      -1,
		dirs:      map[string]*crashDir{},
	}
}

// Set changes the disk's condition.
func (c *CrashFS) Set(cond Condition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.condition = func() Condition { return cond }
}

// CutAfter lets n more writes, syncs and name changes through and fails all
// later ones with ErrPowerCut.
func (c *CrashFS) CutAfter(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fuse = n
}

// Off reports whether the power has been cut.
func (c *CrashFS) Off() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fuse == 0
}

// change runs one step that alters the disk, if there is power for it.
func (c *CrashFS) change(step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fuse == 0 {
		return ErrPowerCut
	}
	if c.fuse > 0 {
		c.fuse--
	}
	return step()
}

// changeIn is change for a step in one directory.
func (c *CrashFS) changeIn(dir string, step func(*crashDir) error) error {
	return c.change(func() error {
		d, err := c.dir(dir)
		if err != nil {
			return err
		}
		return step(d)
	})
}

// delay waits as long as a slow disk would take to sync.
func (c *CrashFS) delay() {
	for start := time.Now(); ; {
		c.mu.Lock()
		left := c.condition().SyncDelay - time.Since(start)
		c.mu.Unlock()
		if left <= 0 {
			return
		}
		time.Sleep(min(left, 10*time.Millisecond))
	}
}

// dir returns a directory's state. On first use it deletes the files that an
// earlier boot created and never synced.
func (c *CrashFS) dir(path string) (*crashDir, error) {
	path = filepath.Clean(path)
	if d := c.dirs[path]; d != nil {
		return d, nil
	}
	names, err := OS{}.List(path)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, hiddenPrefix) {
			if err := os.Remove(filepath.Join(path, name)); err != nil {
				return nil, err
			}
		}
	}
	c.dirs[path] = &crashDir{path: path, files: map[string]*inode{}}
	return c.dirs[path], nil
}

func (d *crashDir) lookup(name string) (*inode, error) {
	n, known := d.files[name]
	if n != nil {
		return n, nil
	}
	path := filepath.Join(d.path, name)
	if known {
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.ENOENT}
	}
	f, err := os.OpenFile(path, os.O_RDWR, fileMode)
	if err != nil {
		return nil, err
	}
	d.files[name] = &inode{disk: osFile{f}, refs: 1}
	return d.files[name], nil
}

// bind points a name at n, which may be nil, and lets go of its old file.
func (d *crashDir) bind(name string, n *inode) {
	if old := d.files[name]; old != nil {
		old.release()
	}
	d.files[name] = n
}

func (d *crashDir) apply(ch nameChange) error {
	if ch.to == "" {
		return os.Remove(filepath.Join(d.path, ch.from))
	}
	return os.Rename(filepath.Join(d.path, ch.from), filepath.Join(d.path, ch.to))
}

// record holds a change back until SyncDir, or lets it overtake the pending
// changes to other names.
func (c *CrashFS) record(d *crashDir, ch nameChange) error {
	follows := slices.ContainsFunc(d.pending, func(p nameChange) bool {
		return p.from == ch.from || p.to == ch.from || ch.to != "" && (p.from == ch.to || p.to == ch.to)
	})
	if !follows && c.rand.IntN(2) == 0 {
		return d.apply(ch)
	}
	d.pending = append(d.pending, ch)
	return nil
}

// Create implements FS.
func (c *CrashFS) Create(path string) (f File, err error) {
	err = c.changeIn(filepath.Dir(path), func(d *crashDir) error {
		if c.condition().Full {
			return &fs.PathError{Op: "create", Path: path, Err: syscall.ENOSPC}
		}
		hidden := hiddenPrefix + strconv.FormatUint(c.rand.Uint64(), 16)
		disk, err := OS{}.Create(filepath.Join(d.path, hidden))
		if err != nil {
			return err
		}
		n := &inode{disk: disk, refs: 2}
		d.bind(filepath.Base(path), n)
		f = &crashFile{fs: c, inode: n, path: path, align: 1}
		return c.record(d, nameChange{hidden, filepath.Base(path)})
	})
	return f, err
}

// Open implements FS.
func (c *CrashFS) Open(path string) (File, error) { return c.open(path, 1) }

// OpenDirect implements FS.
func (c *CrashFS) OpenDirect(path string) (File, error) { return c.open(path, Block) }

func (c *CrashFS) open(path string, align int64) (File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, err := c.dir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	n, err := d.lookup(filepath.Base(path))
	if err != nil {
		return nil, err
	}
	n.refs++
	return &crashFile{fs: c, inode: n, path: path, align: align}, nil
}

// Rename implements FS.
func (c *CrashFS) Rename(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: syscall.EXDEV}
	}
	return c.move(from, filepath.Base(to))
}

// Remove implements FS.
func (c *CrashFS) Remove(path string) error { return c.move(path, "") }

// Discard implements FS.
func (c *CrashFS) Discard(path string) error { return c.Remove(path) }

func (c *CrashFS) move(path, to string) error {
	return c.changeIn(filepath.Dir(path), func(d *crashDir) error {
		from := filepath.Base(path)
		n, err := d.lookup(from)
		if err != nil || from == to {
			return err
		}
		if to != "" {
			n.refs++
			d.bind(to, n)
		}
		d.bind(from, nil)
		return c.record(d, nameChange{from, to})
	})
}

// List implements FS.
func (c *CrashFS) List(dir string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	d, err := c.dir(dir)
	if err != nil {
		return nil, err
	}
	names, err := OS{}.List(dir)
	names = slices.DeleteFunc(names, func(name string) bool {
		_, known := d.files[name]
		return known || strings.HasPrefix(name, hiddenPrefix)
	})
	for name, n := range d.files {
		if n != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// SyncDir implements FS.
func (c *CrashFS) SyncDir(dir string) error {
	c.delay()
	return c.changeIn(dir, func(d *crashDir) error {
		if c.condition().SyncFails {
			return &fs.PathError{Op: "sync", Path: dir, Err: syscall.EIO}
		}
		for ; len(d.pending) > 0; d.pending = d.pending[1:] {
			if err := d.apply(d.pending[0]); err != nil {
				return err
			}
		}
		for name, n := range d.files {
			if n == nil {
				delete(d.files, name)
			}
		}
		return nil
	})
}

// MkdirAll implements FS.
func (c *CrashFS) MkdirAll(dir string) error {
	return c.change(func() error { return os.MkdirAll(dir, dirMode) })
}

// Free implements FS.
func (c *CrashFS) Free(dir string) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.condition().Full {
		return 0, nil
	}
	return OS{}.Free(dir)
}

// RemoveAll implements FS.
func (c *CrashFS) RemoveAll(dir string) error {
	return c.change(func() error {
		const sep = string(filepath.Separator)
		for path, d := range c.dirs {
			if strings.HasPrefix(path+sep, filepath.Clean(dir)+sep) {
				for name := range d.files {
					d.bind(name, nil)
				}
				delete(c.dirs, path)
			}
		}
		return os.RemoveAll(dir)
	})
}
