package exec_test

import (
	"fmt"
	"maps"
	"testing"
)

func TestPopsTakeEachMemberOnceAndSpareACopy(t *testing.T) {
	for _, size := range []int{10, 2000} {
		s, left := newServer(), map[string]bool{}
		for i := range size {
			left[fmt.Sprint(i)] = true
			s.do(fmt.Sprint("SADD set ", i))
		}
		for _, count := range []int{1, size / 2, size} {
			s.do("COPY set copy REPLACE")
			before := maps.Clone(left)
			for _, member := range s.call(t, "SPOP", "set", fmt.Sprint(count)).Elems {
				if !left[string(member.Str)] {
					t.Fatalf("popped %q, which the set did not have", member.Str)
				}
				delete(left, string(member.Str))
			}
			if n := s.call(t, "SCARD", "set").Int; int(n) != len(left) || len(left) != max(len(before)-count, 0) {
				t.Fatalf("SPOP %d of %d left %d, and SCARD says %d", count, len(before), len(left), n)
			}
			copied := map[string]bool{}
			for _, member := range s.call(t, "SMEMBERS", "copy").Elems {
				copied[string(member.Str)] = true
			}
			if !maps.Equal(copied, before) {
				t.Fatalf("SPOP %d changed the copy", count)
			}
		}
		s.expect(t, "EXISTS set", "0")
	}
}
