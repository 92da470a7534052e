package exec

import (
	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
)

func init() {
	register(map[string]handler{
		"zpopmin": lowest.pop, "zpopmax": highest.pop,
		"bzpopmin": lowest.blockingPop, "bzpopmax": highest.blockingPop,
	})
}

// take pops count members, of at most Len, and writes each with its score.
func (end scoreEnd) take(c *Context, key []byte, e *keyspace.Entry, count int, nested bool) {
	z, _ := valueOf[*collection.SortedSet](e)
	taken := make([][]byte, 0, 2*count)
	for range count {
		s := z.DeleteAt(end.flip(0, z.Len()))
		c.pairStart(nested)
		c.Out.Bulk(s.Member)
		c.Out.Double(s.Score)
		taken = append(taken, resp.AppendDouble(nil, s.Score), s.Member)
	}
	c.popped(key, Scored, taken)
	c.changed(key, e)
}

func (end scoreEnd) pop(c *Context, args [][]byte) error {
	count, err := parsePopCount(args[2:])
	if err != nil {
		return err
	}
	z, e, err := write[*collection.SortedSet](c, args[1])
	if err != nil {
		return err
	}
	if z == nil || count == 0 {
		c.Out.Array(0)
		return nil
	}
	n, many := int(min(count, int64(z.Len()))), len(args) > 2
	if many {
		c.pairArray(n, true)
	} else {
		c.Out.Array(2)
	}
	end.take(c, args[1], e, n, many)
	return nil
}

func (end scoreEnd) blockingPop(c *Context, args [][]byte) error {
	if _, err := command.ParseTimeout(args[len(args)-1]); err != nil {
		return err
	}
	for _, key := range args[1 : len(args)-1] {
		z, e, err := write[*collection.SortedSet](c, key)
		if err != nil {
			return err
		}
		if z != nil {
			c.Out.Array(3)
			c.Out.Bulk(key)
			end.take(c, key, e, 1, false)
			return nil
		}
	}
	return c.block()
}

// restoreScored puts back the scores and members that take reported. A member
// that has been added again since keeps its newer score. It reports false,
// having changed nothing, if key has another type.
func restoreScored(c *Context, key []byte, elements [][]byte) bool {
	z, e, err := create[*collection.SortedSet](c, key, keyspace.SortedSet)
	if err != nil {
		return false
	}
	for ; len(elements) > 1; elements = elements[2:] {
		if _, again := z.Score(elements[1]); !again {
			score, _ := command.ParseFloat(elements[0])
			z.Set(elements[1], score)
		}
	}
	c.changed(key, e)
	return true
}
