package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
	"quolist/test/proc"
)

// small makes segments roll often and sends every read to the disk.
var small = Options{SegmentBytes: minSegmentBytes, CacheBytes: 1}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, fs vfs.FS, dir string, o Options) *Log {
	t.Helper()
	l, err := Open(fs, dir, o)
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// entry returns the same entry for the same arguments.
func entry(index, term uint64, size int) *hraft.Log {
	e := &hraft.Log{Index: index, Term: term}
	if size > 0 {
		var seed [32]byte
		le.PutUint64(seed[:], index<<20^term)
		e.Data = make([]byte, size)
		_, _ = rand.NewChaCha8(seed).Read(e.Data)
	}
	return e
}

// fill commits the entries from..to one by one.
func fill(t testing.TB, s *Store, from, to uint64, size int) {
	t.Helper()
	for i := from; i <= to; i++ {
		must(t, s.StoreLog(entry(i, 1, size)))
		must(t, s.log.Sync(s.log.Mark()))
	}
}

func bounds(s *Store) (first, last uint64) {
	first, _ = s.FirstIndex()
	last, _ = s.LastIndex()
	return first, last
}

// expect checks that s holds exactly what fill stores.
func expect(t testing.TB, s *Store, from, to uint64, size int) {
	t.Helper()
	if first, last := bounds(s); first != from || last != to {
		t.Fatalf("the log holds %d to %d, want %d to %d", first, last, from, to)
	}
	for i := max(from, 1); i <= to; i++ {
		var got hraft.Log
		must(t, s.GetLog(i, &got))
		if got.Index != i || !bytes.Equal(got.Data, entry(i, 1, size).Data) {
			t.Fatalf("entry %d came back changed", i)
		}
	}
}

func diskUse(t testing.TB, dir string) (n int64) {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			n += info.Size()
		}
	}
	return n
}

func TestEveryFieldSurvivesReopening(t *testing.T) {
	dir := t.TempDir()
	want := hraft.Log{
		Index: 7, Term: 3, Type: hraft.LogConfiguration, AppendedAt: time.Unix(1e9, 5),
		Data: entry(1, 1, 30000).Data, Extensions: entry(2, 1, 30000).Data,
	}
	l := open(t, vfs.OS{}, dir, small)
	must(t, l.Group(4).StoreLog(&want))
	must(t, l.Group(2).SetUint64([]byte("term"), 9))
	l.Group(5)
	must(t, l.Close())

	l = open(t, vfs.OS{}, dir, small)
	var got hraft.Log
	must(t, l.Group(4).GetLog(7, &got))
	if !reflect.DeepEqual(got, want) {
		t.Error("the entry came back changed")
	}
	if term, _ := l.Group(2).GetUint64([]byte("term")); term != 9 {
		t.Errorf("term = %d, want 9", term)
	}
	if ids := l.Groups(); !slices.Equal(ids, []uint32{2, 4}) {
		t.Errorf("groups = %v, want 2 and 4", ids)
	}
}

func TestWhatRaftExpectsOfAStore(t *testing.T) {
	s := open(t, vfs.NewCrashFS(1), t.TempDir(), small).Group(1)
	if _, err := s.Get([]byte("vote")); err == nil || err.Error() != "not found" {
		t.Errorf("Get of a missing key: %v", err)
	}
	if n, err := s.GetUint64([]byte("term")); n != 0 || err != nil {
		t.Errorf("GetUint64 of a missing key: %d, %v", n, err)
	}
	if s.Set([]byte("vote"), make([]byte, maxSetting)) == nil {
		t.Error("an oversized setting was accepted")
	}
	fill(t, s, 3, 9, 10)
	for _, index := range []uint64{0, 2, 10} {
		if err := s.GetLog(index, &hraft.Log{}); err != hraft.ErrLogNotFound { //nolint:errorlint // raft compares so.
			t.Errorf("GetLog(%d): %v", index, err)
		}
	}
	if s.DeleteRange(3, 5) == nil {
		t.Error("a prefix was deleted")
	}
	must(t, s.DeleteRange(8, 9))
	expect(t, s, 3, 7, 10)
	must(t, s.DeleteRange(3, 7))
	expect(t, s, 0, 0, 0)
	fill(t, s, 50, 51, 10)
	fill(t, s, 90, 91, 10)
	expect(t, s, 90, 91, 10)
}

func TestHugeEntry(t *testing.T) {
	dir, want := t.TempDir(), entry(1, 1, 1<<20+1)
	want.Data = bytes.Repeat(want.Data, 101)
	l := open(t, vfs.OS{}, dir, Options{})
	must(t, l.Group(1).StoreLog(want))
	must(t, l.Sync(l.Mark()))
	must(t, l.Close())
	var got hraft.Log
	must(t, open(t, vfs.OS{}, dir, Options{}).Group(1).GetLog(1, &got))
	if !bytes.Equal(got.Data, want.Data) {
		t.Error("the entry came back changed")
	}
}

