package engine

import (
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

const (
	// dueWork is about the most elements and IDs that one item attends to.
	dueWork = 4000
	// Keys that are due may be held, or wait for another shard. These bound how many
	// of a database's are looked at: by the leader, and between two epochs' holds.
	dueLook, stepLook = 10_000, 256
	// One request to the coordinator names about this many keys.
	agendaKeys = 512
)

// Clock returns the shard's time as of its last entry, in microseconds. It advances
// by what each leader measures on its monotonic clock, so it never runs fast, and it
// stands still between the last entry of one leader and the start of the next.
func (s *Shard) Clock() int64 { return int64(s.elapsed) }

// NextDue returns the time at which a reclaim, a delayed element or an ID is next due.
func (s *Shard) NextDue() (clock int64, ok bool) { return s.keys.NextDue() }

// free reports whether elements may go to a key now, whatever type it has.
func (s *Shard) free(db int, key []byte) bool {
	h := &s.holds
	return s.owned.Has(slot.Of(key)) && !h.has(db, key) && (len(h.keys.dbs[db]) == 0 || !h.has(db, exec.LostAndFound(key)))
}

// attend does a share of what is due and needs no other shard.
func (s *Shard) attend(look int) {
	if due, ok := s.keys.NextDue(); !ok || due > s.Clock() {
		return
	}
	// Each kind has a budget of its own, so that neither starves the other.
	matured, reclaimed := 0, 0
	for db := range keyspace.Databases {
		s.eachDue(keyspace.Schedules+db, look, &matured, func(key []byte) int { return s.mature(db, key) })
		s.eachDue(db, look, &reclaimed, func(key []byte) int { return s.reclaim(db, key) })
	}
}

// eachDue repeats work on each key that is due until it does nothing, and counts
// what it does in done.
func (s *Shard) eachDue(db, look int, done *int, work func(key []byte) int) {
	for _, key := range slices.Collect(s.keys.Due(db, s.Clock(), look)) {
		for n := 1; n > 0 && *done < dueWork; *done += n {
			n = work(key)
			s.serveReady()
		}
	}
}

func (s *Shard) mature(db int, key []byte) int {
	if !s.free(db, key) {
		return 0
	}
	return int(s.internal(db, []byte("_mature"), key).Int)
}

func (s *Shard) reclaim(db int, key []byte) int {
	c := exec.Context{Keys: s.keys, DB: db, Now: s.now, Clock: s.Clock()}
	n := exec.Overdue(&c, key, func(target []byte) bool { return !s.holds.has(db, key) && s.free(db, target) })
	if n > 0 {
		for _, give := range s.internal(db, []byte("_reclaim"), key, strconv.AppendInt(nil, int64(n), 10)).Elems {
			s.internal(db, give.Bulks()...)
		}
	}
	return n
}

// internal runs one of the shard's own commands as an op, so that it is journalled.
func (s *Shard) internal(db int, args ...[]byte) resp.Value {
	r := &s.main
	r.start(nil, s.now)
	r.spec, r.op = command.Named(string(args[0])), wire.Op{DB: uint8(db), Args: args}
	r.perform(0, false)
	var v resp.Value
	for _, reply := range wire.Replies(r.ctx.Out.Buf) {
		v, _, _ = resp.Parse(slices.Clone(reply))
	}
	return v
}

// Agenda is what a leader should set going.
type Agenda struct {
	// Local says that an ItemDue would find work.
	Local bool
	// Remote is the reclaims that reach into other shards, for the coordinator.
	Remote []wire.Overdue
}

// Agenda looks at what is due by the given clock. It leaves out the elements bound
// for another shard unless reachable says that their key can be reached.
func (s *Shard) Agenda(clock int64, reachable func(target []byte) bool) (a Agenda) {
	named, work := 0, 0
	for db := range keyspace.Databases {
		for key := range s.keys.Due(keyspace.Schedules+db, clock, dueLook) {
			if a.Local = a.Local || s.free(db, key); a.Local {
				break
			}
		}
		c := exec.Context{Keys: s.keys, DB: db, Now: s.now, Clock: clock}
		for key := range s.keys.Due(db, clock, dueLook) {
			var targets [][]byte
			work += exec.Overdue(&c, key, func(target []byte) bool {
				here := s.owned.Has(slot.Of(target))
				switch {
				case here && len(targets) == 0:
					a.Local = a.Local || !s.holds.has(db, key) && s.free(db, target)
					return false
				case slices.ContainsFunc(targets, func(t []byte) bool { return slices.Equal(t, target) }):
					return true
				case named >= agendaKeys || work >= dueWork || !here && !reachable(target):
					return false
				}
				targets, named = append(targets, target), named+1
				return true
			})
			if len(targets) > 0 {
				a.Remote = append(a.Remote, wire.Overdue{Key: wire.Key{DB: uint8(db), Name: key}, Targets: targets})
			}
			if a.Local && (named >= agendaKeys || work >= dueWork) {
				return a
			}
		}
	}
	return a
}
