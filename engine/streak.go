package engine

import (
	"strconv"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

// streak runs the current op, which has been admitted, as one push for each of its
// elements. They run as one command from the point where nobody could tell: no waiter
// is owed a turn between two of them, and no cap can let in only some.
func (r *runner) streak() {
	s, all := r.shard, r.op.Args
	name, key := all[0], all[1]
	for rest := all; len(rest) > 2; r.op.Index++ {
		n := 1
		if _, awaited := s.waiting.lines.get(int(r.op.DB), key); !awaited && s.keys.Policies().For(key).MaxLength == 0 {
			n = len(rest) - 2
		}
		rest[0], rest[1] = name, key
		r.op.Args, rest = rest[:2+n], rest[n:]
		r.op.Index += uint32(n - 1)
		r.command()
		s.serveReady()
	}
	r.op.Args = all
}

var rpopSpec = command.Named("rpop")

// repeat runs the current op, which is Repeated and has been admitted, until it would
// block or the replies are over budget. It returns how many of its pops have run. A pop
// serves no waiter, so those that the list has elements for run as one with a count, and
// one that finds none answers for the rest.
func (r *runner) repeat() (ran uint32) {
	spec, op := r.spec, r.op
	plain, from := wire.PlainPop(spec, op.Args), exec.Left
	if plain == rpopSpec {
		from = exec.Right
	}
	op.Flags &^= wire.Repeated
	for ran < op.Times && len(r.ctx.Out.Buf) < replyBudget {
		r.spec, r.op, r.ctx.DB = spec, op, int(op.DB)
		n := uint32(exec.Poppable(&r.ctx, op.Args[1], from, int(op.Times-ran), replyBudget-len(r.ctx.Out.Buf)))
		if n == 0 {
			n = op.Times - ran
		} else if n > 1 {
			r.spec, r.op.Args = plain, [][]byte{[]byte(plain.Name), op.Args[1], strconv.AppendUint(nil, uint64(n), 10)}
		}
		r.op.Index, r.earlier = op.Index+ran+n-1, n-1
		if r.command() == exec.WouldBlock {
			break
		}
		ran += n
	}
	r.spec, r.op, r.earlier = spec, op, 0
	return ran
}
