package keyspace

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"quolist/engine/slot"
	"quolist/test/proc"
)

func push(k *Keyspace, db int, key string, elements ...string) {
	e := k.Edit(db, []byte(key), 0)
	if e == nil {
		e = k.Create(db, []byte(key), List)
	}
	for _, element := range elements {
		e.Value().(*ListValue).PushBack([]byte(element))
	}
	k.Settle(db, []byte(key), e)
	k.Tidy()
}

type place struct {
	db  int
	key string
}

type modelled struct {
	elements []string
	expireAt int64
}

// twin is a keyspace beside a plain model of it.
type twin struct {
	keys  *Keyspace
	model map[place]modelled // the slices are never changed
	rng   *rand.Rand
	names int // how many keys there are to choose from
}

func newTwin(seed uint64) *twin {
	return &twin{New(), map[place]modelled{}, rand.New(rand.NewPCG(seed, 0)), 150}
}

func (w *twin) clone() *twin {
	return &twin{w.keys.Clone(), maps.Clone(w.model), rand.New(rand.NewPCG(w.rng.Uint64(), 0)), w.names}
}

func (w *twin) anywhere() place {
	return place{w.rng.IntN(2) * Scratch, strconv.Itoa(w.rng.IntN(1 + w.rng.IntN(w.names)))}
}

func (w *twin) change(steps int) {
	for range steps {
		at := w.anywhere()
		key := []byte(at.key)
		r, present := w.model[at]
		if (w.keys.Find(at.db, key, 0) != nil) != present {
			panic(fmt.Sprintf("%v: present in the model: %v, but not in the keyspace", at, present))
		}
		switch n := w.rng.IntN(20); {
		case n < 9 || !present:
			element := strings.Repeat(strconv.Itoa(n), w.rng.IntN(1<<w.rng.IntN(13)))
			push(w.keys, at.db, at.key, element)
			w.model[at] = modelled{append(slices.Clip(r.elements), element), r.expireAt}
		case n < 16:
			e := w.keys.Edit(at.db, key, 0)
			e.Value().(*ListValue).PopFront()
			w.keys.Settle(at.db, key, e)
			if w.model[at] = (modelled{r.elements[1:], r.expireAt}); len(r.elements) == 1 {
				delete(w.model, at)
			}
		case n < 18:
			r.expireAt = w.rng.Int64N(4)
			w.keys.SetExpiry(at.db, key, r.expireAt)
			w.model[at] = r
		case n < 19:
			to := w.anywhere()
			w.keys.Share(to.db, []byte(to.key), w.keys.Find(at.db, key, 0), r.expireAt)
			w.model[to] = r
		case w.rng.IntN(w.names) == 0:
			w.keys.Flush(at.db)
			maps.DeleteFunc(w.model, func(p place, _ modelled) bool { return p.db == at.db })
		default:
			w.keys.Delete(at.db, key)
			delete(w.model, at)
		}
	}
}

func (w *twin) check(t *testing.T) {
	t.Helper()
	seen, size := 0, int64(0)
	for db := range Databases + 1 {
		keys, expiring := w.keys.Len(db)
		size += int64(expiring) * expiryOverhead
		w.keys.Scan(db, 0, math.MaxInt, 0, nil, func(key []byte, e *Entry) {
			want := w.model[place{db, string(key)}]
			got := slices.Collect(e.Value().(*ListValue).Forward(0))
			equal := slices.EqualFunc(got, want.elements, func(a []byte, b string) bool { return string(a) == b })
			if !equal || e.ExpireAt() != want.expireAt {
				t.Errorf("database %d, key %s differs from the model", db, key)
			}
			seen, keys, size = seen+1, keys-1, size+e.Bytes()
			expiring -= int(min(e.ExpireAt(), 1))
		})
		if keys != 0 || expiring != 0 {
			t.Errorf("database %d: Len is off by %d keys and %d expiry times", db, keys, expiring)
		}
	}
	if seen != len(w.model) || size != w.keys.Bytes() {
		t.Errorf("found %d keys of %d bytes, want %d of %d", seen, size, len(w.model), w.keys.Bytes())
	}
}

func TestClonesAreIndependent(t *testing.T) {
	var group sync.WaitGroup
	var branch func(w *twin, depth int)
	branch = func(w *twin, depth int) {
		for range 3 {
			w.change(600)
			if depth > 0 {
				clone := w.clone()
				group.Go(func() { branch(clone, depth-1) })
			}
			w.check(t)
		}
	}
	branch(newTwin(proc.Seed(t)), 3)
	group.Wait()
}

