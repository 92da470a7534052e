package ledger

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"quolist/engine/policy"
)

// jobs is a list that counts how often it is read.
type jobs struct {
	names []string
	reads int
}

func (j *jobs) At(position int) []byte {
	j.reads++
	return []byte(j.names[position])
}

func (j *jobs) push(l *Ledger, at int, name string, now int64) {
	j.names = slices.Insert(j.names, at, name)
	l.Splice(at, at, 1)
	l.Set(at, policy.Record{Deliveries: 1, InFlight: true}, now, j)
}

func (j *jobs) check(t *testing.T, l *Ledger, name string) (want Entry) {
	t.Helper()
	for e := range l.From(0) {
		if e.InFlight && j.names[e.Position] == name && (!want.InFlight || e.Since < want.Since) {
			want = e
		}
	}
	if got := l.OldestEqual([]byte(name), j); got != want {
		t.Fatalf("%s: got %v, want %v", name, got, want)
	}
	return want
}

func TestOldestEqualMatchesASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	name := func() string { return strconv.Itoa(random.IntN(100)) }
	l, j := New(0), &jobs{}
	frozen, frozenJobs := New(0), &jobs{}
	for now := range int64(10_000) {
		n := len(j.names)
		at := random.IntN(n + 1)
		switch choice := random.IntN(100); {
		case choice < 60:
			j.push(l, n*(choice%2), name(), now)
		case choice < 61:
			j.push(l, at, name(), now)
		case choice < 65 && at < n:
			l.Set(at, policy.Record{Deliveries: 1}, now, j)
		case choice < 70:
			l.Splice(at, at, 1)
			j.names = slices.Insert(j.names, at, name())
		case choice < 96:
			to := min(n, at+random.IntN(2+n*n/5000))
			l.Splice(at, to, 0)
			j.names = slices.Delete(j.names, at, to)
		default:
			for range 10 {
				frozenJobs.check(t, frozen.Clone(), name())
			}
			frozen, frozenJobs, l = l, &jobs{names: slices.Clone(j.names)}, l.Clone()
		}
		if e := j.check(t, l, name()); e.InFlight {
			l.Set(e.Position, e.Record, now, j)
		}
	}
}

func TestFindingAJobInABusyQueueReadsOnlyThatJob(t *testing.T) {
	const flying = 1000
	l, j := New(0), &jobs{}
	for i := range flying {
		j.push(l, 0, strconv.Itoa(i), 0)
	}
	unindexed := l.Bytes()
	if j.check(t, l, "absent"); l.Bytes() != unindexed {
		t.Errorf("a search changed Bytes from %d to %d", unindexed, l.Bytes())
	}
	for i := range flying {
		l = l.Clone()
		j.push(l, flying*(i%2), "new"+strconv.Itoa(i), 0)
		l.Splice(flying/2, flying/2+1, 0)
		j.names = slices.Delete(j.names, flying/2, flying/2+1)
		j.reads = 0
		e := j.check(t, l, j.names[i])
		if j.check(t, l, "absent"); j.reads != 1 {
			t.Fatalf("round %d read %d elements", i, j.reads)
		}
		l.Set(e.Position, e.Record, 0, j)
	}
}
