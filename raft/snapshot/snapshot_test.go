package snapshot

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

var members = hraft.Configuration{Servers: []hraft.Server{{ID: "a", Address: "a"}, {Suffrage: hraft.Nonvoter, ID: "b", Address: "b"}}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, fs vfs.FS, dir string) *Store {
	t.Helper()
	s, err := Open(fs, dir)
	must(t, err)
	return s
}

func content(index uint64, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(index)}).Read(b)
	return b
}

func save(s *Store, index uint64, size int) error {
	k, err := s.Create(1, index, 2, members, 1, nil)
	if err != nil {
		return err
	}
	_, err = k.Write(content(index, size))
	return errors.Join(err, k.Close())
}

// read returns what can be read of the current snapshot.
func read(s *Store) ([]byte, error) {
	_, r, err := s.Open(s.current.Load().ID)
	if err != nil {
		return nil, err
	}
	b, err := io.ReadAll(r)
	return b, errors.Join(err, r.Close())
}

// expect checks that the snapshot is what save wrote, and the only file.
func expect(t *testing.T, s *Store, index uint64, size int) {
	t.Helper()
	got, err := read(s)
	must(t, err)
	if i, n := s.Latest(); i != index || n != int64(size) || !bytes.Equal(got, content(index, size)) {
		t.Fatalf("got snapshot %d with %d bytes, want %d with %d", i, len(got), index, size)
	}
	if files, _ := s.files(); len(files) != 1 {
		t.Fatalf("files = %v", files)
	}
}

func TestRoundTrip(t *testing.T) {
	dir := t.TempDir()
	for i, size := range []int{0, 1, chunkBytes - 1, chunkBytes, chunkBytes + 1, syncBytes + chunkBytes} {
		must(t, save(open(t, vfs.OS{}, dir), uint64(i+1), size))
		s := open(t, vfs.OS{}, dir)
		must(t, s.Verify())
		expect(t, s, uint64(i+1), size)
		if list, _ := s.List(); len(list) != 1 || list[0].Term != 2 || !reflect.DeepEqual(list[0].Configuration, members) {
			t.Fatalf("list = %+v", list)
		}
	}
}

// A large file is deleted by shrinking it, which a reader must never notice.
func TestLargeSnapshotShrinksAwayUnlessItIsBeingRead(t *testing.T) {
	const size = 9 << 20
	s := open(t, vfs.OS{}, t.TempDir())
	must(t, save(s, 1, size))
	_, r, err := s.Open(s.current.Load().ID)
	must(t, errors.Join(err, save(s, 2, size)))
	if got, err := io.ReadAll(r); !bytes.Equal(got, content(1, size)) {
		t.Errorf("read %d bytes, then %v", len(got), err)
	}
	must(t, r.Close())

	unread, err := vfs.OS{}.Open(s.path(s.current.Load().ID))
	must(t, errors.Join(err, save(s, 3, 1)))
	if left, err := unread.Size(); err != nil || left >= size {
		t.Errorf("%d bytes were freed at once: %v", left, err)
	}
	must(t, unread.Close())
	expect(t, s, 3, 1)
}

func TestOverlappingUsers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "group")
	s := open(t, vfs.OS{}, dir)
	must(t, save(s, 1, 100))
	_, r, err := s.Open(s.current.Load().ID)
	must(t, err)
	var sinks [3]hraft.SnapshotSink
	for i := range sinks {
		sinks[i], err = s.Create(1, uint64(2+i), 2, members, 1, nil)
		must(t, err)
	}
	must(t, save(s, 3, 200))

	if got, _ := io.ReadAll(r); !bytes.Equal(got, content(1, 100)) {
		t.Error("a reader lost its snapshot")
	}
	must(t, r.Close())
	if err := sinks[0].Close(); !errors.Is(err, ErrSuperseded) {
		t.Errorf("closing an older snapshot: %v", err)
	}
	must(t, sinks[1].Cancel())
	must(t, errors.Join(sinks[2].Close(), sinks[2].Close(), sinks[2].Cancel()))
	expect(t, s, 4, 0)

	late, err := s.Create(1, 9, 2, members, 1, nil)
	must(t, err)
	must(t, s.Remove())
	if late.Close() == nil {
		t.Error("a snapshot was saved in a removed store")
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after Remove: %v", err)
	}
}

