package exec

import (
	"bytes"

	"quolist/engine/bulk"
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/ledger"
	"quolist/engine/policy"
)

func init() {
	register(map[string]handler{
		"lpush": pushAt(Left), "rpush": pushAt(Right),
		"lpushx": pushExistingAt(Left), "rpushx": pushExistingAt(Right),
		"lpop": popAt(Left), "rpop": popAt(Right),
		"blpop": blockingPopAt(Left), "brpop": blockingPopAt(Right),
		"lmpop": multiPop, "blmpop": multiPop,
		"lmove": move, "blmove": move, "lmovem": move, "blmovem": move,
		"rpoplpush": move, "brpoplpush": move,
		"_take": takeForMove,
	})
}

func endOf(left bool) End {
	if left {
		return Left
	}
	return Right
}

// elements is the reused room for what one command pops.
type elements struct {
	list [][]byte
	data []byte
}

// The most room that is kept from one pop to the next.
const (
	keptElements = 1 << 10
	keptBytes    = 64 << 10
)

// take pops up to count elements. They are copies, which outlast changes to the
// list and are valid until the next take.
func (c *Context) take(l *list, from End, count int64) [][]byte {
	taken, data := c.taken.list[:0], c.taken.data[:0]
	for range min(count, listLength(l)) {
		var element []byte
		if from == Left {
			element = l.PopFront()
		} else {
			element = l.PopBack()
		}
		// Growing data would copy, and keep alive, what was taken already.
		if len(element) > cap(data)-len(data) {
			data = make([]byte, 0, max(len(element), min(2*cap(data), keptBytes)))
		}
		data = bulk.Append(data, element)
		taken = append(taken, data[len(data)-len(element):])
	}
	c.taken = elements{}
	if cap(taken) <= keptElements && cap(data) <= keptBytes {
		c.taken = elements{taken, data}
	}
	return taken
}

// pushAll takes a tag for each element, or nil if none has a record.
func (c *Context) pushAll(l *list, to End, elements, tags [][]byte) {
	for i, element := range elements {
		if to == Left {
			l.PushFront(element)
		} else {
			l.PushBack(element)
		}
		if tags != nil {
			l.Record(fromEnd(l, to, 0), policy.ParseTag(tags[i]), c.Clock)
		}
	}
}

// push adds elements to the list at key, creating it, and returns its length.
func (c *Context) push(key []byte, to End, elements, tags [][]byte) (int64, error) {
	l, e, err := create[*list](c, key, keyspace.List)
	if err != nil {
		return 0, err
	}
	c.pushAll(l, to, elements, tags)
	c.count(key, Pushed, len(elements))
	c.changed(key, e)
	return listLength(l), nil
}

func pushAt(to End) handler {
	return func(c *Context, args [][]byte) error {
		if err := c.checkRoom(args[1], int64(len(args)-2)); err != nil {
			return err
		}
		length, err := c.push(args[1], to, args[2:], nil)
		if err == nil {
			c.Out.Int(length)
		}
		return err
	}
}

func pushExistingAt(to End) handler {
	push := pushAt(to)
	return func(c *Context, args [][]byte) error {
		if c.find(args[1]) != nil {
			return push(c, args)
		}
		c.Out.Int(0)
		return nil
	}
}

// popFirst pops up to count elements from the first of keys that exists, and
// returns its index, or -1.
func (c *Context) popFirst(keys [][]byte, from End, count int64) (int, [][]byte, error) {
	for i, key := range keys {
		l, e, err := write[*list](c, key)
		if err != nil {
			return -1, nil, err
		}
		if l == nil {
			continue
		}
		tags := tagsAt(l, from, count)
		taken := c.take(l, from, count)
		if len(taken) > 0 {
			c.poppedWith(key, from, taken, tags)
			c.count(key, Popped, len(taken))
			c.changed(key, e)
		}
		return i, taken, nil
	}
	return -1, nil, nil
}

func popAt(from End) handler {
	return func(c *Context, args [][]byte) (err error) {
		if len(args) > 3 {
			return command.ArityError(c.spec.Name)
		}
		count, many := int64(1), len(args) == 3
		if many {
			if count, err = command.ParseAtLeast(args[2], 0, command.ErrPositive); err != nil {
				return err
			}
		}
		switch found, taken, err := c.popFirst(args[1:2], from, count); {
		case err != nil:
			return err
		case found < 0 && many:
			c.Out.NullArray()
		case found < 0:
			c.Out.Null()
		case many:
			c.Out.Bulks(taken)
		default:
			c.Out.Bulk(taken[0])
		}
		return nil
	}
}

