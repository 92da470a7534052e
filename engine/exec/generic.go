package exec

import (
	"bytes"
	"math"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/keyspace"
)

const errSameObject command.Error = "ERR source and destination objects are the same"

func init() {
	register(map[string]handler{
		"del": del, "unlink": del, "exists": exists, "touch": exists, "type": typeOf,
		"scan": scanKeys, "keys": listKeys, "dbsize": dbsize, "flushdb": flushdb, "flushall": flushall,
		"rename": rename, "renamenx": renamenx, "copy": copyKey,
		"object|encoding": objectEncoding, "memory|usage": memoryUsage,
		"object|help": help, "memory|help": help, "pubsub|help": help, "script|help": help,
	})
}

func del(c *Context, args [][]byte) error {
	var removed int64
	for _, key := range args[1:] {
		if c.find(key) != nil {
			removed++
		}
		c.cleared(c.DB, key)
		c.remove(key)
		c.dropDelayed(key)
	}
	c.Out.Int(removed)
	return nil
}

func exists(c *Context, args [][]byte) error {
	var found int64
	for _, key := range args[1:] {
		if c.find(key) != nil {
			found++
		}
	}
	c.Out.Int(found)
	return nil
}

func typeOf(c *Context, args [][]byte) error {
	var t keyspace.Type
	if e := c.find(args[1]); e != nil {
		t = e.Value().Type()
	}
	c.Out.Simple(t.String())
	return nil
}

// scanReply starts the reply of a SCAN form, for n elements to follow.
func (c *Context) scanReply(cursor uint64, n int) {
	var digits [20]byte
	c.Out.Array(2)
	c.Out.Bulk(strconv.AppendUint(digits[:0], cursor, 10))
	c.Out.Array(n)
}

func scanKeys(c *Context, args [][]byte) error {
	cursor, err := command.ParseCursor(args[1])
	if err != nil {
		return err
	}
	options, err := command.ParseScan(args[2:], "type")
	if err != nil {
		return err
	}
	var keys [][]byte
	cursor = c.Keys.Scan(c.DB, cursor, options.Count, c.Now, c.Owned, func(key []byte, e *keyspace.Entry) {
		if options.Matches(key) && (options.Type == nil || command.Equal(options.Type, e.Value().Type().String())) {
			keys = append(keys, key)
		}
	})
	c.scanReply(cursor, len(keys))
	for _, key := range keys {
		c.Out.Bulk(key)
	}
	return nil
}

func listKeys(c *Context, args [][]byte) error {
	var keys [][]byte
	options := command.Scan{Pattern: args[1]}
	c.Keys.Scan(c.DB, 0, math.MaxInt, c.Now, nil, func(key []byte, _ *keyspace.Entry) {
		if options.Matches(key) {
			keys = append(keys, key)
		}
	})
	c.Out.Bulks(keys)
	return nil
}

func dbsize(c *Context, _ [][]byte) error {
	keys, _ := c.Keys.Len(c.DB)
	c.Out.Int(int64(keys))
	return nil
}

func flushdb(c *Context, args [][]byte) error  { return c.flush(args[1:], c.DB, c.DB+1) }
func flushall(c *Context, args [][]byte) error { return c.flush(args[1:], 0, keyspace.Databases) }

// flush empties the databases in [from, to).
func (c *Context) flush(options [][]byte, from, to int) error {
	if len(options) > 1 || len(options) == 1 && !command.Equal(options[0], "sync") && !command.Equal(options[0], "async") {
		return command.ErrSyntax
	}
	for db := from; db < to; db++ {
		if c.Observer != nil {
			c.Observer.Flushing(db)
		}
		c.Keys.Flush(db)
		c.Keys.Flush(keyspace.Schedules + db)
	}
	c.Out.OK()
	return nil
}

func rename(c *Context, args [][]byte) error {
	e := c.find(args[1])
	if e == nil {
		return command.ErrNoSuchKey
	}
	if !bytes.Equal(args[1], args[2]) {
		c.relocate(e, args[1], args[2])
	}
	c.Out.OK()
	return nil
}

func renamenx(c *Context, args [][]byte) error {
	e := c.find(args[1])
	if e == nil {
		return command.ErrNoSuchKey
	}
	free := c.find(args[2]) == nil
	if free {
		c.relocate(e, args[1], args[2])
	}
	c.Out.Flag(free)
	return nil
}

func (c *Context) relocate(e *keyspace.Entry, from, to []byte) {
	c.remove(from)
	c.replace(c.DB, to, e, e.ExpireAt())
}

func copyKey(c *Context, args [][]byte) error {
	p, err := command.ParseCopy(args)
	if err != nil {
		return err
	}
	if p.DB < 0 {
		p.DB = c.DB
	}
	if p.DB == c.DB && bytes.Equal(p.Source, p.Destination) {
		return errSameObject
	}
	e := c.find(p.Source)
	copies := e != nil && (p.Replace || c.Keys.Find(p.DB, p.Destination, c.Now) == nil)
	if copies {
		c.replace(p.DB, p.Destination, e, e.ExpireAt())
	}
	c.Out.Flag(copies)
	return nil
}

func objectEncoding(c *Context, args [][]byte) error {
	if e := c.find(args[2]); e != nil {
		c.Out.BulkString(e.Value().Encoding())
	} else {
		c.Out.Null()
	}
	return nil
}

func memoryUsage(c *Context, args [][]byte) error {
	for options := args[3:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Equal(options[0], "samples") {
			return command.ErrSyntax
		}
		samples, err := command.ParseInt(options[1])
		if err != nil {
			return err
		}
		if samples < 0 {
			return command.ErrSyntax
		}
	}
	if e := c.find(args[2]); e != nil {
		c.Out.Int(e.Usage(args[2]))
	} else {
		c.Out.Null()
	}
	return nil
}

func help(c *Context, _ [][]byte) error {
	subcommands := c.spec.Parent.Subcommands
	c.Out.Array(2 * len(subcommands))
	for _, s := range subcommands {
		c.Out.Simple(s.Usage())
		c.Out.Simple("    " + s.Summary)
	}
	return nil
}
