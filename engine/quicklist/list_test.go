package quicklist

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// model is a list beside the plain slice that it must equal.
type model struct {
	t     *testing.T
	rand  *rand.Rand
	sizes []int
	list  *List
	want  [][]byte
}

var sizeMixes = [][]int{
	{0, 1, 2},
	{100},
	{0, 5, 127, 128, 300},
	{1000, 4096},
	{3, 3, 3, 100, 100, 100, 2000, maxPacked, maxPacked + 1, 20000},
}

// element draws from few values, so that Remove finds matches.
func (m *model) element() []byte {
	v := bytes.Repeat([]byte{byte(0x7e + m.rand.IntN(4))}, m.sizes[m.rand.IntN(len(m.sizes))])
	if len(v) > 0 {
		v[0] = byte(m.rand.IntN(2))
	}
	return v
}

func (m *model) clone() *model {
	return &model{m.t, rand.New(rand.NewPCG(m.rand.Uint64(), 0)), m.sizes, m.list.Clone(), slices.Clone(m.want)}
}

func (m *model) expect(what string, got, want []byte) {
	if !bytes.Equal(got, want) {
		m.t.Errorf("%s: got %d bytes %.4x, want %d bytes %.4x", what, len(got), got, len(want), want)
	}
}

func (m *model) step() {
	r, n := m.rand, len(m.want)
	burst := 1 + r.IntN(1<<r.IntN(9))
	switch op := r.IntN(12); {
	case op < 2:
		for range burst {
			v := m.element()
			m.list.PushBack(v)
			m.want = append(m.want, v)
		}
	case op < 4:
		for range burst {
			v := m.element()
			m.list.PushFront(v)
			m.want = slices.Insert(m.want, 0, v)
		}
	case op == 4:
		i, v := r.IntN(n+1), m.element()
		m.list.Insert(i, v)
		m.want = slices.Insert(m.want, i, v)
	case n == 0:
		if m.list.PopFront() != nil || m.list.PopBack() != nil {
			m.t.Error("popped from an empty list")
		}
	case op < 7:
		m.pop(min(burst, n), op == 5)
	case op == 7:
		i, v := r.IntN(n), m.element()
		m.list.Set(i, v)
		m.want[i] = v
	case op < 10:
		length := min(burst, n)
		if r.IntN(20) == 0 {
			length = r.IntN(n + 1)
		}
		from := []int{0, n - length, r.IntN(n - length + 1)}[r.IntN(3)]
		m.list.DeleteRange(from, from+length)
		m.want = slices.Delete(m.want, from, from+length)
	case op == 10:
		m.remove(m.element(), r.IntN(burst+8), r.IntN(2) == 0)
	default:
		i := r.IntN(n)
		m.expect("At", m.list.At(i), m.want[i])
	}
}

// pop compares only at the end, since popped elements must outlive later pops.
func (m *model) pop(n int, fromFront bool) {
	var got, want [][]byte
	for range n {
		if last := len(m.want) - 1; fromFront {
			got, want, m.want = append(got, m.list.PopFront()), append(want, m.want[0]), m.want[1:]
		} else {
			got, want, m.want = append(got, m.list.PopBack()), append(want, m.want[last]), m.want[:last]
		}
	}
	for i := range got {
		m.expect("pop", got[i], want[i])
	}
}

func (m *model) remove(v []byte, limit int, fromBack bool) {
	if fromBack {
		slices.Reverse(m.want)
		defer func() { slices.Reverse(m.want) }()
	}
	want := 0
	m.want = slices.DeleteFunc(m.want, func(e []byte) bool {
		if !bytes.Equal(e, v) || limit > 0 && want == limit {
			return false
		}
		want++
		return true
	})
	if got := m.list.Remove(v, limit, fromBack); got != want {
		m.t.Errorf("Remove(limit %d, fromBack %v) = %d, want %d", limit, fromBack, got, want)
	}
}

