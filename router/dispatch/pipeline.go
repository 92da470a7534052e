package dispatch

import (
	"cmp"
	"slices"
	"sync"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
)

const (
	// A run or transaction takes no more commands once it has this many bytes,
	// or this many commands.
	runBytes, runLength = 512 << 10, 4096
	// A transaction's replies are kept by every replica, and it cannot stop halfway
	// as a run can. So it takes only as many reads as should fit this budget,
	// assuming at first that they are large.
	readBudget, firstReplySize = 4 << 20, 128 << 10
	// sequentialRuns is the most runs that cost less than one transaction.
	sequentialRuns = 2
	// An idle connection keeps buffers up to this size.
	keptBytes, keptItems = 64 << 10, 256
	// Larger ones, up to this size, are shared.
	sharedBytes = 4 << 20
)

// pipeline is a connection's commands that have no reply yet.
type pipeline struct {
	ops   []byte
	items []item // each has one reply, whose index is its position here
	head  int    // the first without a reply
	m     *cluster.Map
	keys  []int
	// atomic counts the commands still to come of the current transaction.
	atomic int
	// window limits the next run after one was cut short, so that the commands
	// behind a blocking one are not sent over and over. 0 is no limit.
	window int
	// replySize is the mean size of the latest replies.
	replySize int

	// bulky says that the last commands outgrew what an idle connection keeps.
	bulky bool

	streak streak
	joined []byte  // room for joinStreaks
	parsed wire.Op // room for parse
}

// item is a command, or the start of a transaction with its watches.
type item struct {
	start   int // offset in ops
	spec    *command.Spec
	flags   wire.OpFlags
	home    slot.Shard
	route   route
	repeats bool   // it joins the streak of the item before
	element uint16 // if so, the size of its last argument, which ends its op
	watches []watch
}

// Add queues a command that is not Local. It gets exactly one reply, in order.
func (c *Client) Add(spec *command.Spec, args [][]byte, db int, resp3 bool) {
	p := &c.pipeline
	op := wire.Op{DB: uint8(db), Args: args}
	if p.atomic > 0 {
		p.atomic--
		op.Flags = wire.Joined | wire.Atomic
	}
	it := c.push(op, resp3)
	op.Flags = it.flags
	it.spec, it.repeats = spec, p.streak.extend(spec, &op)
	if it.repeats {
		before := &p.items[len(p.items)-2]
		it.route, it.home, it.element = before.route, before.home, uint16(len(args[len(args)-1]))
	} else if p.m != nil {
		p.place(it, spec, args)
	}
}

// Begin makes the next n commands atomic, and ends the WATCH. It has a reply of
// its own: OK if they ran, and otherwise EXEC's whole reply, with theirs empty.
func (c *Client) Begin(n int, resp3 bool) {
	p := &c.pipeline
	it := c.push(wire.Op{Flags: wire.Begin}, resp3)
	p.atomic, p.streak.spec, it.watches, c.watches = n, nil, c.watches, nil
	for _, w := range it.watches {
		op := w.op(watchedSpec)
		op.Flags = wire.Joined | wire.Atomic | wire.Silent
		if p.ops = op.Append(p.ops); p.m != nil {
			p.place(it, watchedSpec, op.Args)
		}
	}
}

func (c *Client) push(op wire.Op, resp3 bool) *item {
	p := &c.pipeline
	if len(p.items) == 0 {
		p.m = c.dispatcher.config.View.Load()
		if p.bulky {
			p.borrow()
		}
	}
	if op.Index = uint32(len(p.items)); resp3 {
		op.Flags |= wire.RESP3
	}
	p.items = append(p.items, item{start: len(p.ops), flags: op.Flags})
	p.ops = op.Append(p.ops)
	return &p.items[op.Index]
}

// Pending counts the replies that Next has not returned yet.
func (c *Client) Pending() int { return len(c.pipeline.items) - c.pipeline.head }

// bytes returns the ops of items [from, to).
func (p *pipeline) bytes(from, to int) []byte {
	if to == len(p.items) {
		return p.ops[p.items[from].start:]
	}
	return p.ops[p.items[from].start:p.items[to].start]
}

// parse returns the first op of an item. It is valid until the next call.
func (p *pipeline) parse(i int) (*command.Spec, *wire.Op) {
	spec, _, _ := p.parsed.Parse(p.bytes(i, i+1))
	return spec, &p.parsed
}

// each calls visit with every command of items [from, to).
func (p *pipeline) each(from, to int, visit func(spec *command.Spec, op *wire.Op)) {
	var op wire.Op
	for ops := p.bytes(from, to); len(ops) > 0; {
		var spec *command.Spec
		if spec, ops, _ = op.Parse(ops); spec != nil {
			visit(spec, &op)
		}
	}
}

// onlyReads reports whether items [from, to) can skip the log.
func (p *pipeline) onlyReads(from, to int) bool {
	return !slices.ContainsFunc(p.items[from:to], func(it item) bool {
		return it.spec == nil || it.spec.Is(command.Write|command.Blocking)
	})
}

// watches returns the watches of the transactions that have no reply yet.
func (p *pipeline) watches() (watches []watch) {
	for _, it := range p.items[p.head:] {
		watches = append(watches, it.watches...)
	}
	return watches
}

// startsWithMove reports whether the first pending command is of the LMOVE family.
func (p *pipeline) startsWithMove() bool {
	return p.head < len(p.items) && p.items[p.head].spec != nil && p.items[p.head].spec.Span == command.SpanMove
}

// advance drops the answered items, of the sent that were sent.
func (p *pipeline) advance(replies [][]byte, sent int) {
	n, size := len(replies), 0
	for _, reply := range replies {
		size += len(reply)
	}
	// It shrinks slowly, so that a few small replies do not unleash many large ones.
	p.replySize = max(1+size/n, cmp.Or(p.replySize, firstReplySize)/4)
	if n < sent {
		p.window = 2 * max(n, 32)
	} else {
		p.window *= 2
	}
	if p.head += n; p.head < len(p.items) {
		p.window = min(p.window, runLength)
		return
	}
	clear(p.items)
	p.bulky = len(p.ops) > keptBytes
	p.ops, p.items, p.head, p.window, p.streak.spec = p.ops[:0], p.items[:0], 0, 0, nil
	if cap(p.ops) > keptBytes {
		if cap(p.ops) <= sharedBytes {
			largeBuffers.Put(new(p.ops))
		}
		p.ops, p.joined, p.parsed = nil, nil, wire.Op{}
	}
	if cap(p.items) > keptItems {
		p.items, p.parsed = nil, wire.Op{}
	}
}

// largeBuffers spares a client with large pipelines from growing a buffer for each.
var largeBuffers sync.Pool

func (p *pipeline) borrow() {
	if ops, ok := largeBuffers.Get().(*[]byte); ok {
		p.ops = *ops
	}
}