func TestCallersShareCommits(t *testing.T) {
	const callers = 32
	var commits atomic.Int32
	l := open(t, vfs.NewCrashFS(1), t.TempDir(), Options{OnSync: func(bytes int, _ time.Duration) {
		if bytes > frameHeaderSize {
			commits.Add(1)
		}
	}})
	var wg sync.WaitGroup
	for id := range uint32(callers) {
		must(t, l.Group(id).StoreLog(entry(1, 1, 100)))
	}
	for range callers {
		wg.Go(func() {
			if err := l.Sync(l.Mark()); err != nil || l.Durable() != l.Mark() {
				t.Errorf("Sync returned %v at mark %d of %d", err, l.Durable(), l.Mark())
			}
		})
	}
	wg.Wait()
	if n := commits.Load(); n != 1 {
		t.Errorf("%d commits, want 1", n)
	}
}

func TestReadsRaceWithAppendsDeletesAndRecycling(t *testing.T) {
	o := small
	o.OnDamage = func(err error) { t.Error(err) }
	l := open(t, vfs.OS{}, t.TempDir(), o)
	var writers, readers sync.WaitGroup
	var stop atomic.Bool
	for id := range uint32(2) {
		s := l.Group(id)
		writers.Go(func() {
			for i := uint64(1); i < 300; i++ {
				err := errors.Join(s.StoreLogs([]*hraft.Log{entry(i, 1, 900), entry(i+1, 1, 900)}),
					l.Sync(l.Mark()), s.DeleteRange(i+1, i+1))
				if err != nil {
					t.Error(err)
				}
				s.Release(i - 1)
				l.Trim(1)
			}
		})
		readers.Go(func() {
			for !stop.Load() {
				first, last := bounds(s)
				for _, i := range []uint64{first, last} {
					var got hraft.Log
					err := s.GetLog(i, &got)
					if !errors.Is(err, hraft.ErrLogNotFound) && !bytes.Equal(got.Data, entry(i, 1, 900).Data) {
						t.Errorf("entry %d is wrong: %v", i, err)
					}
				}
				time.Sleep(20 * time.Microsecond)
			}
		})
	}
	writers.Wait()
	stop.Store(true)
	readers.Wait()
}

