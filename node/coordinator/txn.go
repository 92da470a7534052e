package coordinator

import (
	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
	"quolist/node/cluster"
)

// reach is how much a transaction holds.
type reach uint8

const (
	ownKeys   reach = iota
	ownShards       // all of the shards of its keys
	everyShard
)

type txnID struct {
	session wire.SessionID
	id      uint64
}

// txn is a queued transaction.
type txn struct {
	wire.Txn
	generation uint64
	// strayed lists the shards on which a script of it met a key not held.
	strayed []slot.Shard
	reach   reach

	// Set by survey.
	keys   []wire.Key
	shards slot.DataShards // those that must answer for it to run
	class  class
}

// class orders the transactions of an epoch. Those of different connections are
// concurrent, so any order is right.
type class uint8

const (
	// loneMove is one move between shards. These share round trips.
	loneMove class = iota
	// computed needs results from the shards to be planned.
	computed
	// blind ops go into the plans as they are. They come last, where waiters can
	// be served between them.
	blind
)

func (t *txn) id() txnID { return txnID{t.Session, t.ID} }

// cursor walks a sequence of ops.
type cursor struct {
	wire.Op
	spec *command.Spec // nil for Begin
	keys []int
	raw  []byte
	rest []byte
}

// next steps to the next op. It stops at one that this build cannot parse.
func (c *cursor) next() bool {
	ops := c.rest
	var err error
	if c.spec, c.rest, err = c.Parse(ops); err != nil {
		c.rest = nil
		return false
	}
	if c.raw, c.keys = ops[:len(ops)-len(c.rest)], c.keys[:0]; c.spec != nil {
		c.keys = c.spec.KeyIndexes(c.keys, c.Args)
	}
	return true
}

func (c *cursor) command() span.Command {
	return span.Command{Spec: c.spec, Args: c.Args, DB: int(c.DB), RESP3: c.Is(wire.RESP3)}
}

// mayBlock reports whether the op is to wait if it finds nothing.
func (c *cursor) mayBlock() bool {
	if c.Is(wire.Atomic) || !c.spec.Is(command.Blocking) || len(c.keys) == 0 {
		return false
	}
	_, blocks := c.spec.Timeout(c.Args)
	return blocks
}

// survey works out what the transaction needs under the given slot map.
func (t *txn) survey(m *cluster.Map, scripts map[string]reach) {
	t.keys, t.shards, t.class = t.keys[:0], append(t.shards[:0], t.strayed...), blind
	c := cursor{rest: t.Ops}
	for c.next() {
		if c.spec == nil {
			continue
		}
		for _, k := range c.keys {
			t.keys = append(t.keys, wire.Key{DB: c.DB, Name: c.Args[k]})
		}
		home, whole := span.Home(m.Owner, c.spec, c.Args, c.keys)
		if whole && c.spec != watchedSpec && c.spec.Span != command.SpanCopy && !c.mayBlock() {
			t.shards.Add(home)
			continue
		}
		t.class = computed
		for _, k := range c.keys {
			t.shards.Add(m.Owner(slot.Of(c.Args[k])))
		}
		switch {
		case c.spec.Span == command.SpanMove && len(c.raw) == len(t.Ops):
			t.class = loneMove
		case c.spec.Span == command.SpanCopy:
			if cp, err := command.ParseCopy(c.Args); err == nil && cp.DB >= 0 {
				t.keys = append(t.keys, wire.Key{DB: uint8(cp.DB), Name: cp.Destination})
			}
		case c.spec.Is(command.Script):
			t.reach = max(t.reach, scripts[scriptSHA(c.spec, c.Args)])
		case c.spec.Is(command.AllShards):
			t.reach = everyShard
			for _, shard := range m.Shards {
				t.shards.Add(shard.ID)
			}
		case whole:
			t.shards.Add(home)
		}
	}
}

var watchedSpec = command.Named("_watched")
