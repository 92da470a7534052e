package collection

import (
	"fmt"
	"runtime"
	"testing"
)

func memStats() (m runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m
}

func TestBytesTracksTheHeap(t *testing.T) {
	type sized interface{ Bytes() int64 }
	name := func(i int) []byte { return fmt.Append(nil, "job:", i*7919%100003) }
	builders := map[string]func(n int) sized{
		"hash": func(n int) sized {
			h := new(Hash)
			for i := range n {
				h.Set(name(i), name(i))
			}
			return h
		},
		"sorted set": func(n int) sized {
			z := new(SortedSet)
			for i := range n {
				z.Set(name(i), float64(i))
			}
			return z
		},
		"stream": func(n int) sized {
			s := new(Stream)
			for i := range n {
				s.Add(ID{Time: uint64(i + 1)}, [][]byte{name(i), name(i)})
			}
			return s
		},
		"string": func(n int) sized { return NewString(make([]byte, 20*n)) },
	}
	const elements = 20_000
	for kind, build := range builders {
		for _, n := range []int{5, elements} {
			values := make([]sized, elements/n)
			before := memStats().HeapAlloc
			var claimed int64
			for i := range values {
				values[i] = build(n)
				claimed += values[i].Bytes()
			}
			ratio := float64(claimed) / float64(memStats().HeapAlloc-before)
			runtime.KeepAlive(values)
			t.Logf("%s of %d: %d bytes, %.2f of the heap's growth", kind, n, values[0].Bytes(), ratio)
			if ratio < 0.7 || ratio > 1.4 {
				t.Errorf("%s of %d: Bytes is off by a factor of %.2f", kind, n, ratio)
			}
		}
	}
}

// Overlays clone the keyspace between commands, so a write that copied the
// whole value would make repeated APPENDs quadratic.
func TestWriteAfterCloneCopiesLittle(t *testing.T) {
	const rounds = 100
	s := NewString(make([]byte, 16<<20))
	before := memStats().TotalAlloc
	for range rounds {
		s.Clone()
		s.Write(s.Len(), []byte("more"))
	}
	if each := (memStats().TotalAlloc - before) / rounds; each > 3*pageSize {
		t.Errorf("each write allocated %d bytes", each)
	}
}
