package engine

import (
	"strconv"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

// own holds the commands that act on the state around the keys, which package
// exec knows nothing of. Unless the runner is live they only compute the reply.
var own map[*command.Spec]func(r *runner, args [][]byte)

func init() {
	own = map[*command.Spec]func(*runner, [][]byte){
		command.Named("_watch"):   (*runner).watch,
		command.Named("_unwatch"): (*runner).watched,
		watchedSpec:               (*runner).watched,
		command.Named("_queue"):   (*runner).queue,
		command.Named("_unpark"):  (*runner).unpark,
		command.Named("_drop"):    (*runner).drop,
		putBackSpec:               (*runner).putBack,
		command.Named("_adopt"):   (*runner).adopt,
		command.Named("_disown"):  (*runner).disown,
		command.Named("_guest"):   (*runner).guest,

		command.Named("_subscribe"):      (*runner).subscribe,
		command.Named("publish"):         (*runner).publish,
		command.Named("pubsub|channels"): (*runner).channels,
		command.Named("pubsub|numsub"):   (*runner).subscriberCounts,
		command.Named("pubsub|numpat"):   (*runner).patternCount,

		command.Named("_script"):       (*runner).scriptSource,
		command.Named("_cache"):        (*runner).cacheScript,
		command.Named("script|load"):   (*runner).loadScript,
		command.Named("script|exists"): (*runner).scriptsExist,
		command.Named("script|flush"):  (*runner).flushScripts,
	}
}

// performOwn runs the current op if it is one of own.
func (r *runner) performOwn() bool {
	handler, ok := own[r.spec]
	if ok {
		handler(r, r.op.Args)
	}
	return ok
}

// number reads an argument that a router or the coordinator wrote.
func number(arg []byte) uint64 {
	n, _ := strconv.ParseUint(string(arg), 10, 64)
	return n
}

func (r *runner) boolean(b bool) {
	if b {
		r.ctx.Out.Int(1)
	} else {
		r.ctx.Out.Int(0)
	}
}

// watch is _watch key id. A change of the key forgets its watches, so a watch
// that is lost for any reason fails its transaction, which is the safe side.
func (r *runner) watch(args [][]byte) {
	if r.live && r.session != nil {
		r.shard.addWatch(r.ctx.DB, args[1], number(args[2]), r.session)
	}
	r.ctx.Out.OK()
}

func (s *Shard) addWatch(db int, key []byte, id uint64, by *session) {
	watchers, ok := s.watches.get(db, key)
	if !ok {
		watchers = map[uint64]wire.SessionID{}
		s.watches.put(db, key, watchers)
	}
	watchers[id] = by.id
}

// watched is _watched key id and _unwatch key id.
func (r *runner) watched([][]byte) { r.boolean(r.takeWatch()) }

// takeWatch ends the watch that the current op names, and reports whether its
// key is unchanged.
func (r *runner) takeWatch() bool {
	s, db, key, id := r.shard, int(r.op.DB), r.op.Args[1], number(r.op.Args[2])
	watchers, _ := s.watches.get(db, key)
	_, intact := watchers[id]
	if !r.live {
		// Earlier ops of the plan are not yet seen by the real watches.
		_, dirty := s.overlay.dirty.get(db, key)
		intact = intact && !dirty
	} else if delete(watchers, id); len(watchers) == 0 {
		s.watches.remove(db, key)
	}
	return intact && !r.ctx.Keys.Expired(db, key, r.ctx.Now)
}

// queue is _queue key n: the tickets of the first n waiters that could take from
// the key now.
func (r *runner) queue(args [][]byte) {
	var tickets []uint64
	if l, ok := r.shard.waiting.lines.get(r.ctx.DB, args[1]); ok && r.ctx.Keys.Find(r.ctx.DB, args[1], r.ctx.Now) != nil {
		limit := number(args[2])
		for e := l.waiters.Front(); e != nil && uint64(len(tickets)) < limit; e = e.Next() {
			w := waiterAt(e)
			least, _ := w.spec.Demand(w.op.Args)
			if !w.session.detached && (w.offered == nil || w.offered == l) && exec.Available(&r.ctx, w.spec, args[1]) >= max(least, 1) {
				tickets = append(tickets, w.ticket)
			}
		}
	}
	r.ctx.Out.Array(len(tickets))
	for _, ticket := range tickets {
		r.ctx.Out.Int(int64(ticket))
	}
}

// unpark is _unpark key ticket: the plan has done what that waiter waited for.
func (r *runner) unpark(args [][]byte) {
	if w := r.shard.waiting.ticketHolder(r.ctx.DB, args[1], number(args[2])); w != nil && r.live {
		r.shard.unpark(w)
	}
	r.ctx.Out.OK()
}

func (s *Shard) exists(db int, key []byte) bool { return s.keys.Find(db, key, s.now) != nil }

// drop is _drop key: the source half of a RENAME.
func (r *runner) drop(args [][]byte) {
	r.remove(args[1])
	r.ctx.Out.OK()
}

// remove deletes a key. Unlike DEL, it lets pending put-backs return to it.
func (r *runner) remove(key []byte) {
	r.ctx.Keys.Delete(int(r.op.DB), key)
	if r.ctx.Observer != nil {
		r.ctx.Observer.Changed(int(r.op.DB), key)
	}
}