func (m *model) verify() {
	if m.list.Len() != len(m.want) {
		m.t.Errorf("Len = %d, want %d", m.list.Len(), len(m.want))
		return
	}
	split := m.rand.IntN(len(m.want) + 1)
	got := slices.Collect(m.list.Backward(split - 1))
	slices.Reverse(got)
	got = slices.AppendSeq(got, m.list.Forward(split))
	if !slices.EqualFunc(got, m.want, bytes.Equal) {
		m.t.Errorf("elements differ, walking outwards from %d of %d", split, len(m.want))
	}
	var size int64
	for _, v := range m.want {
		if len(v) > maxPacked {
			size += int64(len(v))
		} else {
			size += int64(entrySize(v))
		}
	}
	if m.list.Size() != size {
		m.t.Errorf("Size = %d, want %d", m.list.Size(), size)
	}
	checkChunk(m.t, &m.list.head)
	if b := m.list.body; b != nil {
		checkChunk(m.t, &b.tail)
		checkTree(m.t, b.root)
	}
}

func checkChunk(t *testing.T, c *chunk) {
	count := 0
	for off := int(c.lo); off < len(c.buf); count++ {
		_, end := c.next(off)
		if _, start := c.previous(end); start != off {
			t.Errorf("entry at %d leads back to %d", off, start)
		}
		off = end
	}
	if count != c.len() || c.size() > chunkSize && count > maxEntries {
		t.Errorf("chunk of %d bytes has %d entries and claims %d", c.size(), count, c.len())
	}
}

func checkTree(t *testing.T, n *node) {
	if n == nil {
		return
	}
	left, right := n.child[front], n.child[back]
	want := (&node{chunk: n.chunk}).link(front, left, right)
	if n.total != want.total || n.memory != want.memory || n.depth != want.depth {
		t.Error("node has stale sums")
	}
	if d := left.height() - right.height(); d < -1 || d > 1 {
		t.Errorf("node leans by %d", d)
	}
	if c := &n.chunk; c.count == 0 || cap(c.buf) > c.size()*5/4+32 && !c.plain {
		t.Errorf("tree has a chunk of %d entries that uses %d of %d bytes", c.count, c.size(), cap(c.buf))
	}
	checkChunk(t, &n.chunk)
	checkTree(t, left)
	checkTree(t, right)
}

func (m *model) run(steps int) {
	for i := 0; i < steps && !m.t.Failed(); i++ {
		if m.step(); i%16 == 0 {
			m.verify()
		}
	}
	m.verify()
}

func forEachSeed(t *testing.T, seeds int, test func(m *model)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			test(&model{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), sizes: sizeMixes[seed%len(sizeMixes)], list: new(List)})
		})
	}
}

func TestMatchesSlice(t *testing.T) {
	forEachSeed(t, 20, func(m *model) { m.run(1000) })
}

func TestClonesAreIndependent(t *testing.T) {
	forEachSeed(t, 20, func(m *model) {
		family := []*model{m, m.clone(), m.clone(), m.clone()}
		for range 100 {
			one := family[m.rand.IntN(len(family))]
			one.run(1 + m.rand.IntN(10))
			family[m.rand.IntN(len(family))] = one.clone()
			family[m.rand.IntN(len(family))].verify()
		}
	})
}

func TestClonesOnSeparateGoroutines(t *testing.T) {
	forEachSeed(t, 5, func(m *model) {
		var group sync.WaitGroup
		for range 10 {
			m.run(30)
			// Two goroutines clone one list at once, as two keyspaces that share it do.
			shared := m.clone()
			for seed := range uint64(2) {
				own := *shared
				own.rand = rand.New(rand.NewPCG(seed, 1))
				group.Go(func() {
					own.verify()
					own.clone().run(30)
				})
			}
		}
		group.Wait()
	})
}

func TestOutOfRangePanics(t *testing.T) {
	for name, call := range map[string]func(*List){
		"At":          func(l *List) { l.At(1) },
		"Set":         func(l *List) { l.Set(-1, nil) },
		"Insert":      func(l *List) { l.Insert(2, nil) },
		"DeleteRange": func(l *List) { l.DeleteRange(0, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call(filled(1, 1))
		})
	}
}
