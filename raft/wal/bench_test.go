package wal

import (
	"fmt"
	"testing"

	"quolist/raft/vfs"
)

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{200, 4 << 10, 64 << 10} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			l := open(b, vfs.OS{}, b.TempDir(), Options{})
			s, e := l.Group(1), entry(0, 1, size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				e.Index++
				must(b, s.StoreLog(e))
				must(b, l.Sync(l.Mark()))
				s.Release(e.Index)
				l.Trim(defaultSegmentBytes)
			}
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	dir, e := b.TempDir(), entry(0, 1, 1000)
	l := open(b, vfs.OS{}, dir, Options{})
	for e.Index = 1; e.Index <= 128_000; e.Index++ {
		must(b, l.Group(1).StoreLog(e))
	}
	must(b, l.Sync(l.Mark()))
	b.SetBytes(l.Size())
	must(b, l.Close())
	for b.Loop() {
		l, err := Open(vfs.OS{}, dir, Options{})
		must(b, err)
		must(b, l.Close())
	}
}

func BenchmarkOpenNew(b *testing.B) {
	for b.Loop() {
		must(b, open(b, vfs.OS{}, b.TempDir(), Options{}).Close())
	}
}
