package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// job is an element of the plain model that the shard is compared with.
type job struct {
	text       string
	deliveries int
	source     string // empty unless in flight
	left       bool
	since      int // in milliseconds
	order      int // among those that began their flight together
}

type queueModel struct {
	*bench
	random     *rand.Rand
	lists      map[string][]job
	now, moves int
}

const modelTimeout, modelDeliveries = 1000, 3

func (m *queueModel) push(key string, left bool, j job) {
	if left {
		m.lists[key] = slices.Insert(m.lists[key], 0, j)
	} else {
		m.lists[key] = append(m.lists[key], j)
	}
}

func (m *queueModel) pop(key string, left bool, n int) (taken []job) {
	for range min(n, len(m.lists[key])) {
		l := m.lists[key]
		if left {
			taken, m.lists[key] = append(taken, l[0]), l[1:]
		} else {
			taken, m.lists[key] = append(taken, l[len(l)-1]), l[:len(l)-1]
		}
	}
	return taken
}

func (m *queueModel) move(from, to string, fromLeft, toLeft, bulk bool, n int) {
	taken := m.pop(from, fromLeft, n)
	if bulk && fromLeft == toLeft {
		slices.Reverse(taken)
	}
	for _, j := range taken {
		switch m.moves++; {
		case from == to:
		case to != "working":
			j = job{text: j.text}
		default:
			j = job{j.text, j.deliveries + 1, from, fromLeft, m.now, m.moves}
		}
		m.push(to, toLeft, j)
	}
}

func (m *queueModel) inFlight() []job {
	flying := slices.DeleteFunc(slices.Clone(m.lists["working"]), func(j job) bool { return j.source == "" })
	slices.SortFunc(flying, func(a, b job) int { return cmp.Compare(a.order, b.order) })
	return flying
}

func (m *queueModel) reclaim() {
	notDue := func(j job) bool { return j.source == "" || j.since+modelTimeout >= m.now }
	due := slices.DeleteFunc(m.inFlight(), notDue)
	m.lists["working"] = slices.DeleteFunc(m.lists["working"], func(j job) bool { return !notDue(j) })
	for _, j := range due {
		if j.deliveries >= modelDeliveries {
			m.push("dead", false, job{text: j.text})
		}
	}
	for _, j := range slices.Backward(due) {
		if j.deliveries < modelDeliveries {
			m.push(j.source, j.left, job{text: j.text, deliveries: j.deliveries})
		}
	}
}

// change makes one random change to the model, and returns it as a command.
func (m *queueModel) change() string {
	pick := func(words ...string) string { return words[m.random.IntN(len(words))] }
	key, other, text := pick("a", "b", "working"), pick("a", "working", "working"), pick("x", "y", "z")
	end, otherEnd, n, l := pick("LEFT", "RIGHT"), pick("LEFT", "RIGHT"), 1+m.random.IntN(3), m.lists[key]
	equal := func(j job) bool { return j.text == text }
	switch choice := m.random.IntN(16); {
	case choice < 3 || len(l) == 0:
		m.push(key, end == "LEFT", job{text: text})
		return fmt.Sprintf("%cPUSH %s %s", end[0], key, text)
	case choice < 10:
		order := pick("OBO", "BULK")
		m.move(key, other, end == "LEFT", otherEnd == "LEFT", order == "BULK", n)
		return fmt.Sprintf("LMOVEM %s %s %s %s COUNT %d %s", key, other, end, otherEnd, n, order)
	case choice == 10:
		m.pop(key, end == "LEFT", 1)
		return fmt.Sprintf("MULTI; %cPOP %s; EXEC", end[0], key)
	case choice == 11:
		at := m.random.IntN(len(l))
		l[at] = job{text: text}
		return fmt.Sprintf("LSET %s %d %s", key, at, text)
	case choice == 12:
		if at := slices.IndexFunc(l, equal); at >= 0 {
			m.lists[key] = slices.Insert(l, at+1, job{text: "x"})
		}
		return fmt.Sprintf("LINSERT %s AFTER %s x", key, text)
	case choice == 13:
		m.remove(key, equal, n, end == "RIGHT")
		return fmt.Sprintf("LREM %s %s%d %s", key, map[string]string{"RIGHT": "-"}[end], n, text)
	case choice == 14 && len(l) > 6:
		m.lists[key] = l[1 : len(l)-2]
		return "LTRIM " + key + " 1 -3"
	}
	if flying := slices.DeleteFunc(m.inFlight(), func(j job) bool { return !equal(j) }); len(flying) > 0 {
		j := &m.lists["working"][slices.Index(m.lists["working"], flying[0])]
		m.moves++
		j.since, j.order = m.now, m.moves
	}
	return "QTOUCH working " + text
}

func (m *queueModel) remove(key string, equal func(job) bool, n int, fromBack bool) {
	if fromBack {
		slices.Reverse(m.lists[key])
		defer func() { slices.Reverse(m.lists[key]) }()
	}
	m.lists[key] = slices.DeleteFunc(m.lists[key], func(j job) bool {
		if equal(j) {
			n--
		}
		return equal(j) && n >= 0
	})
}

