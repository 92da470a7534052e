// Package engine is one shard's replicated state: its keys, and the sessions,
// waiters, holds and watches around them.
//
// Invariant: equal snapshots fed equal entries produce equal state and equal
// events. Nothing here may read a clock, do I/O, start a goroutine, or depend on
// map order. The leader stamps time into each entry.
//
// A Shard is not safe for concurrent use.
package engine

import (
	"fmt"

	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// sweepLimit bounds the expired keys that one entry frees.
const sweepLimit = 2000

// Shard is the state machine of one Raft group.
type Shard struct {
	keys  *keyspace.Keyspace
	owned slot.Set

	now     int64  // the current entry's time; it may step backwards, as a clock does
	elapsed uint64 // replicated microseconds, which no clock step moves
	full    bool
	seed    uint64 // counts the ops run outside plans
	totals  [exec.Happenings]uint64

	sessions map[wire.SessionID]*session
	waiting  waiting
	owed     owed
	watches  keyMap[map[uint64]wire.SessionID]
	holds    holds
	incoming incoming
	queued   []queuedRun      // runs behind a hold or an offer, oldest first
	outbox   []wire.Committed // control group: plans that a shard may still lack

	// The rest is not replicated.
	nothing    *keyspace.Keyspace // stays empty
	exports    map[wire.Epoch]*export
	performing bool // an op is changing the keys
	flows      flows
	readSeed   uint64
	retry      bool // a queued run may be free to go
	touched    []wire.SessionID
	main       runner // runs requests and plans
	server     runner // serves waiters, which happens between main's ops
	reader     runner // runs unlogged reads
	overlay    overlay
}

// New returns an empty shard that owns the given slots.
func New(owned slot.Set) *Shard {
	s := &Shard{keys: keyspace.New(), nothing: keyspace.New(), owned: owned, sessions: map[wire.SessionID]*session{}}
	s.incoming.discard()
	s.main.shard, s.server.shard, s.reader.shard, s.overlay.shard = s, s, s, s
	return s
}

// Host receives what an entry produces besides session events.
type Host interface {
	// Result reports the outcome of an item that carried a token.
	Result(token uint64, result []byte)
	// Foreign applies an ItemControl or ItemMark.
	Foreign(item wire.Item) (result []byte)
}

// Accepted is the result of an Attach that took effect.
var Accepted = []byte{1}

// Apply executes the log entry at index. After an error the replica must halt:
// skipping what others applied would make it diverge.
func (s *Shard) Apply(index, term uint64, data []byte, host Host) error {
	if len(data) > 0 && data[0] > wire.Version {
		return fmt.Errorf("log entry %d has version %d, but this build knows only %d: upgrade this node", index, data[0], wire.Version)
	}
	var entry wire.Entry
	c := wire.Decoder(data)
	entry.Code(&c)
	s.now, s.full = entry.Time, entry.Full
	s.elapsed += entry.Elapsed

	items := wire.Decoder(entry.Items)
	for items.More() {
		var item wire.Item
		if item.Code(&items); items.Failed() {
			break
		}
		result, err := s.applyItem(index, term, item, host)
		if err != nil {
			return fmt.Errorf("log entry %d, item of kind %d: %w", index, item.Kind, err)
		}
		s.settle()
		if item.Token != 0 {
			host.Result(item.Token, result)
		}
	}
	if c.Failed() || items.Failed() {
		return fmt.Errorf("log entry %d: %w", index, wire.ErrMalformed)
	}
	return nil
}

func (s *Shard) applyItem(index, term uint64, item wire.Item, host Host) ([]byte, error) {
	switch item.Kind {
	case wire.ItemBatch:
		s.applyBatch(item.Body)
		return nil, nil
	case wire.ItemAttach:
		return decoded(item.Body, s.attach)
	case wire.ItemDetach:
		return decoded(item.Body, s.detach)
	case wire.ItemEnd:
		return decoded(item.Body, s.endSession)
	case wire.ItemSweep:
		return s.sweep(), nil
	case wire.ItemDue:
		s.attend(dueLook)
		return nil, nil
	case wire.ItemStep:
		return decoded(item.Body, s.stepAndSweep)
	case wire.ItemStage:
		return decoded(item.Body, s.stage)
	case wire.ItemCommit:
		return decoded(item.Body, func(m *wire.Commit) []byte { return s.commit(index, term, m, host) })
	case wire.ItemImport:
		return decoded(item.Body, s.importPart)
	case wire.ItemControl, wire.ItemMark:
		return host.Foreign(item), nil
	}
	return nil, wire.ErrMalformed
}

func decoded[T any, P interface {
	*T
	wire.Message
}](body []byte, apply func(P) []byte) ([]byte, error) {
	m := P(new(T))
	if err := wire.Decode(body, m); err != nil {
		return nil, err
	}
	return apply(m), nil
}

// settle finishes whatever the last change set going: put-backs first, since
// they restore older elements, then waiters, then the runs queued behind those.
func (s *Shard) settle() {
	s.returnElements()
	s.serveReady()
	for s.retry {
		s.retry = false
		s.runQueued()
	}
}

// changed wakes the key's waiters and spoils its watches.
func (s *Shard) changed(db int, key []byte) {
	if l, ok := s.waiting.lines.get(db, key); ok {
		s.waiting.markReady(l)
	}
	s.watches.remove(db, key)
	if len(s.exports) > 0 {
		s.noteChange(db, key)
	}
}

// sweep frees expired keys. Its result is Accepted if there may be more.
func (s *Shard) sweep() []byte {
	if s.holds.all {
		return nil
	}
	if s.freeExpired(s.holds.has) < sweepLimit {
		return nil
	}
	return Accepted
}

// stepAndSweep is step. One epoch after another may hold the whole shard, so that
// no sweep ever finds it free. Such a hold starts with one, before its epoch can
// have seen any key.
func (s *Shard) stepAndSweep(step *wire.Step) []byte {
	starts := step.Epoch.After(s.holds.epoch)
	result := s.step(step)
	if starts && step.HoldAll && s.anyExpired(s.now) {
		s.freeExpired(func(_ int, key []byte) bool { return s.holds.slots.Has(key) })
	}
	return result
}

func (s *Shard) freeExpired(skip func(db int, key []byte) bool) (freed int) {
	s.keys.Sweep(s.now, sweepLimit, skip, func(db int, key []byte) {
		freed++
		s.changed(db, key)
	})
	return freed
}

// SweepDue reports whether a sweep at the given time may find work.
func (s *Shard) SweepDue(now int64) bool { return s.anyExpired(now) }

func (s *Shard) anyExpired(now int64) bool {
	at, ok := s.keys.NextExpiry()
	return ok && at < now
}

// Stats describes a shard's size.
type Stats struct {
	Bytes          int64
	Keys, Expiring [keyspace.Databases]int
	Waiters        int
	Sessions       int
	PutBacks       uint64 // elements returned to their queues

	// InFlight and Delayed count the elements that are so now.
	InFlight, Delayed int
	// These count elements, and the last two commands, since the shard began.
	Pushed, Popped, Reclaimed, DeadLettered, Refused, Duplicates uint64
}

// Stats takes constant time.
func (s *Shard) Stats() Stats {
	stats := Stats{Bytes: s.keys.Bytes() + s.incoming.keys.Bytes(), Waiters: s.waiting.count, Sessions: len(s.sessions), PutBacks: s.owed.putBacks}
	for db := range keyspace.Databases {
		stats.Keys[db], stats.Expiring[db] = s.keys.Len(db)
	}
	stats.InFlight, stats.Delayed = s.keys.Pending()
	t := &s.totals
	stats.Pushed, stats.Popped, stats.Refused = t[exec.Pushed], t[exec.Popped], t[exec.Refused]
	stats.Reclaimed, stats.DeadLettered, stats.Duplicates = t[exec.Reclaimed], t[exec.DeadLettered], t[exec.Duplicate]
	return stats
}
