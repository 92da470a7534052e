package engine

import (
	"bytes"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

// A streak joins no more pushes once it has this many arguments.
const streakArguments = 512

var lpushSpec, rpushSpec = command.Named("lpush"), command.Named("rpush")

// streak follows a push that has run, and runs the like pushes at the start of ops
// as one command. It returns the ops behind them.
//
// Nobody can tell the difference as long as none of them can fail and no waiter is
// owed a turn between two of them, so it does nothing otherwise.
func (r *runner) streak(ops []byte) (rest []byte) {
	s, spec, db := r.shard, r.spec, r.op.DB
	if len(ops) == 0 || spec != lpushSpec && spec != rpushSpec || s.full {
		return ops
	}
	key, args := r.op.Args[1], append(r.joined[:0], r.op.Args[:2]...)
	length := -1
	for rest = ops; len(args) < streakArguments; {
		after, ok := r.next(rest)
		if !ok || r.spec != spec || r.op.Flags&^wire.RESP3 != 0 || r.op.DB != db || !bytes.Equal(r.op.Args[1], key) ||
			len(r.op.Args) > streakArguments {
			break
		}
		if length < 0 {
			length = r.openLength(key)
		}
		if length == 0 {
			break
		}
		args, length, rest = append(args, r.op.Args[2:]...), length+len(r.op.Args)-2, after
		start := r.openReply()
		r.ctx.Out.Int(int64(length))
		r.closeReply(start)
		s.seed++
	}
	if len(args) > 2 {
		r.spec, r.op.Flags, r.op.DB = spec, wire.Silent, db
		r.op.Args, args = args, r.op.Args
		r.perform(0, false)
		r.op.Args, args = args, r.op.Args
	}
	clear(args)
	r.joined = args
	return rest
}

// openLength returns the length of the current push's list, or 0 unless that
// exists and has neither waiters nor a cap.
func (r *runner) openLength(key []byte) int {
	s := r.shard
	if _, awaited := s.waiting.lines.get(r.ctx.DB, key); awaited || s.keys.Policies().For(key).MaxLength != 0 {
		return 0
	}
	return exec.Available(&r.ctx, r.spec, key)
}
