package exec_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// QTOUCH goes through a few records one by one, and makes an index of many.
func TestTouchesAndReclaimsInALongList(t *testing.T) {
	for _, flying := range []int{3, 1500} {
		s, r := newServer(), rand.New(rand.NewPCG(1, uint64(flying)))
		s.do("QPOLICY SET working RECLAIM-AFTER 1000")
		s.do("RPUSH working" + strings.Repeat(" idle", 2000))
		var byAge []string
		for range flying {
			byAge = append(byAge, strconv.Itoa(r.IntN(flying/2+1)))
			s.do("RPUSH jobs " + byAge[len(byAge)-1])
			s.do("LMOVE jobs working LEFT " + []string{"LEFT", "RIGHT"}[r.IntN(2)])
		}
		for i := range 300 {
			if i%10 == 0 { // a rotation keeps each element's time
				s.do("LMOVEM working working " + []string{"LEFT RIGHT", "RIGHT LEFT"}[r.IntN(2)] + " COUNT 5 " + []string{"OBO", "BULK"}[r.IntN(2)])
			}
			job := []string{byAge[0], byAge[r.IntN(min(flying, 20))], byAge[r.IntN(flying)], "idle", "absent"}[r.IntN(5)]
			at := slices.Index(byAge, job)
			if touched := s.call(t, "QTOUCH", "working", job).Int == 1; touched != (at >= 0) {
				t.Fatalf("QTOUCH %s = %v", job, touched)
			} else if touched {
				byAge = append(slices.Delete(byAge, at, at+1), job)
			}
		}
		for _, reclaimed := range []int{1, flying / 2} {
			s.do("_reclaim working " + strconv.Itoa(reclaimed))
			byAge = byAge[reclaimed:]
			var pending []string
			for _, v := range s.call(t, "QPENDING", "working").Elems {
				pending = append(pending, string(v.Elems[0].Str))
			}
			if length := s.call(t, "LLEN", "working").Int; !slices.Equal(pending, byAge) || length != int64(2000+len(byAge)) {
				t.Fatalf("%d elements, and in flight %v; want %v", length, pending, byAge)
			}
		}
	}
}