func TestPackedListsMatchTheModel(t *testing.T) {
	w := newTwin(proc.Seed(t))
	w.names = 2 * looseLists
	var group sync.WaitGroup
	packed := 0
	for range 5 {
		w.change(10_000)
		if d := w.keys.databases[0]; d != nil {
			packed += d.packed.count
		}
		w.check(t)
		clone := w.clone()
		group.Go(func() {
			clone.change(2000)
			clone.check(t)
		})
	}
	group.Wait()
	if packed < w.names/10 {
		t.Errorf("only %d lists were packed", packed)
	}

	// What is shared during a scan outlives it, whether or not it can be packed.
	copied := New()
	for _, db := range []int{0, Scratch} {
		w.keys.Scan(db, 0, math.MaxInt, 0, nil, func(key []byte, e *Entry) {
			r := w.model[place{db, string(key)}]
			r.expireAt = w.rng.Int64N(2)
			w.model[place{db, string(key)}] = r
			copied.Share(db, key, e, r.expireAt)
		})
	}
	w.keys = copied
	w.check(t)

	for at := range w.model {
		if !w.keys.Delete(at.db, []byte(at.key)) {
			t.Fatalf("%v was not there to delete", at)
		}
	}
	if d := w.keys.databases[0]; w.keys.Bytes() != 0 || d.packed.index.Len() > 1 {
		t.Errorf("an emptied keyspace has %d bytes and %d pages", w.keys.Bytes(), d.packed.index.Len())
	}
}

func TestScanSeesLastingKeysOnceAcrossShards(t *testing.T) {
	const shards, lasting = 3, 6 * looseLists
	rng := rand.New(rand.NewPCG(proc.Seed(t), 0))
	var keys [shards]*Keyspace
	var owned [shards]slot.Set
	for i := range keys {
		keys[i] = New()
	}
	owner := func(s slot.Slot) int { return int(s) / 1000 % shards }
	for s := range slot.Slot(slot.Count) {
		owned[owner(s)].Add(s)
	}
	home := func(key string) *Keyspace { return keys[owner(slot.Of([]byte(key)))] }
	want := append(collidingKeys(), "")
	for i := range lasting {
		want = append(want, fmt.Sprintf("{%d}%d", rng.IntN(500), i))
	}
	for _, key := range want {
		push(home(key), 0, key, "x")
	}

	for _, mostPerPage := range []int{2, 50} {
		var got []string
		for cursor, first := uint64(0), true; cursor != 0 || first; first = false {
			i := owner(slot.Slot(cursor >> 32))
			cursor = keys[i].Scan(0, cursor, 1+rng.IntN(mostPerPage), 0, &owned[i], func(key []byte, _ *Entry) {
				if !bytes.HasPrefix(key, []byte("passing")) {
					got = append(got, string(key))
				}
			})
			if key := fmt.Sprint("passing", rng.IntN(300)); !home(key).Delete(0, []byte(key)) {
				push(home(key), 0, key, "x")
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("saw %d keys, want each of %d once", len(got), len(want))
		}
	}
}

// collidingKeys returns two keys with the same slot and hash.
func collidingKeys() []string {
	seen := map[uint32]string{}
	for i := 0; ; i++ {
		key := "{same}" + strconv.Itoa(i)
		if other, ok := seen[Hash32([]byte(key))]; ok {
			return []string{key, other}
		}
		seen[Hash32([]byte(key))] = key
	}
}

func TestSweep(t *testing.T) {
	k := New()
	for key, at := range map[string]int64{"c": 5, "b": 7, "a": 7, "held": 1, "later": 10, "never": 0} {
		push(k, 3, key, "x")
		k.SetExpiry(3, []byte(key), at)
	}
	if !k.Expired(3, []byte("a"), 8) || k.Expired(3, []byte("a"), 7) || k.Find(3, []byte("a"), 8) != nil {
		t.Error("a key should live through its last millisecond and no longer")
	}
	for _, want := range []string{"c a ", "b ", ""} {
		got := ""
		k.Sweep(10, 2,
			func(_ int, key []byte) bool { return string(key) == "held" },
			func(_ int, key []byte) { got += string(key) + " " })
		if got != want {
			t.Errorf("swept %q, want %q", got, want)
		}
	}
	next, _ := k.NextExpiry()
	if keys, expiring := k.Len(3); next != 1 || keys != 3 || expiring != 2 {
		t.Errorf("left %d keys, %d expiring from %d", keys, expiring, next)
	}
	k.Flush(3)
	if _, ok := k.NextExpiry(); ok || k.Bytes() != 0 {
		t.Errorf("a flush left an expiry time, or %d bytes", k.Bytes())
	}
}

func TestBytesTracksTheHeap(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, c := range []struct {
		keys, elements, size int
		expiring             bool
	}{{50000, 1, 10, false}, {50000, 1, 100, false}, {50000, 1, 10, true}, {2000, 30, 100, false}, {4, 20000, 100, false}} {
		elements := slices.Repeat([]string{strings.Repeat("x", c.size)}, c.elements)
		before, k := heap(), New()
		for i := range c.keys {
			key := "queue:" + strconv.Itoa(i)
			if push(k, 0, key, elements...); c.expiring {
				k.SetExpiry(0, []byte(key), int64(1+i))
			}
		}
		used := heap() - before
		t.Logf("%+v: %d bytes a key, estimated %d", c, used/int64(c.keys), k.Bytes()/int64(c.keys))
		if ratio := float64(k.Bytes()) / float64(used); ratio < 0.85 || ratio > 1.15 {
			t.Errorf("%+v: estimated %d bytes, but the heap grew by %d", c, k.Bytes(), used)
		}
	}
}
