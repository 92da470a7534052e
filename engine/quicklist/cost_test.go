package quicklist

import (
	"fmt"
	"runtime"
	"testing"
)

func filled(n, size int) *List {
	l, v := new(List), make([]byte, size)
	for range n {
		l.PushBack(v)
	}
	return l
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryPerElement(t *testing.T) {
	for _, c := range []struct{ lists, elements, size, most int }{
		{1, 200_000, 100, 105},
		{1, 10_000, 1024, 1110},
		{1, 4000, 4096, 4420},
		{50_000, 1, 10, 64},
		{50_000, 1, 100, 160},
	} {
		lists := make([]*List, c.lists)
		before, counted := liveHeap(), int64(0)
		for i := range lists {
			lists[i] = filled(c.elements, c.size)
			counted += lists[i].Bytes()
		}
		heap := liveHeap() - before
		runtime.KeepAlive(lists)
		each := float64(counted) / float64(c.lists*c.elements)
		if each > float64(c.most) || heap > counted*103/100 || heap < counted*97/100 {
			t.Errorf("%+v: %.1f bytes each; Bytes says %d and the heap %d", c, each, counted, heap)
		}
	}
}

func TestEditsLeaveNoSparseChunks(t *testing.T) {
	const n, size = 50_000, 100
	check := func(what string, l *List) {
		t.Helper()
		if most := int64(l.Len())*size*5/4 + 2*chunkSize; l.Bytes() > most {
			t.Errorf("%s: %d elements hold %d bytes, want at most %d", what, l.Len(), l.Bytes(), most)
		}
	}
	l := filled(n, size)
	for i := 0; i < n; i += 50 {
		l.Set(i, append(make([]byte, size-1), 1))
	}
	l.Remove(make([]byte, size), 0, false)
	check("Remove", l)

	l = filled(n, size)
	for i := 1; i+49 <= l.Len(); i++ {
		l.DeleteRange(i, i+49)
	}
	check("DeleteRange", l)

	l.DeleteRange(1, l.Len())
	if want := filled(1, size).Bytes(); l.Bytes() != want {
		t.Errorf("trimmed to one element: %d bytes, want %d", l.Bytes(), want)
	}
}

func TestLongElementIsNeverCopiedAgain(t *testing.T) {
	l := filled(1, 1<<20)
	address := &l.At(0)[0]
	for range 200 {
		l = l.Clone()
		l.PushFront(make([]byte, 100))
		l.Insert(l.Len()-1, nil)
	}
	l.Remove(nil, 0, true)
	l.DeleteRange(0, l.Len()-1)
	if &l.PopBack()[0] != address {
		t.Error("the element moved")
	}
}

// steadyLoads leave a list as long as they found it.
var steadyLoads = map[string]func(l *List, v []byte){
	"queue":   func(l *List, v []byte) { l.PushBack(v); l.PopFront() },
	"reverse": func(l *List, v []byte) { l.PushFront(v); l.PopBack() },
	"stack":   func(l *List, v []byte) { l.PushBack(v); l.PopBack() },
	"capped":  func(l *List, v []byte) { l.PushFront(v); l.DeleteRange(l.Len()-1, l.Len()) },
	"swing": func(l *List, v []byte) {
		for range 5 {
			l.PushBack(v)
		}
		for range 5 {
			l.PopFront()
		}
	},
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for name, load := range steadyLoads {
		for _, size := range []int{100, 4096} {
			for _, n := range []int{0, 3, 60, 100, 1000} {
				l, v := filled(n, size), make([]byte, size)
				allocs := testing.AllocsPerRun(1, func() {
					for range 2000 {
						load(l, v)
					}
				})
				if allocs > 0 {
					t.Errorf("%s on %d elements of %d bytes: %v allocations", name, n, size, allocs)
				}
			}
		}
	}
}

func BenchmarkSteady(b *testing.B) {
	for name, load := range steadyLoads {
		for _, n := range []int{0, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				l, v := filled(n, 100), make([]byte, 100)
				b.ReportAllocs()
				for b.Loop() {
					load(l, v)
				}
			})
		}
	}
}

func BenchmarkLongList(b *testing.B) {
	const n, stride = 10_000_000, 7_654_321
	l, v := filled(n, 100), make([]byte, 100)
	run := func(name string, op func(i int)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + stride) % n {
				op(i)
			}
			b.ReportMetric(float64(l.Bytes())/n, "B/element")
		})
	}
	run("At", func(i int) { l.At(i) })
	run("CloneThenPushPop", func(int) { l = l.Clone(); l.PushBack(v); l.PopFront() })
	run("Set", func(i int) { l.Set(i, v) })
}
