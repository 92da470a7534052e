package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"quolist/engine/exec"
	"quolist/engine/keyspace"
)

// flowLimit is how many keys have their traffic counted. A queue whose consumers
// keep up is empty, and so absent, most of the time: its counters cannot live in
// its value.
const flowLimit = 4096

// Queue describes a list, or a key that has waiters, delayed elements or recent
// traffic.
type Queue struct {
	DB       int
	Key      string
	Length   int
	Bytes    int64
	Waiters  int
	InFlight int
	Delayed  int
	// Pushed and Popped count elements on this replica, for deriving rates. They
	// only grow, but start again from 0 if the replica restarts or needs the room.
	Pushed, Popped uint64
}

// flow is one key's traffic.
type flow struct {
	db             int
	key            string
	pushed, popped uint64
	surveyed       uint64 // their sum at the last survey
}

// flows is not replicated.
type flows struct {
	keys  keyMap[*flow]
	count int
	last  *flow
}

// Count implements exec.Meter.
func (r *runner) Count(db int, key []byte, what exec.Happening, n int) {
	s := r.shard
	if s.totals[what] += uint64(n); what > exec.Popped {
		return
	}
	switch f := s.flows.of(db, key); {
	case f == nil:
	case what == exec.Pushed:
		f.pushed += uint64(n)
	default:
		f.popped += uint64(n)
	}
}

// of returns a key's flow, or nil if there is no room for it.
func (fs *flows) of(db int, key []byte) *flow {
	if f := fs.last; f != nil && f.db == db && f.key == string(key) {
		return f
	}
	f, ok := fs.keys.get(db, key)
	if !ok && fs.count < flowLimit {
		f = &flow{db: db, key: string(key)}
		fs.keys.put(db, key, f)
		fs.count++
	}
	fs.last = f
	return f
}

// Survey returns a function that finds the deepest queues while the shard goes
// on. Survey itself takes no time for keys that nobody waits on or uses.
func (s *Shard) Survey(limit int) func() []Queue {
	var active [keyspace.Databases]map[string]Queue
	crowded := s.flows.count >= flowLimit
	s.flows.last = nil
	for db := range active {
		active[db] = map[string]Queue{}
		for key, f := range s.flows.keys.dbs[db] {
			if crowded && f.surveyed == f.pushed+f.popped {
				delete(s.flows.keys.dbs[db], key)
				s.flows.count--
				continue
			}
			f.surveyed = f.pushed + f.popped
			active[db][key] = Queue{Pushed: f.pushed, Popped: f.popped}
		}
		for key, l := range s.waiting.lines.dbs[db] {
			q := active[db][key]
			q.Waiters = l.waiters.Len()
			active[db][key] = q
		}
	}
	keys, now := s.keys.Clone(), s.now
	return func() []Queue {
		top := ranking{limit: max(limit, 0)}
		for db := range active {
			top.addDatabase(keys, db, now, active[db])
		}
		top.trim()
		return top.queues
	}
}

// ranking keeps the first limit of the queues that it is given.
type ranking struct {
	limit  int
	queues []Queue
	floor  int // no shorter list can be among them
}

func (r *ranking) addDatabase(keys *keyspace.Keyspace, db int, now int64, active map[string]Queue) {
	keys.Scan(keyspace.Schedules+db, 0, math.MaxInt, now, nil, func(key []byte, e *keyspace.Entry) {
		if s, _ := e.Value().(*keyspace.ScheduleValue); s.Delayed() > 0 {
			q := active[string(key)]
			q.Delayed, q.Bytes = s.Delayed(), e.Bytes()
			active[string(key)] = q
		}
	})
	keys.Scan(db, 0, math.MaxInt, now, nil, func(key []byte, e *keyspace.Entry) {
		l, ok := e.Value().(*keyspace.ListValue)
		if !ok {
			return
		}
		q := active[string(key)]
		if delete(active, string(key)); l.Len() >= r.floor {
			q.Length, q.Bytes = l.Len(), q.Bytes+e.Bytes()
			q.InFlight, _ = l.Records().InFlight()
			r.add(db, string(key), q)
		}
	})
	for key, q := range active {
		r.add(db, key, q)
	}
}

func (r *ranking) add(db int, key string, q Queue) {
	q.DB, q.Key = db, key
	if r.queues = append(r.queues, q); len(r.queues)/2 > r.limit {
		r.trim()
	}
}

func (r *ranking) trim() {
	slices.SortFunc(r.queues, func(a, b Queue) int {
		if a.Length != b.Length {
			return cmp.Compare(b.Length, a.Length)
		}
		return cmp.Or(cmp.Compare(b.Delayed, a.Delayed), cmp.Compare(b.Waiters, a.Waiters), cmp.Compare(b.Pushed, a.Pushed),
			cmp.Compare(a.DB, b.DB), strings.Compare(a.Key, b.Key))
	})
	if len(r.queues) > r.limit {
		r.queues, r.floor = r.queues[:r.limit], r.queues[r.limit].Length
	}
}