func TestPowerCutAtEveryStep(t *testing.T) {
	const size = chunkBytes + 9
	for seed := range uint64(4) {
		for steps, done := 0, false; !done; steps++ {
			dir, fs := t.TempDir(), vfs.NewCrashFS(seed<<8+uint64(steps))
			fs.CutAfter(steps)
			var saved uint64
			s, err := Open(fs, dir)
			for err == nil && saved < 2 {
				if err = save(s, saved+1, size); err == nil {
					saved++
				}
			}
			removing := err == nil
			done = removing && s.Remove() == nil

			s = open(t, vfs.NewCrashFS(0), dir)
			switch index, _ := s.Latest(); {
			case index == 0 && (saved == 0 || removing):
			case index >= saved && !done:
				expect(t, s, index, size)
			default:
				t.Fatalf("seed %d, cut after %d steps: found snapshot %d, saved %d", seed, steps, index, saved)
			}
		}
	}
}

func TestFailingDiskKeepsTheOldSnapshot(t *testing.T) {
	for _, c := range []vfs.Condition{{Full: true}, {SyncFails: true}} {
		fs := vfs.NewCrashFS(1)
		s := open(t, fs, t.TempDir())
		must(t, save(s, 1, 100))
		k, err := s.Create(1, 2, 2, members, 1, nil)
		must(t, err)
		fs.Set(c)
		_, err = k.Write(content(2, 2*syncBytes))
		fs.Set(vfs.Condition{})
		if err == nil || k.Close() == nil {
			t.Fatalf("%+v went unnoticed", c)
		}
		expect(t, s, 1, 100)
		must(t, save(s, 3, 100))
		expect(t, s, 3, 100)
	}
}

func TestDamage(t *testing.T) {
	const size, stride = 2*chunkBytes + 50, chunkBytes + 4
	for name, change := range map[string]func([]byte) []byte{
		"lost":       func([]byte) []byte { return nil },
		"emptied":    func(b []byte) []byte { return b[:0] },
		"truncated":  func(b []byte) []byte { return b[:len(b)-1] },
		"extended":   func(b []byte) []byte { return append(b, 0) },
		"first bit":  func(b []byte) []byte { b[0] ^= 1; return b },
		"middle bit": func(b []byte) []byte { b[len(b)/2] ^= 1; return b },
		"last bit":   func(b []byte) []byte { b[len(b)-1] ^= 128; return b },
		"misplaced": func(b []byte) []byte {
			from := len(fileHeader)
			copy(b[from+min(stride, len(b)/2):], b[from:min(from+stride, len(b))])
			return b
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, record := range []bool{false, true} {
				dir := t.TempDir()
				s := open(t, vfs.NewCrashFS(1), dir)
				must(t, save(s, 1, size))
				s = open(t, vfs.OS{}, dir)
				path := s.path(s.current.Load().ID)
				if record {
					path = filepath.Join(dir, currentName)
				}
				b, err := os.ReadFile(path)
				must(t, errors.Join(err, os.Remove(path)))
				if b = change(b); b != nil {
					must(t, os.WriteFile(path, b, 0o600))
				}

				if !record {
					var reported error
					s.OnDamage = func(err error) { reported = err }
					got, err := read(s)
					if !errors.Is(err, vfs.ErrDamaged) || reported == nil || !bytes.HasPrefix(content(1, size), got) {
						t.Errorf("read %d bytes, then %v; reported %v", len(got), err, reported)
					}
				}
				if s, err = Open(vfs.OS{}, dir); err == nil {
					err = s.Verify()
				}
				if !errors.Is(err, vfs.ErrDamaged) {
					t.Errorf("%s after a restart: %v", filepath.Base(path), err)
				}
			}
		})
	}
}

func FuzzReader(f *testing.F) {
	dir := f.TempDir()
	s := open(f, vfs.OS{}, dir)
	must(f, save(s, 1, 40))
	meta := s.current.Load()
	good, err := os.ReadFile(s.path(meta.ID))
	must(f, err)
	f.Add(good, meta.Size)
	f.Add(good[:30], int64(-1))
	f.Fuzz(func(t *testing.T, file []byte, size int64) {
		meta.Size = size
		must(t, os.WriteFile(s.path(meta.ID), file, 0o600))
		got, err := read(s)
		if err != nil && !errors.Is(err, vfs.ErrDamaged) || !bytes.HasPrefix(content(1, 40), got) {
			t.Fatalf("read %q, then %v", got, err)
		}
	})
}
