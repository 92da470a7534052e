package dispatch

import (
	"bytes"
	"slices"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/wire"
)

// A producer's pipeline is mostly pushes of one element to one key. Such a streak
// travels as one op, and mostly comes back as one reply, so that the work for each
// push is done once here and not on every replica.

// Beyond this size of key or element, joining costs more in copying than it saves.
const streakBytes = 1 << 10

// streak describes the pipeline's last item, if that is a push that others may join.
type streak struct {
	spec *command.Spec // nil if it is not
	db   uint8
	key  []byte
}

// extend notes the newest item, and reports whether it joins the one before.
func (s *streak) extend(spec *command.Spec, op *wire.Op) bool {
	switch {
	case !wire.Streaks(spec) || op.Is(wire.Atomic) || len(op.Args) != 3 || max(len(op.Args[1]), len(op.Args[2])) > streakBytes:
		s.spec = nil
	case spec == s.spec && op.DB == s.db && bytes.Equal(op.Args[1], s.key):
		return true
	default:
		s.spec, s.db, s.key = spec, op.DB, append(s.key[:0], op.Args[1]...)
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
		joined = append(slices.Grow(joined, len(p.bytes(plain, to))), p.bytes(plain, i-1)...)
		_, op := p.parse(i - 1)
		for op.Flags |= wire.Streak; i < to && p.items[i].repeats; i++ {
			push := p.bytes(i, i+1)
			op.Args = append(op.Args, push[len(push)-int(p.items[i].element):])
		}
		joined, plain = op.Append(joined), i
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

// fillStreaks works out the replies that the shard has left out.
func (c *Client) fillStreaks() {
	items, out := c.pipeline.items[c.pipeline.head:], resp.Writer{Buf: c.lengths[:0]}
	for i := len(c.replies) - 1; i > 0; i-- {
		if !items[i].repeats || c.replies[i-1] != nil {
			continue
		}
		last, _, _ := resp.Parse(c.replies[i])
		for ; i > 0 && items[i].repeats && c.replies[i-1] == nil; i-- {
			if c.replies[i-1] = last.Raw; last.Kind == ':' {
				start := len(out.Buf)
				last.Int--
				out.Int(last.Int)
				c.replies[i-1] = out.Buf[start:]
			}
		}
	}
	c.lengths = out.Buf
}
