package exec

import (
	"bytes"
	"math"
	"slices"

	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/ledger"
	"quolist/engine/policy"
)

// One reclaim moves up to this many elements, and stops after this many bytes.
const reclaimElements, reclaimBytes = 1000, 1 << 20

func init() {
	register(map[string]handler{"qtouch": qtouch, "qpending": qpending, "_give": give, "_overdue": overdue, "_reclaim": reclaim})
}

// fromEnd returns the position that is depth elements away from one end.
func fromEnd(l *list, end End, depth int) int {
	if end == Left {
		return depth
	}
	return l.Len() - 1 - depth
}

// rotated returns the records of the elements that m is about to move within one
// list, at the positions where they will land. The outermost comes last, since a
// ledger keeps its index only while records are added at its ends.
func rotated(l *list, m command.Move) (entries []ledger.Entry) {
	if l.Records() == nil {
		return nil
	}
	n := int(min(m.Count, listLength(l)))
	for depth := range n {
		e := l.Records().At(fromEnd(l, endOf(m.FromLeft), depth))
		if e.Deliveries == 0 {
			continue
		}
		if !m.Reverses() {
			depth = n - 1 - depth
		}
		e.Position = fromEnd(l, endOf(m.ToLeft), depth)
		entries = append(entries, e)
	}
	if m.Reverses() {
		slices.Reverse(entries)
	}
	return entries
}

// poppedWith reports a pop from a list, with the tags that a put-back restores.
func (c *Context) poppedWith(key []byte, from End, elements, tags [][]byte) {
	switch {
	case tags == nil:
		c.popped(key, from, elements)
	case from == Left:
		c.popped(key, TaggedLeft, policy.Zip(tags, elements))
	default:
		c.popped(key, TaggedRight, policy.Zip(tags, elements))
	}
}

// tagsAt returns the tags of the first count elements from one end of a list, or
// nil if it has no records.
func tagsAt(l *list, from End, count int64) [][]byte {
	if l.Records() == nil {
		return nil
	}
	tags := make([][]byte, min(count, listLength(l)))
	for depth := range tags {
		tags[depth] = l.Records().At(fromEnd(l, from, depth)).Tag()
	}
	return tags
}

// Tagged returns the last n elements that were pushed at one end of a list, each
// after its tag and in the order pushed: the arguments of a _give that repeats it.
func Tagged(c *Context, key []byte, left bool, n int) [][]byte {
	l, _ := read[*list](c, key)
	var pairs [][]byte
	for depth := n - 1; depth >= 0; depth-- {
		position := fromEnd(l, endOf(left), depth)
		pairs = append(pairs, l.Records().At(position).Tag(), l.At(position))
	}
	return pairs
}

func give(c *Context, args [][]byte) error {
	left, err := command.ParseSide(args[2])
	if err != nil {
		return err
	}
	tags, elements := policy.Unzip(args[3:])
	c.deliver(args[1], endOf(left), elements, tags)
	c.Out.OK()
	return nil
}

// qtouch restarts the oldest of equal elements. Consumers cannot tell them apart,
// and this way as many touches as there are consumers renew them all.
func qtouch(c *Context, args [][]byte) error {
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	var oldest ledger.Entry
	if l != nil {
		oldest = l.OldestEqual(args[2])
	}
	if oldest.InFlight {
		l.Record(oldest.Position, oldest.Record, c.Clock)
		c.changed(args[1], e)
	}
	c.Out.Flag(oldest.InFlight)
	return nil
}