func (m *queueModel) check(after string) {
	m.take()
	m.do("c: read LRANGE a 0 -1; LRANGE b 0 -1; LRANGE working 0 -1; LRANGE dead 0 -1; QPENDING working")
	replies := m.take()[0].replies()
	for i, key := range []string{"a", "b", "working", "dead"} {
		var want []string
		for _, j := range m.lists[key] {
			want = append(want, j.text)
		}
		if got := join(replies[i].Elems, " "); got != strings.Join(want, " ") {
			m.t.Fatalf("after %s, %s has [%s], want %s", after, key, got, want)
		}
	}
	var got, want []string
	for _, v := range replies[4].Elems {
		// Flights that begin together are microseconds apart, so ages round down.
		got = append(got, fmt.Sprintf("%s %d %s %d", v.Elems[0].Str, (v.Elems[1].Int+1)/10, v.Elems[2].Str, v.Elems[3].Int))
	}
	for _, j := range m.inFlight() {
		want = append(want, fmt.Sprintf("%s %d %s %d", j.text, (m.now-j.since)/10, j.source, j.deliveries))
	}
	if !slices.Equal(got, want) || m.shard.Stats().InFlight != len(want) {
		m.t.Fatalf("after %s, %d are in flight: %q, want %q", after, m.shard.Stats().InFlight, got, want)
	}
}

func TestRecordsFollowTheirElements(t *testing.T) {
	for seed := range uint64(12) {
		m := queueModel{bench: newBench(t), random: rand.New(rand.NewPCG(seed, 2)), lists: map[string][]job{}}
		m.do(fmt.Sprintf("c: QPOLICY SET working RECLAIM-AFTER %d MAX-DELIVERIES %d DEAD-LETTER dead", modelTimeout, modelDeliveries))
		for range 500 {
			line := "due"
			if m.random.IntN(4) > 0 {
				line = "c: " + m.change()
			} else {
				m.now += 270
				m.do("advance 270")
				m.reclaim()
			}
			m.do(line)
			m.check(fmt.Sprintf("%q with seed %d", line, seed))
		}
	}
}

// loneShard applies entries without a twin, for states too large to snapshot each time.
type loneShard struct {
	*engine.Shard
	t     *testing.T
	epoch uint64
}

func (s *loneShard) apply(elapsed time.Duration, kind wire.ItemKind, body []byte) {
	entry := wire.Entry{Version: wire.Version, Elapsed: uint64(elapsed.Microseconds()), Items: wire.Encode(&wire.Item{Kind: kind, Body: body})}
	if err := s.Apply(1, 1, wire.Encode(&entry), silentHost{}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *loneShard) do(elapsed time.Duration, commands string) {
	s.epoch++
	plan := wire.Plan{Ops: encodeOps(commands)}
	plan.Cuts = []wire.Cut{{End: uint64(len(plan.Ops))}}
	step := wire.Step{Epoch: wire.Epoch{Reign: 1, Number: s.epoch}, Plans: []wire.Committed{{Index: s.epoch, Plan: wire.Encode(&plan)}}}
	s.apply(elapsed, wire.ItemStep, wire.Encode(&step))
}

// dueCost returns the least time that it took to reclaim ten elements and push ten
// delayed ones, from among the given number of each.
func dueCost(t *testing.T, pending int) time.Duration {
	const rounds = 50
	s := loneShard{Shard: engine.New(slot.Founding(1, 1)), t: t}
	s.do(0, "QPOLICY SET working RECLAIM-AFTER 1000")
	add := func(elapsed time.Duration, n int) {
		jobs := strings.Repeat(" job", n)
		s.do(elapsed, fmt.Sprintf("RPUSH jobs%s; LMOVEM jobs working LEFT LEFT COUNT %d OBO; QPUSH later LEFT DELAY 1000 ELEMENTS%s", jobs, n, jobs))
	}
	for range rounds {
		add(time.Millisecond, 10)
	}
	for added := 0; added < pending; added += 1000 {
		add(time.Microsecond, 1000)
	}
	s.apply(time.Duration(1000_500-s.Clock())*time.Microsecond, wire.ItemDue, nil)

	least := time.Hour
	for round := 1; round < rounds; round++ {
		started := time.Now()
		if !s.Agenda(s.Clock()+1000, nil).Local {
			t.Fatalf("nothing is due in round %d", round)
		}
		s.apply(time.Millisecond, wire.ItemDue, nil)
		least = min(least, time.Since(started))
		left := pending + 10*(rounds-round)
		if stats := s.Stats(); stats.InFlight != left || stats.Delayed != left {
			t.Fatalf("%d are in flight and %d delayed, want %d of each", stats.InFlight, stats.Delayed, left)
		}
	}
	t.Logf("%v among %d of each, in %d MiB", least, pending, s.Stats().Bytes>>20)
	return least
}

func TestCostFollowsWhatIsDue(t *testing.T) {
	if few, many := dueCost(t, 1000), dueCost(t, 1_000_000); many > 20*few {
		t.Errorf("the same work took %v among a thousand elements, but %v among a million", few, many)
	}
}

func TestSurveyRanksTheDeepestQueuesFirst(t *testing.T) {
	b := newBench(t)
	for i := range 20 {
		b.do("c: RPUSH short:" + strconv.Itoa(i) + " x; DEL short:" + strconv.Itoa(i-2))
	}
	b.do("c: QPOLICY SET working RECLAIM-AFTER 5; RPUSH jobs a b c d e; RPOPLPUSH jobs working; RPOPLPUSH jobs working; SET text x")
	b.do("c: QPUSH later LEFT DELAY 5 ELEMENTS a")
	b.do("d: BLPOP empty 0")
	rank := b.shard.Survey(6)
	b.do("c: DEL jobs") // the survey has its own copy
	got := rank()
	for i := range got {
		got[i].Bytes = min(got[i].Bytes, 1)
	}
	want := []engine.Queue{
		{Key: "jobs", Length: 3, Bytes: 1, Pushed: 5, Popped: 2}, {Key: "working", Length: 2, Bytes: 1, InFlight: 2, Pushed: 2},
		{Key: "short:18", Length: 1, Bytes: 1, Pushed: 1}, {Key: "short:19", Length: 1, Bytes: 1, Pushed: 1},
		{Key: "later", Bytes: 1, Delayed: 1}, {Key: "empty", Waiters: 1},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
