package snapshot

import (
	"errors"
	"testing"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
	"quolist/raft/wal"
)

// BenchmarkCommitsBesideSnapshot reports the log's slowest commit while 1 GiB
// snapshots are written and replaced on the same disk.
func BenchmarkCommitsBesideSnapshot(b *testing.B) {
	const size = 1 << 30
	l, err := wal.Open(vfs.OS{}, b.TempDir(), wal.Options{})
	must(b, err)
	s, piece := open(b, vfs.OS{}, b.TempDir()), content(1, 1<<20)
	write := func(index uint64) error {
		k, err := s.Create(1, index, 1, members, 1, nil)
		if err != nil {
			return err
		}
		for n := 0; n < size && err == nil; n += len(piece) {
			_, err = k.Write(piece)
		}
		return errors.Join(err, k.Close())
	}
	var slowest time.Duration
	e := hraft.Log{Data: piece[:200]}
	b.SetBytes(size)
	for b.Loop() {
		done := make(chan error, 1)
		go func(index uint64) { done <- write(index) }(e.Index)
		for len(done) == 0 {
			start := time.Now()
			e.Index++
			must(b, l.Group(1).StoreLog(&e))
			must(b, l.Sync(l.Mark()))
			slowest = max(slowest, time.Since(start))
		}
		must(b, <-done)
	}
	b.ReportMetric(slowest.Seconds()*1000, "slowest-commit-ms")
	must(b, l.Close())
}
