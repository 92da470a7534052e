package exec

import (
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// pointer is a value type that can be compared with nil.
type pointer[T any] interface {
	*T
	keyspace.Value
}

// view is read, but gives an absent key the value empty.
func view[T any, V pointer[T]](c *Context, key []byte, empty V) (V, error) {
	v, err := read[V](c, key)
	if v == nil {
		v = empty
	}
	return v, err
}

// reading is a command that can fail only on the key's type. reply gets the
// value, or empty, and the arguments after the key.
func reading[T any, V pointer[T]](empty V, reply func(*Context, V, [][]byte)) handler {
	return func(c *Context, args [][]byte) error {
		v, err := view(c, args[1], empty)
		if err == nil {
			reply(c, v, args[2:])
		}
		return err
	}
}

// lengthOf is the command that replies with a value's length.
func lengthOf[T any, V pointer[T]](empty V) handler {
	return reading(empty, func(c *Context, v V, _ [][]byte) { c.Out.Int(int64(v.Len())) })
}

// shrink runs remove on the key's value, if it has one, and replies with the
// number of elements that went.
func shrink[T any, V pointer[T]](c *Context, key []byte, remove func(V)) error {
	v, e, err := write[V](c, key)
	if err != nil {
		return err
	}
	removed := 0
	if v != nil {
		before := v.Len()
		remove(v)
		removed = before - v.Len()
	}
	if removed > 0 {
		c.changed(key, e)
	}
	c.Out.Int(int64(removed))
	return nil
}

// removeNamed is the command that removes the elements that its arguments name.
func removeNamed[T any, V pointer[T]](remove func(V, []byte) bool) handler {
	return func(c *Context, args [][]byte) error {
		return shrink(c, args[1], func(v V) {
			for _, name := range args[2:] {
				remove(v, name)
			}
		})
	}
}

// scanWith is the SCAN form whose page gives the elements of one reply and the
// next cursor. extra is as for command.ParseScan.
func scanWith[T any, V pointer[T]](extra string, page func(V, uint64, command.Scan) ([][]byte, uint64)) handler {
	return func(c *Context, args [][]byte) error {
		cursor, err := command.ParseCursor(args[2])
		if err != nil {
			return err
		}
		v, err := read[V](c, args[1])
		if err != nil {
			return err
		}
		if v == nil {
			c.scanReply(0, 0)
			return nil
		}
		options, err := command.ParseScan(args[3:], extra)
		if err != nil {
			return err
		}
		found, next := page(v, cursor, options)
		c.scanReply(next, len(found))
		for _, b := range found {
			c.Out.Bulk(b)
		}
		return nil
	}
}

// pairArray starts an array of n names, or of n names with their values, which
// RESP3 nests. Each element is to begin with pairStart.
func (c *Context) pairArray(n int, paired bool) {
	if paired && !c.Out.RESP3 {
		n *= 2
	}
	c.Out.Array(n)
}

func (c *Context) pairStart(paired bool) {
	if paired && c.Out.RESP3 {
		c.Out.Array(2)
	}
}

// parsePopCount reads the optional count of SPOP, ZPOPMIN and ZPOPMAX.
func parsePopCount(options [][]byte) (int64, error) {
	switch len(options) {
	case 0:
		return 1, nil
	case 1:
		return command.ParseAtLeast(options[0], 0, command.ErrPositive)
	}
	return 0, command.ErrSyntax
}
