package engine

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
