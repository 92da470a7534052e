package vfs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeAt(t *testing.T, f File, b []byte) {
	t.Helper()
	_, err := f.WriteAt(b, 0)
	must(t, err)
}

func TestRecordErrors(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record")
	want := func(target error, magic string, version uint32) {
		t.Helper()
		if _, err := ReadRecord(OS{}, path, magic, version); !errors.Is(err, target) {
			t.Fatalf("got %v, want %v", err, target)
		}
	}
	want(os.ErrNotExist, "test", 2)
	must(t, WriteRecord(OS{}, path, "test", 2, []byte("data")))
	want(nil, "test", 2)
	want(ErrVersion, "test", 1)
	want(ErrDamaged, "else", 2)
	good, err := os.ReadFile(path)
	must(t, err)
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, good[:i]} {
			must(t, os.WriteFile(path, bad, fileMode))
			want(ErrDamaged, "test", 2)
		}
	}
}

func TestRecordIsReplacedAtomically(t *testing.T) {
	for seed := range uint64(60) {
		c, path := NewCrashFS(seed), filepath.Join(t.TempDir(), "record")
		must(t, WriteRecord(c, path, "test", 1, []byte("old")))
		c.CutAfter(int(seed % 6))
		cut := WriteRecord(c, path, "test", 1, []byte("new")) != nil
		got, err := ReadRecord(NewCrashFS(0), path, "test", 1)
		if string(got) != "new" && (!cut || string(got) != "old") {
			t.Fatalf("seed %d: read %q, %v", seed, got, err)
		}
	}
}

func TestLock(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	for range 2 {
		lock, err := Lock(dir)
		must(t, err)
		if _, err := Lock(dir); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("second lock: %v", err)
		}
		must(t, lock.Close())
	}
}

func TestPowerCutDropsKeepsOrTearsWrites(t *testing.T) {
	const size = 8 * sector
	before, after := bytes.Repeat([]byte{'o'}, size), bytes.Repeat([]byte{'n'}, size)
	seen := map[int]bool{}
	for seed := range uint64(40) {
		c, dir := NewCrashFS(seed), t.TempDir()
		f, err := c.Create(filepath.Join(dir, "f"))
		must(t, err)
		writeAt(t, f, before)
		must(t, errors.Join(f.Sync(), c.SyncDir(dir)))
		writeAt(t, f, after)
		got := make([]byte, size)
		if _, err := f.ReadAt(got, 0); err != nil || !bytes.Equal(got, after) {
			t.Fatalf("an unsynced write is not readable: %v", err)
		}
		if seed%2 == 0 { // A sync that follows a failed one saves nothing.
			c.Set(Condition{SyncFails: true})
			if f.Sync() == nil {
				t.Fatal("Sync did not fail")
			}
			c.Set(Condition{})
			must(t, f.Sync())
		}
		got, err = os.ReadFile(filepath.Join(dir, "f"))
		must(t, err)
		n := bytes.Count(got, after[:1])
		if n%sector != 0 || bytes.Count(got, before[:1]) != size-n {
			t.Fatalf("seed %d: %d of %d bytes are new", seed, n, len(got))
		}
		seen[n] = seen[n] || seed%2 == 0
	}
	if _, kept := seen[size]; !seen[0] || !kept || len(seen) < 3 {
		t.Errorf("new bytes after a cut: %v", seen)
	}
}

func TestPowerCutUndoesNameChangesOrNot(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(100) {
		c, dir := NewCrashFS(seed), t.TempDir()
		in := func(name string) string { return filepath.Join(dir, name) }
		must(t, errors.Join(os.WriteFile(in("a"), nil, fileMode), os.WriteFile(in("c"), nil, fileMode)))
		f, err := c.Create(in("d"))
		must(t, errors.Join(err, f.Close(), c.Rename(in("a"), in("b")), c.Remove(in("c"))))
		if names, _ := c.List(dir); strings.Join(names, "") != "bd" {
			t.Fatalf("before the cut: %v", names)
		}
		names, err := NewCrashFS(0).List(dir)
		must(t, err)
		seen[strings.Join(names, "")] = true
	}
	if len(seen) != 8 {
		t.Errorf("three independent changes left %v", seen)
	}
}
