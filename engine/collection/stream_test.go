package collection

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

type streamModel struct {
	ids  []ID
	last ID
}

func TestStreamMatchesModel(t *testing.T) {
	testModel(t, 500, model[Stream, streamModel]{
		copy:   func(m streamModel) streamModel { return streamModel{slices.Clone(m.ids), m.last} },
		change: changeStream,
		check:  checkStream,
	})
}

func changeStream(t *testing.T, r *rand.Rand, s *Stream, m streamModel) streamModel {
	switch choice := r.IntN(20); {
	case choice == 0:
		n := min(r.IntN(10), len(m.ids))
		s.DeleteOldest(n)
		m.ids = m.ids[n:]
	case choice < 4 && len(m.ids) > 0:
		i := r.IntN(len(m.ids))
		if !s.Delete(m.ids[i]) || s.Delete(m.ids[i]) {
			t.Errorf("%v was not deleted exactly once", m.ids[i])
		}
		m.ids = slices.Delete(m.ids, i, i+1)
	default:
		m.last, _ = m.last.Next()
		if choice%2 == 0 {
			m.last = ID{Time: m.last.Time + 1}
		}
		s.Add(m.last, [][]byte{[]byte("id"), fmt.Append(nil, m.last)})
		m.ids = append(m.ids, m.last)
	}
	return m
}

func checkStream(t *testing.T, r *rand.Rand, s *Stream, m streamModel) {
	if s.Len() != len(m.ids) || s.LastID() != m.last {
		t.Errorf("%d entries up to %v, want %d up to %v", s.Len(), s.LastID(), len(m.ids), m.last)
		return
	}
	from, to := randomRange(r, len(m.ids))
	var ids []ID
	for e := range s.Range(from, to, false) {
		if rank := from + len(ids); s.Before(e.ID) != rank || s.Through(e.ID) != rank+1 || e.Len() != 1 {
			t.Errorf("%v is not one field at rank %d", e.ID, rank)
		}
		for name, value := range e.All() {
			if string(name) != "id" || string(value) != fmt.Sprint(e.ID) {
				t.Errorf("%v holds %s=%s", e.ID, name, value)
			}
		}
		ids = append(ids, e.ID)
	}
	if !slices.Equal(ids, m.ids[from:to]) {
		t.Errorf("Range(%d, %d) differs from the model", from, to)
	}
}
