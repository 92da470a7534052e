package engine

import (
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

func (r *runner) channels(args [][]byte) {
	if len(args) > 3 {
		r.ctx.Out.Error("ERR unknown subcommand or wrong number of arguments for '" + string(args[1]) + "'. Try PUBSUB HELP.")
		return
	}
	var names []string
	for _, sess := range r.shard.sessions {
		for name := range sess.channels {
			if len(args) == 2 || command.Match(args[2], []byte(name)) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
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

// patternCount counts distinct patterns. It need not walk the largest table.
func (r *runner) patternCount([][]byte) {
	var largest map[string]uint64
	others := map[string]struct{}{}
	tables := make([]map[string]uint64, 0, len(r.shard.sessions))
	for _, sess := range r.shard.sessions {
		table := sess.patterns
		if len(table) > len(largest) {
			table, largest = largest, table
		}
		tables = append(tables, table)
	}
	for _, table := range tables {
		for pattern := range table {
			if largest[pattern] == 0 {
				others[pattern] = struct{}{}
			}
		}
	}
	r.ctx.Out.Int(int64(len(largest) + len(others)))
}

// namesWalked is how many names patternCount, or else channels, has to look at.
func (s *Shard) namesWalked(patterns bool) (n int) {
	largest := 0
	for _, sess := range s.sessions {
		if patterns {
			n, largest = n+len(sess.patterns), max(largest, len(sess.patterns))
		} else {
			n += len(sess.channels)
		}
	}
	return n - largest
}
