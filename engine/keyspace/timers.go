package keyspace

import (
	"iter"
	"math"

	"github.com/tidwall/btree"
)

// Reclaims, delays and IDs run on the shard's clock: replicated microseconds, which
// no step of a wall clock moves. Each shard's reads differently.
const (
	// Millisecond is one on that clock.
	Millisecond = 1000

	never         = math.MaxInt64
	timerOverhead = 64
)

// timer is a key with elements in flight, or a schedule. There is one for the key,
// however many elements it has.
type timer struct {
	due     int64 // never, if no policy reclaims its elements
	key     string
	pending int // elements in flight or delayed
}

func (a timer) less(b timer) bool { return a.due < b.due || a.due == b.due && a.key < b.key }

// timerOf returns the item's timer under the policies in force. Its due time is
// positive, or 0 if the item needs none.
func (k *Keyspace) timerOf(db int, it item) timer {
	t := timer{key: it.key}
	switch v := it.entry.value.(type) {
	case *ListValue:
		var since int64
		if t.pending, since = v.records.InFlight(); t.pending == 0 || db >= Databases {
			return timer{}
		}
		t.due = never
		if after := k.policies.For(it.name()).ReclaimAfter; after != 0 {
			t.due = max(since+after*Millisecond, 1)
		}
	case *ScheduleValue:
		if db >= Schedules {
			t.due, t.pending = max(v.due(k.policies.For(it.name()).IDWindow()*Millisecond), 1), v.Delayed()
		}
	}
	return t
}

// timed reports whether a value holds times of the shard's clock.
func timed(v Value) bool {
	switch v := v.(type) {
	case *ListValue:
		return v.records != nil
	case *ScheduleValue:
		return true
	}
	return false
}

// startTimer indexes an item that has no timer, and whose Entry nothing else holds.
func (k *Keyspace) startTimer(db int, it item) {
	t, d := k.timerOf(db, it), k.databases[db]
	if it.entry.due = t.due; t.due == 0 {
		return
	}
	if d.timers == nil {
		d.timers = btree.NewBTreeGOptions(timer.less, btree.Options{NoLocks: true})
	}
	d.timers.Set(t)
	d.pending, d.bytes = d.pending+t.pending, d.bytes+timerOverhead
}

func (d *database) stopTimer(it item) {
	if it.entry.due != 0 {
		t, _ := d.timers.Delete(timer{due: it.entry.due, key: it.key})
		d.pending, d.bytes = d.pending-t.pending, d.bytes-timerOverhead
	}
}

// resetTimers makes the timers follow new policies.
func (k *Keyspace) resetTimers() {
	for db, d := range k.databases {
		if d == nil || d.timers == nil {
			continue
		}
		for _, t := range d.timers.Items() {
			if it, _ := k.get(db, item{key: t.key}.name()); k.timerOf(db, it) != t {
				changed := *it.entry // keeps the mark: the value is as shared as it was
				it.entry = &changed
				k.insert(db, it)
			}
		}
	}
}

// Pending counts the elements that are in flight, and those that are delayed.
func (k *Keyspace) Pending() (inFlight, delayed int) {
	for db := range Databases {
		if d := k.databases[db]; d != nil {
			inFlight += d.pending
		}
		if d := k.databases[Schedules+db]; d != nil {
			delayed += d.pending
		}
	}
	return inFlight, delayed
}

// NextDue returns the earliest time at which a key needs attention.
func (k *Keyspace) NextDue() (clock int64, ok bool) {
	clock = never
	for _, d := range &k.databases {
		if d != nil && d.timers != nil {
			if t, found := d.timers.Min(); found {
				clock = min(clock, t.due)
			}
		}
	}
	return clock, clock != never
}

// Due yields up to limit keys of a database that need attention, the longest due
// first. The keyspace must not change meanwhile.
func (k *Keyspace) Due(db int, clock int64, limit int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if d := k.databases[db]; d != nil && d.timers != nil {
			left := limit
			d.timers.Scan(func(t timer) bool {
				left--
				return left >= 0 && t.due <= clock && yield(item{key: t.key}.name())
			})
		}
	}
}

// Shifted returns an Entry, for reading or sharing, whose value has all its times
// moved, as when it changes shard. It is valid while e's value does not change.
func (e *Entry) Shifted(by int64) *Entry {
	if by == 0 || !timed(e.value) {
		return e
	}
	shifted := &Entry{value: e.value.Clone(), expireAt: e.expireAt, bytes: e.bytes}
	switch v := shifted.value.(type) {
	case *ListValue:
		v.records.Shift(by)
	case *ScheduleValue:
		v.zero += by
	}
	return shifted
}
