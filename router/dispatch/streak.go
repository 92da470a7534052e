package dispatch

import (
	"bytes"
	"slices"

	"quolist/engine/bulk"
	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/wire"
)

// A producer's pipeline is mostly pushes of one element to one key, and a consumer's
// one pop over and over. Such a streak travels as one op, and mostly comes back as one
// reply, so that the work for each command is done once here and not on every replica.

// Beyond this size of key or element, joining costs more in copying than it saves.
const streakBytes = 1 << 10

// streak describes the pipeline's last item, if others may join it.
type streak struct {
	spec         *command.Spec // nil if they may not
	flags        wire.OpFlags
	db           uint8
	key, timeout []byte
}

// extend notes the newest item, and reports whether it joins the one before.
func (s *streak) extend(spec *command.Spec, op *wire.Op) bool {
	args := op.Args
	if len(args) < 2 || len(args) > 3 || op.Is(wire.Atomic) || max(len(args[1]), len(args[len(args)-1])) > streakBytes {
		s.spec = nil
		return false
	}
	var timeout []byte
	switch {
	case wire.Streaks(spec):
	case spec.Is(command.Blocking):
		timeout = args[len(args)-1]
	case len(args) == 3: // at best a pop with a count
		s.spec = nil
		return false
	}
	if spec == s.spec && op.DB == s.db && op.Flags == s.flags && bytes.Equal(args[1], s.key) && bytes.Equal(timeout, s.timeout) {
		return true
	}
	if s.spec = nil; wire.Streaks(spec) || wire.PlainPop(spec, args) != nil {
		*s = streak{spec, op.Flags, op.DB, append(s.key[:0], args[1]...), append(s.timeout[:0], timeout...)}
	}
	return false
}

// joinStreaks is bytes with one op for each streak. The result is valid until the
// next call.
func (p *pipeline) joinStreaks(from, to int) []byte {
	joined, plain := p.joined[:0], from // items from plain on are yet to be added
	for i := from + 1; i < to; i++ {
		if !p.items[i].repeats {
			continue
		}
		first := i - 1
		for i < to && p.items[i].repeats {
			i++
		}
		joined = append(slices.Grow(joined, len(p.bytes(plain, to))), p.bytes(plain, first)...)
		joined, plain = p.join(first, i).Append(joined), i
	}
	if plain == from {
		return p.bytes(from, to)
	}
	if plain < to {
		joined = append(joined, p.bytes(plain, to)...)
	}
	p.joined = joined
	return joined
}

// join returns the op for the streak of items [from, to).
func (p *pipeline) join(from, to int) *wire.Op {
	spec, op := p.parse(from)
	if !wire.Streaks(spec) {
		op.Flags, op.Times = op.Flags|wire.Repeated, uint32(to-from)
		return op
	}
	op.Flags |= wire.Streak
	for i := from + 1; i < to; i++ {
		push := p.bytes(i, i+1)
		op.Args = append(op.Args, push[len(push)-int(p.items[i].element):])
	}
	return op
}

// fillStreaks works out the replies that the shard has left out.
func (c *Client) fillStreaks() {
	p, out := &c.pipeline, resp.Writer{Buf: c.filled[:0]}
	for first := 0; first < len(c.replies); first++ {
		last := first
		for c.replies[last] == nil && last+1 < len(c.replies) && p.items[p.head+last+1].repeats {
			last++
		}
		if last == first {
			continue
		}
		replies := c.replies[first : last+1]
		switch spec, op := p.parse(p.head + first); {
		case c.replies[last][0] != '*':
			fillFromLast(&out, replies)
		case spec.Is(command.Blocking):
			fillPops(&out, replies, op.Args[1])
		default:
			fillPops(&out, replies, nil)
		}
		first = last
	}
	if c.filled = out.Buf; cap(c.filled) > keptBytes {
		c.filled = nil
	}
}

// fillFromLast counts down from the last reply if it is a length, or else repeats it.
func fillFromLast(out *resp.Writer, replies [][]byte) {
	last, _, _ := resp.Parse(replies[len(replies)-1])
	for i := len(replies) - 2; i >= 0; i-- {
		if replies[i] = last.Raw; last.Kind == ':' {
			start := len(out.Buf)
			last.Int--
			out.Int(last.Int)
			replies[i] = out.Buf[start:]
		}
	}
}

// fillPops deals out the elements of the last reply, each after the key if there is one.
func fillPops(out *resp.Writer, replies [][]byte, key []byte) {
	_, elements, _ := bytes.Cut(replies[len(replies)-1], []byte("\n"))
	var head []byte
	if key != nil {
		out.Grow(len(elements) + (len(replies)+1)*(len("*2\r\n")+resp.BulkSize(len(key))))
		start := len(out.Buf)
		out.Array(2)
		out.Bulk(key)
		head = out.Buf[start:]
	}
	for i := range replies {
		element, rest, _ := resp.Parse(elements)
		if replies[i], elements = element.Raw, rest; head != nil {
			start := len(out.Buf)
			out.Buf = bulk.Append(append(out.Buf, head...), element.Raw)
			replies[i] = out.Buf[start:]
		}
	}
}
