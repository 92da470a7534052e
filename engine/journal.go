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
		if !x.slots.Has(key) {
			continue
		}
		if !s.performing { // only expiry changes a key between ops
			x.record(0, 0, db, []byte("del"), key)
		} else if n := len(x.changed); n == 0 || int(x.changed[n-1].DB) != db || !slices.Equal(x.changed[n-1].Name, key) {
			x.changed = append(x.changed, wire.Key{DB: uint8(db), Name: slices.Clone(key)})
		}
	}
}

func (s *Shard) noteFlush(db int) {
	for _, x := range s.exports {
		if !x.slots.Empty() {
			x.record(0, 0, db, []byte("flushdb"))
		}
	}
}

func (x *export) record(time int64, seed uint64, db int, args ...[]byte) {
	if n := len(x.pending); n == 0 || x.pending[n-1].from != nil || len(x.pending[n-1].changes) > exportPart {
		x.pending = append(x.pending, segment{})
	}
	op := wire.Op{Flags: wire.Silent, DB: uint8(db), Args: args}
	last := &x.pending[len(x.pending)-1]
	x.journal -= len(last.changes)
	last.changes = appendChange(last.changes, wire.Change{Op: op.Append(nil), Time: time, Seed: seed})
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
		x.record(c.Now, c.Seed, c.DB, args...)
		return
	case r.spec.Span == command.SpanPop: // the keys before the one it changed were empty
		x.record(c.Now, c.Seed, c.DB, r.spec.Narrow(args, inside)...)
		return
	case r.spec.Span == command.SpanMove && x.journalMove(r, reply):
		return
	}
	for _, key := range x.changed {
		if c.Keys.Find(int(key.DB), key.Name, 0) == nil {
			x.record(0, 0, int(key.DB), []byte("del"), key.Name)
			continue
		}
		x.pending = append(x.pending, segment{from: c.Keys.Clone(), names: []wire.Key{key}, db: keyspace.Databases})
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
		x.record(c.Now, 0, c.DB, []byte(endCommand(move.FromLeft, "pop")), move.Source, strconv.AppendInt(nil, int64(n), 10))
		return true
	}
	from, to := -n, -1
	if move.ToLeft {
		from, to = 0, n-1
	}
	read := exec.Context{Keys: c.Keys, DB: c.DB, Now: c.Now}
	exec.Run(&read, command.Named("lrange"), [][]byte{nil, move.Destination, []byte(strconv.Itoa(from)), []byte(strconv.Itoa(to))})
	added, _, _ := resp.Parse(read.Out.Buf)
	if move.ToLeft {
		slices.Reverse(added.Elems)
	}
	push := [][]byte{[]byte(endCommand(move.ToLeft, "push")), move.Destination}
	for _, element := range added.Elems {
		push = append(push, element.Str)
	}
	x.record(c.Now, 0, c.DB, push...)
	return true
}

func endCommand(left bool, verb string) string {
	if left {
		return "l" + verb
	}
	return "r" + verb
}
