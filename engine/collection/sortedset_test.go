package collection

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func compareScored(a, b Scored) int {
	return cmp.Or(cmp.Compare(a.Score, b.Score), bytes.Compare(a.Member, b.Member))
}

func TestSortedSetMatchesModel(t *testing.T) {
	testModel(t, 600, model[SortedSet, []Scored]{copy: slices.Clone[[]Scored], change: changeSortedSet, check: checkSortedSet})
}

func changeSortedSet(t *testing.T, r *rand.Rand, z *SortedSet, m []Scored) []Scored {
	if r.IntN(300) == 0 {
		from, to := randomRange(r, len(m))
		if r.IntN(3) == 0 {
			from, to = from/8, len(m)-to/8
		}
		z.DeleteRange(from, to)
		return slices.Delete(m, from, to)
	}
	if len(m) > 0 && r.IntN(8) == 0 {
		rank := r.IntN(len(m))
		if got := z.DeleteAt(rank); compareScored(got, m[rank]) != 0 {
			t.Errorf("DeleteAt(%d) = %v, want %v", rank, got, m[rank])
		}
		return slices.Delete(m, rank, rank+1)
	}
	s := Scored{Score: []float64{math.Inf(-1), math.Inf(1), float64(r.IntN(20)), r.NormFloat64()}[r.IntN(4)], Member: randomName(r, 2000)}
	before := len(m)
	m = slices.DeleteFunc(m, func(old Scored) bool { return bytes.Equal(old.Member, s.Member) })
	had := len(m) < before
	var existed bool
	if r.IntN(5) == 0 {
		existed = z.Delete(s.Member)
	} else {
		existed = !z.Set(s.Member, s.Score)
		rank, _ := slices.BinarySearchFunc(m, s, compareScored)
		m = slices.Insert(m, rank, s)
	}
	if existed != had {
		t.Errorf("%s: existed = %v", s.Member, existed)
	}
	return m
}

func checkSortedSet(t *testing.T, r *rand.Rand, z *SortedSet, m []Scored) {
	if z.Len() != len(m) {
		t.Errorf("Len = %d, want %d", z.Len(), len(m))
		return
	}
	for i, s := range m {
		if rank, score, ok := z.Rank(s.Member); !ok || rank != i || score != s.Score {
			t.Errorf("Rank(%s) = %d, %v, %v; want %d, %v", s.Member, rank, score, ok, i, s.Score)
		}
	}
	from, to := randomRange(r, len(m))
	backward := slices.Collect(z.Range(from, to, true))
	slices.Reverse(backward)
	var scanned []Scored
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = z.Scan(cursor, 10, func(s Scored) { scanned = append(scanned, s) })
	}
	slices.SortFunc(scanned, compareScored)
	for name, c := range map[string][2][]Scored{
		"Range":          {slices.Collect(z.Range(from, to, false)), m[from:to]},
		"reversed Range": {backward, m[from:to]},
		"Scan":           {scanned, m},
	} {
		if slices.CompareFunc(c[0], c[1], compareScored) != 0 {
			t.Errorf("%s differs from the model", name)
		}
	}
}

// BenchmarkSortedSet shows how the cost of each operation grows with size.
func BenchmarkSortedSet(b *testing.B) {
	for _, size := range []int{2_000, 2_000_000} {
		r, z := rand.New(rand.NewPCG(1, 1)), new(SortedSet)
		members := make([][]byte, size)
		for i := range members {
			members[i] = fmt.Append(nil, "job:", i)
			z.Set(members[i], r.Float64())
		}
		run := func(name string, op func(member []byte)) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					op(members[r.IntN(size)])
				}
			})
		}
		run("score", func(member []byte) { z.Score(member) })
		run("rank", func(member []byte) { z.Rank(member) })
		run("at", func([]byte) { z.At(r.IntN(size)) })
		run("rescore", func(member []byte) { z.Set(member, r.Float64()) })
		run("pop-add", func([]byte) { z.Set(z.DeleteAt(0).Member, r.Float64()) })
		run("clone-rescore", func(member []byte) { z.Clone().(*SortedSet).Set(member, r.Float64()) })
	}
}