func blockingPopAt(from End) handler {
	return func(c *Context, args [][]byte) error {
		keys := args[1 : len(args)-1]
		if _, err := command.ParseTimeout(args[len(args)-1]); err != nil {
			return err
		}
		found, taken, err := c.popFirst(keys, from, 1)
		if err != nil {
			return err
		}
		if found < 0 {
			return c.block()
		}
		c.Out.Array(2)
		c.Out.Bulk(keys[found])
		c.Out.Bulk(taken[0])
		return nil
	}
}

func multiPop(c *Context, args [][]byte) error {
	p, err := command.ParseMultiPop(c.spec, args)
	if err != nil {
		return err
	}
	found, taken, err := c.popFirst(p.Keys, endOf(p.Left), p.Count)
	if err != nil {
		return err
	}
	if found < 0 {
		return c.block()
	}
	c.Out.Array(2)
	c.Out.Bulk(p.Keys[found])
	c.Out.Bulks(taken)
	return nil
}

func move(c *Context, args [][]byte) error {
	m, err := command.ParseMove(c.spec, args)
	if err != nil {
		return err
	}
	source, sourceEntry, err := write[*list](c, m.Source)
	if err != nil {
		return err
	}
	if listLength(source) < m.Least() {
		if c.parks() {
			return errWouldBlock
		}
		m.Reply(&c.Out, nil)
		return nil
	}
	rotates := bytes.Equal(m.Source, m.Destination)
	tracked := !rotates && c.policy(m.Destination).ReclaimAfter != 0
	if tracked && !policy.CanTrack(m) {
		return policy.ErrLongSource
	}
	if !rotates {
		if err := c.checkRoom(m.Destination, min(m.Count, listLength(source))); err != nil {
			return err
		}
	}
	destination, destinationEntry, err := create[*list](c, m.Destination, keyspace.List)
	if err != nil {
		return err
	}
	var tags [][]byte
	var kept []ledger.Entry
	if rotates {
		kept = rotated(source, m)
	} else if tracked {
		tags = policy.Deliver(m, int(min(m.Count, listLength(source))), tagsAt(source, endOf(m.FromLeft), m.Count))
	}
	records := source.Records()
	pushed, reply := m.Arrange(c.take(source, endOf(m.FromLeft), m.Count))
	c.pushAll(destination, endOf(m.ToLeft), pushed, tags)
	destination.Restore(records, kept)
	c.count(m.Source, Popped, len(pushed))
	c.count(m.Destination, Pushed, len(pushed))
	c.changed(m.Destination, destinationEntry)
	if !rotates {
		c.changed(m.Source, sourceEntry)
	}
	m.Reply(&c.Out, reply)
	return nil
}

// takeForMove is the source's half of a move between shards. If the list has
// records, each element of the reply is a pair of a tag and the element.
func takeForMove(c *Context, args [][]byte) error {
	left, err := command.ParseSide(args[2])
	if err != nil {
		return err
	}
	count, err := command.ParseAtLeast(args[3], 1, command.ErrPositive)
	if err != nil {
		return err
	}
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	m := command.Move{Count: count, Exactly: command.Equal(args[4], "exactly")}
	if listLength(l) < m.Least() {
		c.Out.Array(0)
		return nil
	}
	tags := tagsAt(l, endOf(left), count)
	taken := c.take(l, endOf(left), count)
	c.count(args[1], Popped, len(taken))
	c.Out.Array(len(taken))
	for i, element := range taken {
		if tags != nil {
			c.Out.Array(2)
			c.Out.Bulk(tags[i])
		}
		c.Out.Bulk(element)
	}
	c.changed(args[1], e)
	return nil
}

// Poppable counts up to most elements at one end of the list at key, and stops at the
// one that takes their size to the given bytes.
func Poppable(c *Context, key []byte, from End, most, bytes int) (n int) {
	l, _ := read[*list](c, key)
	if l == nil || l.Size() < int64(bytes) {
		return min(most, int(listLength(l)))
	}
	elements := l.Forward(0)
	if from == Right {
		elements = l.Backward(l.Len() - 1)
	}
	for element := range elements {
		if n, bytes = n+1, bytes-len(element); n >= most || bytes <= 0 {
			break
		}
	}
	return n
}
