package engine

import (
	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// overlay is a private copy of the keyspace on which the leader tries a plan.
type overlay struct {
	runner
	keys     *keyspace.Keyspace // nil until the plan's first write
	offset   uint64             // how much of the plan has run
	revision uint64
	dirty    keyMap[struct{}] // watched keys that the plan has changed

	unit   int          // numbers the plan's commands and transactions
	woken  keyMap[wake] // keys with waiters that the plan has changed
	steals bool
}

// wake is what a plan has left for a key's waiters.
type wake struct{ unit, size int }

func (o *overlay) discard() {
	o.keys, o.offset, o.dirty, o.ctx.Keys = nil, 0, keyMap[struct{}]{}, nil
	o.woken, o.steals = keyMap[wake]{}, false
}

// Changed implements exec.Observer.
func (o *overlay) Changed(db int, key []byte) {
	if _, watched := o.shard.watches.get(db, key); watched {
		o.dirty.put(db, key, struct{}{})
	}
	if _, awaited := o.shard.waiting.lines.get(db, key); !awaited {
		return
	}
	size := 0
	if e := o.keys.Find(db, key, o.ctx.Now); e != nil {
		size = e.Value().Len()
	}
	w, ok := o.woken.get(db, key)
	if !ok {
		w.unit = o.unit
	}
	o.steals = o.steals || w.unit < o.unit && size < w.size
	w.size = size
	o.woken.put(db, key, w)
}

// Flushing implements exec.Observer.
func (o *overlay) Flushing(db int) {
	for key := range o.shard.watches.in(db) {
		if o.keys.Find(db, key.Name, o.ctx.Now) != nil {
			o.Changed(db, key.Name)
		}
	}
}

// Cleared implements exec.Observer.
func (*overlay) Cleared(int, []byte) {}

// Popped implements exec.Observer.
func (*overlay) Popped(int, []byte, exec.End, [][]byte) {}

// Try answers a Trial. It changes no replicated state. Any replica that has
// applied the epoch's Step gives the same answer.
func (s *Shard) Try(trial *wire.Trial) wire.TrialResult {
	o := &s.overlay
	if trial.Epoch != s.holds.epoch || trial.Staged != s.holds.staged {
		return wire.TrialResult{}
	}
	if trial.From == 0 {
		o.discard()
		o.revision = trial.Revision
	} else if trial.From != o.offset || trial.Revision != o.revision {
		return wire.TrialResult{Current: true, Restart: true}
	}
	if o.keys == nil && len(trial.Ops) > 0 {
		o.keys = s.keys.Clone()
	}
	o.ctx.Out.Buf = nil // the result keeps it
	o.ctx.Observer = o
	if o.keys != nil {
		o.startOn(o.keys, trial.Time)
	} else {
		o.startOn(s.keys, trial.Time)
	}

	for ops := trial.Ops; len(ops) > 0; {
		if !wire.Continues(ops) {
			o.unit++
		}
		rest, ok := o.next(ops)
		if asked := o.offset >= trial.AskFrom; ok && o.spec != nil && (asked || o.spec.Is(command.Write)) {
			if o.op.Flags |= wire.Silent; asked {
				o.op.Flags &^= wire.Silent
			}
			o.perform(planSeed(trial.Time, o.offset), false)
		}
		o.offset, ops = o.offset+uint64(len(ops)-len(rest)), rest
	}
	for ops := trial.Reads; len(ops) > 0; {
		var ok bool
		if ops, ok = o.next(ops); ok && o.spec != nil && !o.spec.Is(command.Write) {
			s.readSeed++
			o.perform(planSeed(trial.Time, s.readSeed), false)
		}
	}
	return wire.TrialResult{Current: true, Steals: o.steals, Replies: o.ctx.Out.Buf}
}
