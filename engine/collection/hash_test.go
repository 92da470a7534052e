package collection

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type field struct{ name, value string }

func TestHashMatchesModel(t *testing.T) {
	for _, c := range []struct {
		name          string
		names, values int
		ordered       bool
	}{
		{"small", 40, 200, true},
		{"many fields", 1500, 8, false},
		{"long values", 60, 4000, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			testModel(t, c.names/2, model[Hash, []field]{
				copy: slices.Clone[[]field],
				change: func(t *testing.T, r *rand.Rand, h *Hash, m []field) []field {
					return changeHash(t, h, m, randomName(r, c.names), randomBytes(r, c.values), r.IntN(3) == 0)
				},
				check: func(t *testing.T, _ *rand.Rand, h *Hash, m []field) { checkHash(t, h, m, c.ordered) },
			})
		})
	}
}

func changeHash(t *testing.T, h *Hash, m []field, name, value []byte, remove bool) []field {
	i := slices.IndexFunc(m, func(f field) bool { return f.name == string(name) })
	var existed bool
	if remove {
		existed = h.Delete(name)
	} else {
		existed = !h.Set(name, value)
	}
	if existed != (i >= 0) {
		t.Errorf("%s: existed = %v", name, existed)
	}
	switch {
	case remove && i >= 0:
		m = slices.Delete(m, i, i+1)
	case !remove && i >= 0:
		m[i].value = string(value)
	case !remove:
		m = append(m, field{string(name), string(value)})
	}
	return m
}

func checkHash(t *testing.T, h *Hash, m []field, ordered bool) {
	var all []field
	for name, value := range h.All() {
		if at, _ := h.At(len(all)); !bytes.Equal(at, name) {
			t.Errorf("At(%d) = %s, All gave %s", len(all), at, name)
		}
		all = append(all, field{string(name), string(value)})
	}
	if h.Len() != len(m) || len(all) != len(m) || ordered && !slices.Equal(all, m) {
		t.Errorf("Len is %d; All gave %d fields that are not the model's %d", h.Len(), len(all), len(m))
	}
	for _, f := range m {
		if value, ok := h.Get([]byte(f.name)); !ok || string(value) != f.value {
			t.Errorf("Get(%s) = %q, %v", f.name, value, ok)
		}
	}
}

func TestSetMatchesModel(t *testing.T) {
	type members = map[string]bool
	testModel(t, 600, model[Set, members]{
		copy: func(m members) members {
			c := members{}
			maps.Copy(c, m)
			return c
		},
		change: func(t *testing.T, r *rand.Rand, s *Set, m members) members {
			name := randomName(r, 1200)
			had := m[string(name)]
			var existed bool
			if r.IntN(3) == 0 {
				existed = s.Delete(name)
				delete(m, string(name))
			} else {
				existed = !s.Add(name)
				m[string(name)] = true
			}
			if existed != had {
				t.Errorf("%s: existed = %v", name, existed)
			}
			return m
		},
		check: func(t *testing.T, _ *rand.Rand, s *Set, m members) {
			got := members{}
			s.Each(func(member []byte) { got[string(member)] = s.Has(member) })
			if s.Len() != len(m) || !maps.Equal(got, m) {
				t.Errorf("the %d members are not the model's %d", s.Len(), len(m))
			}
		},
	})
}

// Each page comes from a freshly restored replica, and the hash grows and
// shrinks in between.
func TestScanSeesLastingFieldsOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	h, seen := new(Hash), map[string]int{}
	const lasting = 600
	for i := range lasting {
		h.Set(fmt.Append(nil, "lasting", i), nil)
	}
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		cursor = h.Scan(cursor, 50, func(name, _ []byte) { seen[string(name)]++ })
		for range 200 {
			h.Set(randomName(r, 2000), nil)
			h.Delete(randomName(r, 2000))
		}
		h = reload(t, h, 1000)
	}
	for i := range lasting {
		if n := seen[fmt.Sprint("lasting", i)]; n != 1 {
			t.Errorf("field %d was seen %d times", i, n)
		}
	}
}

func TestScanKeepsEqualHashesOnOnePage(t *testing.T) {
	var x index
	for i, hash := range []uint32{0, 0, 7, 7, 7, 9} {
		x.pairs.edit().Set(pair{hash: hash, split: 1, data: []byte{byte(i)}})
	}
	var pages []int
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		n := 0
		cursor = x.scan(cursor, 1, func(pair) { n++ })
		pages = append(pages, n)
	}
	if want := []int{2, 3, 1}; !slices.Equal(pages, want) {
		t.Errorf("page sizes are %v, want %v", pages, want)
	}
}
