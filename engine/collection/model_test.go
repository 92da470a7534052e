package collection

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"quolist/engine/keyspace"
)

// value is what all the types have in common.
type value[T any] interface {
	*T
	keyspace.Value
}

// model describes a type T by a plain equivalent M.
type model[T, M any] struct {
	copy   func(M) M
	change func(t *testing.T, r *rand.Rand, v *T, m M) M
	check  func(t *testing.T, r *rand.Rand, v *T, m M)
}

// testModel changes a value and its model alike. Between rounds it hands a
// clone to a goroutine that changes it in another way, so that a missed copy
// shows as a difference or a race. Every other round goes on from a reload.
func testModel[T, M any, P value[T]](t *testing.T, steps int, md model[T, M]) {
	t.Helper()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			round := func(r *rand.Rand, v *T, m M) M {
				for range r.IntN(steps) {
					m = md.change(t, r, v, m)
				}
				md.check(t, r, v, m)
				return m
			}
			r, v := rand.New(rand.NewPCG(seed, 0)), new(T)
			var m M
			var forks sync.WaitGroup
			defer forks.Wait()
			for i := range uint64(12) {
				frozen, frozenModel := (*T)(P(v).Clone().(P)), md.copy(m)
				for side := range uint64(2) {
					forks.Go(func() {
						r := rand.New(rand.NewPCG(seed, 1+2*i+side))
						round(r, P(frozen).Clone().(P), md.copy(frozenModel))
						md.check(t, r, frozen, frozenModel)
					})
				}
				m = round(r, v, md.copy(m))
				if i%2 == 1 {
					v = reload[T, P](t, v, 1+r.IntN(2000))
					md.check(t, r, v, m)
				}
			}
		})
	}
}

func reload[T any, P value[T]](t *testing.T, v P, limit int) P {
	t.Helper()
	loaded := P(new(T))
	for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
		var payload []byte
		payload, cursor = v.Dump(nil, cursor, limit)
		if err := loaded.Load(payload); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(dumpAll(v), dumpAll(loaded)) {
		t.Error("a reloaded value dumps differently")
	}
	if a, b := v.Bytes(), loaded.Bytes(); a > 4*b || b > 4*a {
		t.Errorf("Bytes went from %d to %d by reloading", a, b)
	}
	return loaded
}

func dumpAll(v keyspace.Value) []byte {
	payload, _ := v.Dump(nil, nil, 1<<30)
	return payload
}

func randomName(r *rand.Rand, names int) []byte { return fmt.Append(nil, "name", r.IntN(names)) }

func randomBytes(r *rand.Rand, limit int) []byte {
	b := make([]byte, r.IntN(limit))
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

// randomRange returns a range within [0, n].
func randomRange(r *rand.Rand, n int) (from, to int) {
	a, b := r.IntN(n+1), r.IntN(n+1)
	return min(a, b), max(a, b)
}

func FuzzLoad(f *testing.F) {
	var h Hash
	var z SortedSet
	var s Stream
	h.Set([]byte("field"), []byte("value"))
	z.Set([]byte("member"), 1)
	s.Add(ID{1, 1}, [][]byte{[]byte("field"), []byte("value")})
	for _, payload := range [][]byte{dumpAll(&h), dumpAll(&z), dumpAll(&s)} {
		for n := range len(payload) + 1 {
			f.Add(payload[:n])
		}
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		reloadIfAccepted[Hash](t, payload)
		reloadIfAccepted[Set](t, payload)
		reloadIfAccepted[SortedSet](t, payload)
		reloadIfAccepted[Stream](t, payload)
		reloadIfAccepted[String](t, payload)
	})
}

func reloadIfAccepted[T any, P value[T]](t *testing.T, payload []byte) {
	t.Helper()
	if v := P(new(T)); v.Load(payload) == nil {
		reload[T](t, v, 8)
	}
}
