package exec

import (
	"strconv"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

const (
	errStringTooLong command.Error = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"
	errOffset        command.Error = "ERR offset is out of range"
)

// noString stands for an absent key, and is never changed.
var noString = new(collection.String)

func init() {
	register(map[string]handler{
		"get": getString, "getdel": getdel, "mget": mget, "strlen": lengthOf(noString),
		"getrange": getrange, "setrange": setrange, "append": appendString,
	})
}

// replyString writes s, or null if it is nil.
func (c *Context) replyString(s *collection.String) {
	if s == nil {
		c.Out.Null()
	} else {
		c.replyRange(s, 0, s.Len())
	}
}

// replyRange copies a long string's pages straight into the reply.
func (c *Context) replyRange(s *collection.String, from, to int) {
	b := strconv.AppendInt(append(c.Out.Buf, '$'), int64(to-from), 10)
	c.Out.Buf = s.AppendRange(append(b, "\r\n"...), from, to)
	c.Out.Buf = append(c.Out.Buf, "\r\n"...)
}

func getString(c *Context, args [][]byte) error {
	s, err := read[*collection.String](c, args[1])
	if err == nil {
		c.replyString(s)
	}
	return err
}

func getdel(c *Context, args [][]byte) error {
	err := getString(c, args)
	if err == nil && c.find(args[1]) != nil {
		c.remove(args[1])
	}
	return err
}

func mget(c *Context, args [][]byte) error {
	c.Out.Array(len(args) - 1)
	for _, key := range args[1:] {
		s, _ := read[*collection.String](c, key) // another type reads as absent
		c.replyString(s)
	}
	return nil
}

func getrange(c *Context, args [][]byte) error {
	start, stop, err := parseStartStop(args)
	if err != nil {
		return err
	}
	s, err := view(c, args[1], noString)
	if err != nil {
		return err
	}
	// Unlike in other ranges, an end before the beginning stands for the first byte.
	if stop < -int64(s.Len()) && (start >= 0 || start <= stop) {
		stop = 0
	}
	from, to := span(start, stop, s.Len())
	c.replyRange(s, from, to)
	return nil
}

func setrange(c *Context, args [][]byte) error {
	offset, err := command.ParseInt(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return errOffset
	}
	s, err := view(c, args[1], noString)
	if err != nil {
		return err
	}
	if len(args[3]) == 0 {
		c.Out.Int(int64(s.Len()))
		return nil
	}
	return c.overwrite(args[1], offset, args[3])
}

func appendString(c *Context, args [][]byte) error {
	s, err := view(c, args[1], noString)
	if err != nil {
		return err
	}
	return c.overwrite(args[1], int64(s.Len()), args[2])
}

// overwrite stores b at offset in a string, and replies with the new length.
func (c *Context) overwrite(key []byte, offset int64, b []byte) error {
	if offset > int64(collection.MaxStringLen-len(b)) {
		return errStringTooLong
	}
	s, e, err := create[*collection.String](c, key, keyspace.String)
	if err != nil {
		return err
	}
	s.Write(int(offset), b)
	c.changed(key, e)
	c.Out.Int(int64(s.Len()))
	return nil
}
