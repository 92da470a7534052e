package engine

import (
	"maps"
	"slices"

	"quolist/engine/command"
	"quolist/engine/wire"
)

// Pub/sub lives in the control group, so all messages have one order. They reach
// a router in its session's event stream, which a failover neither repeats nor
// cuts; the router fans them out to its clients.

// subscriptions returns the table that a kind argument names.
func (sess *session) subscriptions(kind []byte) map[string]uint64 {
	if string(kind) == wire.ByPattern {
		return sess.patterns
	}
	return sess.channels
}

// subscribe is _subscribe kind name count. It sets the number of the session's
// subscribers, so repeating it does no harm.
func (r *runner) subscribe(args [][]byte) {
	if r.live && r.session != nil {
		table, name := r.session.subscriptions(args[1]), string(args[2])
		if table[name] = number(args[3]); table[name] == 0 {
			delete(table, name)
		}
	}
	r.ctx.Out.OK()
}

func (r *runner) publish(args [][]byte) {
	channel := args[1]
	var data []byte
	var total uint64
	// Each session has a stream of its own, so their order does not matter.
	for _, sess := range r.shard.sessions {
		n := sess.channels[string(channel)]
		for pattern, subscribers := range sess.patterns {
			if command.Match([]byte(pattern), channel) {
				n += subscribers
			}
		}
		if total += n; n > 0 && r.live {
			if data == nil {
				data = slices.Concat(channel, args[2])
			}
			r.shard.emit(sess, wire.Event{Kind: wire.Published, N: uint64(len(channel)), Data: data})
		}
	}
	r.ctx.Out.Int(int64(total))
}

// subscribed returns the distinct names in one table of all sessions.
func (s *Shard) subscribed(kind string) []string {
	var names []string
	for _, sess := range s.sessions {
		names = slices.AppendSeq(names, maps.Keys(sess.subscriptions([]byte(kind))))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *runner) channels(args [][]byte) {
	if len(args) > 3 {
		r.ctx.Out.Error("ERR unknown subcommand or wrong number of arguments for '" + string(args[1]) + "'. Try PUBSUB HELP.")
		return
	}
	names := r.shard.subscribed(wire.ByChannel)
	if len(args) == 3 {
		names = slices.DeleteFunc(names, func(name string) bool { return !command.Match(args[2], []byte(name)) })
	}
	r.ctx.Out.Array(len(names))
	for _, name := range names {
		r.ctx.Out.BulkString(name)
	}
}

func (r *runner) subscriberCounts(args [][]byte) {
	r.ctx.Out.Array(2 * len(args[2:]))
	for _, channel := range args[2:] {
		var n uint64
		for _, sess := range r.shard.sessions {
			n += sess.channels[string(channel)]
		}
		r.ctx.Out.Bulk(channel)
		r.ctx.Out.Int(int64(n))
	}
}

func (r *runner) patternCount([][]byte) {
	r.ctx.Out.Int(int64(len(r.shard.subscribed(wire.ByPattern))))
}
