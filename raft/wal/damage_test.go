package wal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

// closedLog leaves a log that spans several segments and ends with a vote.
func closedLog(t *testing.T) (dir string, live []Span) {
	t.Helper()
	dir = t.TempDir()
	l := open(t, vfs.NewCrashFS(1), dir, small)
	fill(t, l.Group(1), 1, 100, 700)
	must(t, l.Group(1).Set([]byte("vote"), []byte("ann")))
	must(t, l.Close())
	live, err := Live(vfs.OS{}, dir)
	must(t, err)
	if len(live) < 5 {
		t.Fatalf("only %d segments", len(live))
	}
	return dir, live
}

// alter changes a file in place and returns how to undo that.
func alter(t *testing.T, path string, change func([]byte) []byte) (undo func()) {
	t.Helper()
	old, err := os.ReadFile(path)
	must(t, err)
	write := func(b []byte) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		must(t, err)
		_, err = f.Write(b)
		must(t, errors.Join(err, f.Truncate(int64(len(b))), f.Close()))
	}
	if b := change(bytes.Clone(old)); b != nil {
		write(b)
	} else {
		must(t, os.Remove(path))
	}
	return func() { write(old) }
}

func flip(off int64) func([]byte) []byte {
	return func(b []byte) []byte { b[off] ^= 1 << (off % 8); return b }
}

func wantDamaged(t *testing.T, dir, path, what string, change func([]byte) []byte) {
	t.Helper()
	defer alter(t, path, change)()
	fs := vfs.NewCrashFS(1)
	if l, err := Open(fs, dir, small); !errors.Is(err, vfs.ErrDamaged) {
		if l != nil {
			_ = l.Close()
		}
		t.Fatalf("%s in %s: Open returned %v", what, filepath.Base(path), err)
	}
}

func TestFlippedBitsAreDamage(t *testing.T) {
	dir, live := closedLog(t)
	for _, span := range live {
		// Each end densely: they hold frame headers and, last of all, the vote.
		for off := range span.End {
			if off < 42 || off%997 == 0 || off == span.End-1 || span == live[len(live)-1] && off > span.End-100 {
				wantDamaged(t, dir, span.Path, "a flipped bit", flip(off))
			}
		}
	}
	wantDamaged(t, dir, filepath.Join(dir, manifestName), "a flipped bit", flip(40))
	expect(t, open(t, vfs.OS{}, dir, small).Group(1), 1, 100, 700)
}

func TestLostAndTruncatedFilesAreDamage(t *testing.T) {
	dir, live := closedLog(t)
	paths := []string{filepath.Join(dir, manifestName)}
	for _, span := range live {
		paths = append(paths, span.Path)
	}
	for i, path := range paths {
		wantDamaged(t, dir, path, "removal", func([]byte) []byte { return nil })
		wantDamaged(t, dir, path, "emptying", func(b []byte) []byte { return b[:0] })
		wantDamaged(t, dir, path, "truncation", func(b []byte) []byte { return b[:len(b)-1] })
		if i < len(paths)-1 {
			wantDamaged(t, dir, path, "zeroing", func(b []byte) []byte { clear(b); return b })
		}
	}
	if _, err := Open(vfs.OS{}, t.TempDir(), Options{MustExist: true}); !errors.Is(err, vfs.ErrDamaged) {
		t.Errorf("a wiped directory: Open returned %v", err)
	}
}

func TestTornTailIsNotDamage(t *testing.T) {
	dir := t.TempDir()
	l := open(t, vfs.NewCrashFS(1), dir, small)
	fill(t, l.Group(1), 1, 5, 700)
	must(t, l.Close())
	live, err := Live(vfs.OS{}, dir)
	must(t, err)
	alter(t, live[0].Path, func(b []byte) []byte { clear(b[live[0].End-100:]); return b })
	expect(t, open(t, vfs.OS{}, dir, small).Group(1), 1, 4, 700)
}

func TestNewerVersionIsNotDamage(t *testing.T) {
	dir := t.TempDir()
	must(t, vfs.WriteRecord(vfs.OS{}, filepath.Join(dir, manifestName), manifestMagic, version+1, nil))
	if _, err := Open(vfs.OS{}, dir, small); !errors.Is(err, vfs.ErrVersion) || errors.Is(err, vfs.ErrDamaged) {
		t.Errorf("Open returned %v", err)
	}
}

func TestDamageWhileRunningIsReported(t *testing.T) {
	dir, live := closedLog(t)
	var reports []error
	o := small
	o.OnDamage = func(err error) { reports = append(reports, err) }
	s := open(t, vfs.OS{}, dir, o).Group(1)
	alter(t, live[0].Path, flip(300))
	for range 2 {
		if err := s.GetLog(1, &hraft.Log{}); !errors.Is(err, vfs.ErrDamaged) {
			t.Errorf("GetLog returned %v", err)
		}
	}
	if len(reports) != 1 || !errors.Is(reports[0], vfs.ErrDamaged) {
		t.Errorf("reports = %v", reports)
	}
}

// FuzzReplay feeds the decoder both raw bytes and the same bytes as a frame's
// payload, since a fuzzer would never get past the checksums by itself.
func FuzzReplay(f *testing.F) {
	const salt = 7
	var w writer
	blocks, end, _ := w.build(&segment{listing: listing{Size: minSegmentBytes, Salt: salt}}, 0, []op{
		{kindEntry, 1, *entry(1, 1, 5)},
		{kindCut, 1, hraft.Log{Index: 1}},
		{kindSet, 1, hraft.Log{Data: termKey, Extensions: []byte{1}}},
		{kindCopy, 1, *entry(4, 1, 5)},
		{kindSwap, 1, hraft.Log{Index: 4}},
		{kindEntry, 2, *entry(9, 1, 5)},
	})
	f.Add(blocks[:end])
	f.Add(blocks[frameHeaderSize:end])
	f.Fuzz(func(t *testing.T, raw []byte) {
		framed := append(make([]byte, frameHeaderSize), raw...)
		finishFrame(framed, salt, 0)
		for _, data := range [][]byte{raw, framed} {
			r, seg := replay{log: newLog(nil, "", small)}, &segment{listing: listing{Salt: salt}, seq: 1}
			if err := r.frames(seg, data); err != nil && !errors.Is(err, vfs.ErrDamaged) {
				t.Fatal(err)
			}
			findFrameAfter(data, salt, 0)
			for _, s := range r.log.groups {
				for _, sl := range s.slots {
					if int(sl.at.off+sl.at.size) > seg.end {
						t.Fatalf("an entry at %v lies past the end, %d", sl.at, seg.end)
					}
				}
			}
		}
	})
}
