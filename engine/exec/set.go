package exec

import (
	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// noSet stands for an absent key, and is never changed.
var noSet = new(collection.Set)

func init() {
	register(map[string]handler{
		"sadd": sadd, "srem": removeNamed((*collection.Set).Delete), "spop": spop,
		"smembers": reading(noSet, smembers), "scard": lengthOf(noSet),
		"sismember": reading(noSet, sismember), "smismember": reading(noSet, smismember),
		"sscan":       scanWith("", setPage),
		"srandmember": sampler[collection.Set, *collection.Set]{empty: noSet, at: memberAt}.run,
	})
}

func sadd(c *Context, args [][]byte) error {
	s, e, err := create[*collection.Set](c, args[1], keyspace.Set)
	if err != nil {
		return err
	}
	before := s.Len()
	for _, member := range args[2:] {
		s.Add(member)
	}
	if s.Len() > before {
		c.changed(args[1], e)
	}
	c.Out.Int(int64(s.Len() - before))
	return nil
}

func spop(c *Context, args [][]byte) error {
	count, err := parsePopCount(args[2:])
	if err != nil {
		return err
	}
	s, e, err := write[*collection.Set](c, args[1])
	if err != nil {
		return err
	}
	if s == nil {
		s = noSet
	}
	count = min(count, int64(s.Len()))
	if len(args) > 2 {
		c.Out.Set(int(count))
	} else if count == 0 {
		c.Out.Null()
	}
	switch count {
	case 0:
		return nil
	case int64(s.Len()):
		s.Each(c.Out.Bulk)
		s.Clear()
	default:
		for range count {
			c.Out.Bulk(s.DeleteAt(c.randomBelow(s.Len())))
		}
	}
	c.changed(args[1], e)
	return nil
}

func smembers(c *Context, s *collection.Set, _ [][]byte) {
	c.Out.Set(s.Len())
	s.Each(c.Out.Bulk)
}

func sismember(c *Context, s *collection.Set, members [][]byte) {
	for _, member := range members {
		c.Out.Flag(s.Has(member))
	}
}

func smismember(c *Context, s *collection.Set, members [][]byte) {
	c.Out.Array(len(members))
	sismember(c, s, members)
}

func memberAt(s *collection.Set, position int) pick { return pick{name: s.At(position)} }

func setPage(s *collection.Set, cursor uint64, options command.Scan) (found [][]byte, next uint64) {
	next = s.Scan(cursor, options.Count, func(member []byte) {
		if options.Matches(member) {
			found = append(found, member)
		}
	})
	return found, next
}
