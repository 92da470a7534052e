package exec

import (
	"math"
	"strconv"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/number"
)

const (
	errOverflow          command.Error = "ERR increment or decrement would overflow"
	errDecrementOverflow command.Error = "ERR decrement would overflow"
	errSumNotFinite      command.Error = "ERR increment would produce NaN or Infinity"
	errHashInteger       command.Error = "ERR hash value is not an integer"
	errHashFloat         command.Error = "ERR hash value is not a float"
	errNotFinite         command.Error = "ERR value is NaN or Infinity"
)

// maxIntegerText is the length of the least int64.
const maxIntegerText = 20

// absentCounter is what a counter that does not exist reads as.
var absentCounter = collection.NewString([]byte("0"))

func init() {
	register(map[string]handler{
		"incr":   func(c *Context, args [][]byte) error { return c.increment(args[1], 1) },
		"decr":   func(c *Context, args [][]byte) error { return c.increment(args[1], -1) },
		"incrby": incrby, "decrby": decrby, "incrbyfloat": incrbyfloat,
		"hincrby": hincrby, "hincrbyfloat": hincrbyfloat,
	})
}

// addInteger adds by to the integer in text, and fails with unreadable if
// there is none.
func addInteger(text []byte, by int64, unreadable error) (int64, error) {
	n, err := command.ParseInt(text)
	if err != nil {
		return 0, unreadable
	}
	sum, ok := number.Add(n, by)
	if !ok {
		return 0, errOverflow
	}
	return sum, nil
}

// addFloat is addInteger for floating-point numbers.
func addFloat(text []byte, by *number.Long, unreadable error) ([]byte, error) {
	n, ok := number.ParseLong(text)
	if !ok {
		return nil, unreadable
	}
	sum, ok := number.Sum(n, by)
	if !ok {
		return nil, errSumNotFinite
	}
	return sum, nil
}

// setCounter stores text in a key that is absent or a string, keeping its expiry time.
func (c *Context) setCounter(key, text []byte) {
	s, e, _ := create[*collection.String](c, key, keyspace.String)
	s.Set(text)
	c.changed(key, e)
}

func (c *Context) increment(key []byte, by int64) error {
	s, err := view(c, key, absentCounter)
	if err != nil {
		return err
	}
	sum, err := addInteger(s.Value(), by, command.ErrInteger)
	if err != nil {
		return err
	}
	var text [maxIntegerText]byte
	c.setCounter(key, strconv.AppendInt(text[:0], sum, 10))
	c.Out.Int(sum)
	return nil
}

func incrby(c *Context, args [][]byte) error {
	by, err := command.ParseInt(args[2])
	if err != nil {
		return err
	}
	return c.increment(args[1], by)
}

func decrby(c *Context, args [][]byte) error {
	by, err := command.ParseInt(args[2])
	if err != nil {
		return err
	}
	if by == math.MinInt64 {
		return errDecrementOverflow
	}
	return c.increment(args[1], -by)
}

func incrbyfloat(c *Context, args [][]byte) error {
	s, err := view(c, args[1], absentCounter)
	if err != nil {
		return err
	}
	by, ok := number.ParseLong(args[2])
	if !ok {
		return command.ErrFloat
	}
	sum, err := addFloat(s.Value(), by, command.ErrFloat)
	if err != nil {
		return err
	}
	c.setCounter(args[1], sum)
	c.Out.Bulk(sum)
	return nil
}

// fieldCounter returns the text of the counter in a hash's field.
func (c *Context) fieldCounter(key, field []byte) ([]byte, error) {
	h, err := view(c, key, noHash)
	if text, ok := h.Get(field); ok {
		return text, err
	}
	return absentCounter.Value(), err
}

func hincrby(c *Context, args [][]byte) error {
	by, err := command.ParseInt(args[3])
	if err != nil {
		return err
	}
	old, err := c.fieldCounter(args[1], args[2])
	if err != nil {
		return err
	}
	sum, err := addInteger(old, by, errHashInteger)
	if err != nil {
		return err
	}
	var text [maxIntegerText]byte
	c.setField(args[1], args[2], strconv.AppendInt(text[:0], sum, 10))
	c.Out.Int(sum)
	return nil
}

func hincrbyfloat(c *Context, args [][]byte) error {
	by, ok := number.ParseLong(args[3])
	if !ok {
		return command.ErrFloat
	}
	if by.IsInf() {
		return errNotFinite
	}
	old, err := c.fieldCounter(args[1], args[2])
	if err != nil {
		return err
	}
	sum, err := addFloat(old, by, errHashFloat)
	if err != nil {
		return err
	}
	c.setField(args[1], args[2], sum)
	c.Out.Bulk(sum)
	return nil
}