func TestEndlessUseIsBounded(t *testing.T) {
	const keep = 4 * minSegmentBytes
	dir := t.TempDir()
	l := open(t, vfs.NewCrashFS(1), dir, Options{SegmentBytes: minSegmentBytes, CacheBytes: 10000})
	busy, idle := l.Group(1), l.Group(2)
	must(t, idle.Set([]byte("vote"), []byte("ann")))
	fill(t, idle, 1, 1, 10)
	fill(t, busy, 1, 200, 1000)
	busy.Release(200)
	l.Trim(keep)
	expect(t, busy, 1, 200, 1000)
	if ids := l.Pinning(keep); !slices.Equal(ids, []uint32{2}) {
		t.Fatalf("pinning = %v, want the idle group", ids)
	}
	idle.Release(1)
	for i := uint64(201); i <= 3000; i++ {
		fill(t, busy, i, i, 1000)
		busy.Release(i)
		if l.Trim(keep); l.Size() > keep {
			t.Fatalf("size = %d after Trim(%d)", l.Size(), keep)
		}
	}
	proc.Until(t, "the files to shrink", func() bool { return diskUse(t, dir) < keep+(maxSpares+3)*minSegmentBytes })
	must(t, l.Close())
	if len(l.ops) > 10 {
		t.Errorf("%d entries are cached", len(l.ops))
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"+segmentSuffix))
	if newest := slices.Max(files); newest > l.segmentPath(40) {
		t.Errorf("segments are not recycled: the newest is %s", newest)
	}

	l = open(t, vfs.NewCrashFS(2), dir, small)
	first, _ := bounds(l.Group(1))
	expect(t, l.Group(1), max(first, 2500), 3000, 1000)
	if vote, _ := l.Group(2).Get([]byte("vote")); string(vote) != "ann" {
		t.Errorf("vote = %q after its segment was recycled", vote)
	}
}

func TestCarryFreesOldSegmentsOnlyIfThatPays(t *testing.T) {
	dir := t.TempDir()
	l := open(t, vfs.OS{}, dir, small)
	idle, busy := l.Group(1), l.Group(2)
	fill(t, idle, 1, 3, minSegmentBytes)
	mark := l.Mark()
	must(t, l.Carry(0))
	if l.Mark() != mark {
		t.Error("most of the log was rewritten")
	}

	fill(t, busy, 1, 12, minSegmentBytes)
	idle.Release(1)
	busy.Release(12)
	must(t, errors.Join(l.Carry(0), l.Sync(l.Mark())))
	if l.Trim(0); l.Size() > 4*minSegmentBytes {
		t.Errorf("the log still has %d bytes", l.Size())
	}
	expect(t, idle, 2, 3, minSegmentBytes)
	must(t, l.Close())
	expect(t, open(t, vfs.OS{}, dir, small).Group(1), 2, 3, minSegmentBytes)
}

func TestNewEntriesAreNotReleasedByAnOldSnapshot(t *testing.T) {
	l := open(t, vfs.NewCrashFS(1), t.TempDir(), small)
	s := l.Group(1)
	fill(t, s, 1, 5, 10)
	s.Release(5)
	must(t, s.DeleteRange(1, 5))
	fill(t, s, 1, 3, 10)
	l.Trim(0)
	expect(t, s, 1, 3, 10)
}

func TestTrimmedEntriesDoNotJoinLaterOnes(t *testing.T) {
	dir := t.TempDir()
	l := open(t, vfs.NewCrashFS(1), dir, small)
	fill(t, l.Group(1), 1, 5, 10)
	l.Group(1).Release(5)
	l.Trim(0)
	expect(t, l.Group(1), 0, 0, 0)
	fill(t, l.Group(1), 6, 7, 10)
	must(t, l.Close())
	expect(t, open(t, vfs.NewCrashFS(2), dir, small).Group(1), 6, 7, 10)
}

func TestTrimmedEntriesStayDeletedAfterACrash(t *testing.T) {
	dir, fs := t.TempDir(), vfs.NewCrashFS(1)
	l := open(t, fs, dir, small)
	s := l.Group(1)
	fill(t, s, 1, 5, 10)
	s.Release(5)
	l.Trim(0)
	must(t, s.DeleteRange(1, 5))
	must(t, l.Sync(l.Mark()))
	fs.CutAfter(0)
	expect(t, open(t, vfs.NewCrashFS(2), dir, small).Group(1), 0, 0, 0)
}

func TestIdleLogIsSmallSealedAndSilent(t *testing.T) {
	dir := t.TempDir()
	var commits atomic.Int32
	l := open(t, vfs.OS{}, dir, Options{OnSync: func(int, time.Duration) { commits.Add(1) }})
	fill(t, l.Group(1), 1, 1, 100)
	proc.Until(t, "the seal", func() bool { return commits.Load() >= 2 })
	time.Sleep(10 * sealDelay)
	must(t, l.Close())
	if n := commits.Load(); n != 2 {
		t.Errorf("%d commits, want the entry and one seal", n)
	}
	if n := diskUse(t, dir); n > 1<<20 {
		t.Errorf("the log takes %d bytes", n)
	}
}

func TestFailingDiskStallsAndRecovers(t *testing.T) {
	for name, c := range map[string]vfs.Condition{
		"full": {Full: true}, "sync fails": {SyncFails: true}, "slow": {SyncDelay: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			fs, dir := vfs.NewCrashFS(1), t.TempDir()
			l := open(t, fs, dir, small)
			fill(t, l.Group(1), 1, 1, 9000)
			fs.Set(c)
			defer fs.Set(vfs.Condition{})
			for i := uint64(2); i <= 9; i++ {
				must(t, l.Group(1).StoreLog(entry(i, 1, 9000)))
			}
			synced := make(chan error, 1)
			go func() { synced <- l.Sync(l.Mark()) }()
			proc.Until(t, "a report of trouble", func() bool {
				stalled, err := l.Trouble()
				return stalled > 2*retryDelay && (err != nil) == (c.SyncDelay == 0)
			})
			if len(synced) > 0 || l.Durable() == l.Mark() {
				t.Fatal("Sync succeeded on a failing disk")
			}
			expect(t, l.Group(1), 1, 9, 9000)

			fs.Set(vfs.Condition{})
			must(t, <-synced)
			if _, err := l.Trouble(); err != nil {
				t.Errorf("still in trouble: %v", err)
			}
			fs.CutAfter(0)
			_ = l.Close()
			expect(t, open(t, vfs.NewCrashFS(2), dir, small).Group(1), 1, 9, 9000)
		})
	}
}

func TestCloseWakesStalledCallers(t *testing.T) {
	fs := vfs.NewCrashFS(1)
	l := open(t, fs, t.TempDir(), small)
	fs.Set(vfs.Condition{Full: true})
	results := make(chan error)
	for id := range uint32(3) {
		go func() { results <- l.Group(id).SetUint64([]byte("term"), 1) }()
	}
	proc.Until(t, "all to stall", func() bool { _, err := l.Trouble(); return err != nil && l.Mark() == 3 })
	if l.Close() == nil {
		t.Error("Close hid the disk's error")
	}
	for range 3 {
		if err := <-results; !errors.Is(err, ErrClosed) {
			t.Errorf("a stalled Set returned %v", err)
		}
	}
}
