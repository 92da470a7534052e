package collection

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestStringMatchesModel(t *testing.T) {
	testModel(t, 30, model[String, []byte]{
		copy: bytes.Clone,
		change: func(_ *testing.T, r *rand.Rand, s *String, m []byte) []byte {
			scale := []int{10, 10, 10, 10, 100, 3 * pageSize}[r.IntN(6)]
			b := randomBytes(r, scale)
			if r.IntN(8) == 0 {
				s.Set(b)
				return b
			}
			offset := r.IntN(len(m) + scale)
			s.Write(offset, b)
			m = append(m, make([]byte, max(0, offset+len(b)-len(m)))...)
			copy(m[offset:], b)
			return m
		},
		check: func(t *testing.T, r *rand.Rand, s *String, m []byte) {
			padded := append(bytes.Clone(m), make([]byte, 100)...)
			from, to := randomRange(r, len(padded))
			if s.Len() != len(m) || !bytes.Equal(s.Value(), m) || !bytes.Equal(s.AppendRange(nil, from, to), padded[from:to]) {
				t.Errorf("the %d bytes are not the model's %d", s.Len(), len(m))
			}
		},
	})
}