func qpending(c *Context, args [][]byte) (err error) {
	count := int64(math.MaxInt64)
	if len(args) > 2 {
		if len(args) != 4 || !command.Equal(args[2], "count") {
			return command.ErrSyntax
		}
		if count, err = command.ParseAtLeast(args[3], 1, command.ErrPositive); err != nil {
			return err
		}
	}
	l, err := read[*list](c, args[1])
	if err != nil {
		return err
	}
	if l == nil {
		c.Out.Array(0)
		return nil
	}
	flying, _ := l.Records().InFlight()
	count = min(count, int64(flying))
	c.Out.Array(int(count))
	for e := range l.Records().Oldest() {
		c.Out.Array(4)
		c.Out.Bulk(l.At(e.Position))
		c.Out.Int(max(c.Clock-e.Since, 0) / keyspace.Millisecond)
		c.Out.BulkString(e.Source)
		c.Out.Int(int64(e.Deliveries))
		if count--; count == 0 {
			break
		}
	}
	return nil
}

// Overdue counts the elements of a list that one _reclaim should take: the oldest,
// up to the first that is not overdue or whose target accept refuses.
func Overdue(c *Context, key []byte, accept func(target []byte) bool) (n int) {
	l, _ := read[*list](c, key)
	p := c.policy(key)
	if l == nil || p.ReclaimAfter == 0 {
		return 0
	}
	size := 0
	var accepted []byte
	for e := range l.Records().Oldest() {
		if n == reclaimElements || size >= reclaimBytes || e.Since+p.ReclaimAfter*keyspace.Millisecond > c.Clock {
			break
		}
		target, _, _ := p.Return(e.Record)
		if (n == 0 || !bytes.Equal(target, accepted)) && !accept(target) {
			break
		}
		n, size, accepted = n+1, size+len(l.At(e.Position)), target
	}
	return n
}

func overdue(c *Context, args [][]byte) error {
	c.Out.Int(int64(Overdue(c, args[1], func(target []byte) bool {
		return slices.ContainsFunc(args[2:], func(held []byte) bool { return bytes.Equal(held, target) })
	})))
	return nil
}

// reclaim does not look at the clock, so it takes the same elements in a trial as
// for real.
func reclaim(c *Context, args [][]byte) error {
	count, err := command.ParseAtLeast(args[2], 1, command.ErrPositive)
	if err != nil {
		return err
	}
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	if l == nil {
		return command.ErrNoSuchKey
	}
	var taken []ledger.Entry
	for entry := range l.Records().Oldest() {
		if taken = append(taken, entry); int64(len(taken)) == count {
			break
		}
	}
	gives := c.returns(args[1], l, taken)
	c.Out.Array(len(gives))
	for _, give := range gives {
		c.Out.Bulks(give)
	}
	deleteEntries(l, taken)
	c.changed(args[1], e)
	return nil
}

// deleteEntries removes neighbours together: elements that came at about the same
// time mostly lie side by side.
func deleteEntries(l *list, entries []ledger.Entry) {
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return b.Position - a.Position })
	for len(entries) > 0 {
		last, n := entries[0].Position, 1
		for n < len(entries) && entries[n].Position == last-n {
			n++
		}
		l.DeleteRange(last+1-n, last+1)
		entries = entries[n:]
	}
}

// returns makes the _give commands for elements of l, given oldest first. Dead
// letters keep that order. The others go newest first, as if undoing their moves.
func (c *Context) returns(key []byte, l *list, taken []ledger.Entry) (gives [][][]byte) {
	p := c.policy(key)
	add := func(e ledger.Entry, dead bool, what Happening) {
		target, left, kept := p.Return(e.Record)
		if dead != (kept == policy.Record{}) {
			return
		}
		c.count(key, what, 1)
		side, last := command.Side(left), len(gives)-1
		if last < 0 || !bytes.Equal(gives[last][1], target) || !bytes.Equal(gives[last][2], side) {
			gives, last = append(gives, [][]byte{[]byte("_give"), target, side}), last+1
		}
		gives[last] = append(gives[last], kept.Tag(), l.At(e.Position))
	}
	for _, e := range taken {
		add(e, true, DeadLettered)
	}
	for _, e := range slices.Backward(taken) {
		add(e, false, Reclaimed)
	}
	return gives
}
