package engine

import (
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/wire"
)

// While slots are exported, what happens to their keys is journalled as commands
// to repeat on the copy. A queue of any length can then stay in use while it moves.

// noteChange tells the exports of a change to a key.
func (s *Shard) noteChange(db int, key []byte) {
	for _, x := range s.exports {
		if !x.slots.Has(key) && (db != keyspace.Rules || x.slots.Empty()) {
			continue
		}
		if !s.performing { // only expiry changes a key between ops
			x.record(wire.Change{}, db, []byte("_drop"), key)
		} else if n := len(x.changed); n == 0 || int(x.changed[n-1].DB) != db || !slices.Equal(x.changed[n-1].Name, key) {
			x.changed = append(x.changed, wire.Key{DB: uint8(db), Name: slices.Clone(key)})
		}
	}
}

func (s *Shard) noteFlush(db int) {
	for _, x := range s.exports {
		if !x.slots.Empty() {
			x.record(wire.Change{}, db, []byte("flushdb"))
		}
	}
}

// repeat records a command to run as the one in c did.
func (x *export) repeat(c *exec.Context, args ...[]byte) {
	x.record(wire.Change{Time: c.Now, Clock: c.Clock - x.started, Seed: c.Seed}, c.DB, args...)
}

func (x *export) record(change wire.Change, db int, args ...[]byte) {
	if n := len(x.pending); n == 0 || x.pending[n-1].from != nil || len(x.pending[n-1].changes) > exportPart {
		x.pending = append(x.pending, segment{})
	}
	op := wire.Op{Flags: wire.Silent, DB: uint8(db), Args: args}
	last := &x.pending[len(x.pending)-1]
	x.journal -= len(last.changes)
	change.Op = op.Append(nil)
	last.changes = appendChange(last.changes, change)
	x.journal += len(last.changes)
}

// journalOp records what the runner's op, whose reply is given, has changed.
func (s *Shard) journalOp(r *runner, reply []byte) {
	for id, x := range s.exports {
		if len(x.changed) > 0 {
			x.journalOp(r, reply)
			x.changed = x.changed[:0]
		}
		if x.journal > journalLimit {
			delete(s.exports, id)
		}
	}
}

var installSpec = command.Named("_install")

func (x *export) journalOp(r *runner, reply []byte) {
	c, args := &r.ctx, r.op.Args
	keys := r.spec.KeyIndexes(nil, args)
	inside := slices.DeleteFunc(slices.Clone(keys), func(k int) bool { return !x.slots.Has(args[k]) })
	switch {
	case len(inside) == len(keys) && r.spec != installSpec:
		x.repeat(c, args...)
		return
	case r.spec.Span == command.SpanPop: // the keys before the one it changed were empty
		x.repeat(c, r.spec.Narrow(args, inside)...)
		return
	case r.spec.Span == command.SpanMove && x.journalMove(r, reply):
		return
	}
	for _, key := range x.changed {
		if c.Keys.Find(int(key.DB), key.Name, 0) == nil {
			x.record(wire.Change{}, int(key.DB), []byte("_drop"), key.Name)
			continue
		}
		x.pending = append(x.pending, segment{from: c.Keys.Clone(), names: []wire.Key{key}, db: len(keyed)})
	}
}

// journalMove records the half of a move that is inside the slots.
func (x *export) journalMove(r *runner, reply []byte) bool {
	c := &r.ctx
	move, err := command.ParseMove(r.spec, r.op.Args)
	moved, _, _ := resp.Parse(reply)
	n := len(moved.Elems)
	if moved.Kind == '$' {
		n = 1
	}
	if err != nil || n == 0 {
		return false
	}
	if x.slots.Has(move.Source) {
		x.repeat(c, []byte("_take"), move.Source, command.Side(move.FromLeft), strconv.AppendInt(nil, int64(n), 10), []byte("UPTO"))
	} else {
		give := [][]byte{[]byte("_give"), move.Destination, command.Side(move.ToLeft)}
		x.repeat(c, append(give, exec.Tagged(c, move.Destination, move.ToLeft, n)...)...)
	}
	return true
}
