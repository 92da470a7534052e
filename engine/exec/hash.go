package exec

import (
	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// noHash stands for an absent key, and is never changed.
var noHash = new(collection.Hash)

func init() {
	register(map[string]handler{
		"hset": hset, "hmset": hmset, "hsetnx": hsetnx, "hdel": removeNamed((*collection.Hash).Delete),
		"hget": reading(noHash, hget), "hmget": reading(noHash, hmget), "hgetall": reading(noHash, hgetall),
		"hkeys": reading(noHash, hkeys), "hvals": reading(noHash, hvals), "hlen": lengthOf(noHash),
		"hexists": reading(noHash, hexists), "hstrlen": reading(noHash, hstrlen),
		"hscan": scanWith("novalues", hashPage),
		"hrandfield": sampler[collection.Hash, *collection.Hash]{
			empty: noHash, at: fieldAt, option: "withvalues",
			value: func(c *Context, p pick) { c.Out.Bulk(p.value) },
		}.run,
	})
}

// setFields stores fields and values given in turn, and counts the new fields.
func (c *Context) setFields(key []byte, pairs [][]byte) (added int64, err error) {
	if len(pairs)%2 != 0 {
		return 0, command.ArityError(c.spec.Name)
	}
	h, e, err := create[*collection.Hash](c, key, keyspace.Hash)
	if err != nil {
		return 0, err
	}
	added = int64(h.SetAll(pairs))
	c.changed(key, e)
	return added, nil
}

// setField stores a field in a key that is absent or a hash.
func (c *Context) setField(key, field, value []byte) {
	h, e, _ := create[*collection.Hash](c, key, keyspace.Hash)
	h.Set(field, value)
	c.changed(key, e)
}

func hset(c *Context, args [][]byte) error {
	added, err := c.setFields(args[1], args[2:])
	if err == nil {
		c.Out.Int(added)
	}
	return err
}

func hmset(c *Context, args [][]byte) error {
	_, err := c.setFields(args[1], args[2:])
	if err == nil {
		c.Out.OK()
	}
	return err
}

func hsetnx(c *Context, args [][]byte) error {
	h, err := view(c, args[1], noHash)
	if err != nil {
		return err
	}
	_, exists := h.Get(args[2])
	if !exists {
		c.setField(args[1], args[2], args[3])
	}
	c.Out.Flag(!exists)
	return nil
}

func hget(c *Context, h *collection.Hash, fields [][]byte) {
	for _, field := range fields {
		if value, ok := h.Get(field); ok {
			c.Out.Bulk(value)
		} else {
			c.Out.Null()
		}
	}
}

func hmget(c *Context, h *collection.Hash, fields [][]byte) {
	c.Out.Array(len(fields))
	hget(c, h, fields)
}

func hgetall(c *Context, h *collection.Hash, _ [][]byte) {
	c.Out.Map(h.Len())
	for field, value := range h.All() {
		c.Out.Bulk(field)
		c.Out.Bulk(value)
	}
}

func hkeys(c *Context, h *collection.Hash, _ [][]byte) {
	c.Out.Array(h.Len())
	for field := range h.All() {
		c.Out.Bulk(field)
	}
}

func hvals(c *Context, h *collection.Hash, _ [][]byte) {
	c.Out.Array(h.Len())
	for _, value := range h.All() {
		c.Out.Bulk(value)
	}
}

func hexists(c *Context, h *collection.Hash, fields [][]byte) {
	_, ok := h.Get(fields[0])
	c.Out.Flag(ok)
}

func hstrlen(c *Context, h *collection.Hash, fields [][]byte) {
	value, _ := h.Get(fields[0])
	c.Out.Int(int64(len(value)))
}

func fieldAt(h *collection.Hash, position int) (p pick) {
	p.name, p.value = h.At(position)
	return p
}

func hashPage(h *collection.Hash, cursor uint64, options command.Scan) (found [][]byte, next uint64) {
	next = h.Scan(cursor, options.Count, func(field, value []byte) {
		if !options.Matches(field) {
			return
		}
		if found = append(found, field); !options.NoValues {
			found = append(found, value)
		}
	})
	return found, next
}
