package ledger

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"quolist/engine/policy"
)

// model has an Entry for every position, with no Position.
type model []Entry

func (m model) check(t *testing.T, l *Ledger) {
	t.Helper()
	var want []Entry
	for i, e := range m {
		if e.Position = i; e.Deliveries > 0 {
			want = append(want, e)
		}
	}
	if got := slices.Collect(l.From(0)); !slices.Equal(got, want) || l.Len() != len(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	want = slices.DeleteFunc(want, func(e Entry) bool { return !e.InFlight })
	slices.SortFunc(want, func(a, b Entry) int { return cmp.Compare(a.Since, b.Since) })
	if got := slices.Collect(l.Oldest()); !slices.Equal(got, want) {
		t.Fatalf("oldest first, got %v, want %v", got, want)
	}
}

func reloaded(t *testing.T, l *Ledger, length int) *Ledger {
	loaded := New(0)
	for from, more := 0, l.Len() > 0; more; more = from != 0 {
		var piece []byte
		if piece, from = l.Dump(nil, from, 40); !loaded.Load(piece, length) {
			t.Fatalf("cannot load %q", piece)
		}
	}
	return loaded
}

func TestLedgerMatchesAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	l, m := New(0), make(model, 100)
	frozen, frozenModel := New(0), model{}
	for now := int64(1); now < 4000; now++ {
		at := random.IntN(len(m))
		switch choice := random.IntN(20); {
		case choice < 10:
			m[at] = Entry{Record: policy.Record{Deliveries: 1 + random.Uint32N(3)}}
			if choice < 7 {
				m[at].InFlight, m[at].Source, m[at].Left, m[at].Since = true, "jobs", choice < 3, now
			}
			l.Set(at, m[at].Record, now, nil)
		case choice < 18:
			to, added := min(at+random.IntN(4), len(m)), random.IntN(3)+max(0, 100-len(m))
			l.Splice(at, to, added)
			m = slices.Replace(m, at, to, make(model, added)...)
		case choice == 18:
			frozenModel.check(t, frozen)
			frozen, frozenModel, l = l, slices.Clone(m), l.Clone()
		default:
			l = reloaded(t, l, len(m))
		}
		m.check(t, l)
	}
}

func TestLoadRefusesRecordsOutsideTheList(t *testing.T) {
	l := New(0)
	l.Set(5, policy.Record{Deliveries: 1}, 0, nil)
	piece, _ := l.Dump(nil, 0, 100)
	if New(0).Load(piece, 5) || l.Load(piece, 6) || New(0).Load(piece[:2], 6) {
		t.Error("a record past the end, a repeated one or an empty piece was accepted")
	}
}
