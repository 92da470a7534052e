package exec

import (
	"bytes"
	"math"

	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
)

type list = keyspace.ListValue

const (
	errIndexRange command.Error = "ERR index out of range"
	errRankZero   command.Error = "ERR RANK can't be zero: use 1 to start from the first match, " +
		"2 from the second ... or use negative to start from the end of the list"
	errSearchCount  command.Error = "ERR COUNT can't be negative"
	errSearchLength command.Error = "ERR MAXLEN can't be negative"
)

func init() {
	register(map[string]handler{
		"llen": llen, "lindex": lindex, "lrange": lrange, "lpos": lpos,
		"lset": lset, "linsert": linsert, "lrem": lrem, "ltrim": ltrim,
	})
}

func llen(c *Context, args [][]byte) error {
	l, err := read[*list](c, args[1])
	if err != nil {
		return err
	}
	c.Out.Int(listLength(l))
	return nil
}

// listLength takes nil for an absent list.
func listLength(l *list) int64 {
	if l == nil {
		return 0
	}
	return int64(l.Len())
}

// listIndex reads a position in l, and returns a negative one if it is outside.
func listIndex(l *list, arg []byte) (int, error) {
	i, err := command.ParseInt(arg)
	if i < 0 {
		i += listLength(l)
	}
	if i >= listLength(l) {
		i = -1
	}
	return int(i), err
}

func lindex(c *Context, args [][]byte) error {
	l, err := read[*list](c, args[1])
	if err != nil {
		return err
	}
	if l == nil {
		c.Out.Null()
		return nil
	}
	switch i, err := listIndex(l, args[2]); {
	case err != nil:
		return err
	case i < 0:
		c.Out.Null()
	default:
		c.Out.Bulk(l.At(i))
	}
	return nil
}

func lset(c *Context, args [][]byte) error {
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	if l == nil {
		return command.ErrNoSuchKey
	}
	i, err := listIndex(l, args[2])
	if err != nil {
		return err
	}
	if i < 0 {
		return errIndexRange
	}
	l.Set(i, args[3])
	c.changed(args[1], e)
	c.Out.OK()
	return nil
}

func parseStartStop(args [][]byte) (start, stop int64, err error) {
	if start, err = command.ParseInt(args[2]); err == nil {
		stop, err = command.ParseInt(args[3])
	}
	return start, stop, err
}

func lrange(c *Context, args [][]byte) error {
	start, stop, err := parseStartStop(args)
	if err != nil {
		return err
	}
	l, err := read[*list](c, args[1])
	if err != nil {
		return err
	}
	from, to := span(start, stop, int(listLength(l)))
	c.Out.Array(to - from)
	if from == to {
		return nil
	}
	for element := range l.Forward(from) {
		if c.Out.Room() < resp.BulkSize(len(element)) {
			c.Out.Grow(rangeSize(l, from, to))
		}
		c.Out.Bulk(element)
		if from++; from == to {
			break
		}
	}
	return nil
}

// rangeSize is how many bytes of a reply the positions [from, to) take.
func rangeSize(l *list, from, to int) (size int) {
	for element := range l.Forward(from) {
		size += resp.BulkSize(len(element))
		if from++; from == to {
			break
		}
	}
	return size
}

var lrangeSpec = command.Named("lrange")

// Walked estimates how many bytes of e, its first key's entry, a read may go through.
func Walked(s *command.Spec, args [][]byte, e *keyspace.Entry) int64 {
	length := e.Value().Len()
	if s != lrangeSpec || length == 0 {
		return e.Bytes()
	}
	start, stop, _ := parseStartStop(args) // with an error it reads nothing
	from, to := span(start, stop, length)
	return e.Bytes() / int64(length) * int64(to-from)
}

func ltrim(c *Context, args [][]byte) error {
	start, stop, err := parseStartStop(args)
	if err != nil {
		return err
	}
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	if l != nil {
		from, to := span(start, stop, l.Len())
		l.DeleteRange(to, l.Len())
		l.DeleteRange(0, from)
		c.changed(args[1], e) // even if nothing went, as in Redis
	}
	c.Out.OK()
	return nil
}

func linsert(c *Context, args [][]byte) error {
	position := 0
	if command.Equal(args[2], "after") {
		position = 1
	} else if !command.Equal(args[2], "before") {
		return command.ErrSyntax
	}
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	if l == nil {
		c.Out.Int(0)
		return nil
	}
	pivot := listSearch{rank: 1, count: 1}.find(l, args[3])
	if len(pivot) == 0 {
		c.Out.Int(-1)
		return nil
	}
	if err := c.checkRoom(args[1], 1); err != nil {
		return err
	}
	l.Insert(position+int(pivot[0]), args[4])
	c.Out.Int(listLength(l))
	c.changed(args[1], e)
	return nil
}

func lrem(c *Context, args [][]byte) error {
	count, err := command.ParseIntIn(args[2], -math.MaxInt64, math.MaxInt64)
	if err != nil {
		return err
	}
	l, e, err := write[*list](c, args[1])
	if err != nil {
		return err
	}
	removed := 0
	if l != nil {
		removed = l.Remove(args[3], int(max(count, -count)), count < 0)
	}
	if removed > 0 {
		c.changed(args[1], e)
	}
	c.Out.Int(int64(removed))
	return nil
}

// listSearch holds the options of LPOS.
type listSearch struct {
	rank   int64 // the first occurrence wanted; negative ones count from the tail
	count  int64 // 0 for all
	maxLen int64 // how many elements to look at; 0 for all
	many   bool  // the reply is an array
}

func parseListSearch(options [][]byte) (s listSearch, err error) {
	s = listSearch{rank: 1, count: 1}
	for ; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) < 2:
			return s, command.ErrSyntax
		case command.Equal(options[0], "rank"):
			if s.rank, err = command.ParseIntIn(options[1], -math.MaxInt64, math.MaxInt64); err == nil && s.rank == 0 {
				err = errRankZero
			}
		case command.Equal(options[0], "count"):
			s.many = true
			s.count, err = command.ParseAtLeast(options[1], 0, errSearchCount)
		case command.Equal(options[0], "maxlen"):
			s.maxLen, err = command.ParseAtLeast(options[1], 0, errSearchLength)
		default:
			err = command.ErrSyntax
		}
	}
	return s, err
}

// find returns the positions of the wanted occurrences, in the order met.
func (s listSearch) find(l *list, wanted []byte) (positions []int64) {
	if l == nil {
		return nil
	}
	walk, position, step := l.Forward(0), int64(0), int64(1)
	if s.rank < 0 {
		walk, position, step = l.Backward(l.Len()-1), listLength(l)-1, -1
	}
	skip, seen := s.rank*step-1, int64(0)
	for element := range walk {
		if bytes.Equal(element, wanted) {
			if skip > 0 {
				skip--
			} else if positions = append(positions, position); int64(len(positions)) == s.count {
				break
			}
		}
		if seen++; seen == s.maxLen {
			break
		}
		position += step
	}
	return positions
}

func lpos(c *Context, args [][]byte) error {
	search, err := parseListSearch(args[3:])
	if err != nil {
		return err
	}
	l, err := read[*list](c, args[1])
	if err != nil {
		return err
	}
	positions := search.find(l, args[2])
	if search.many {
		c.Out.Array(len(positions))
	} else if len(positions) == 0 {
		c.Out.Null()
	}
	for _, position := range positions {
		c.Out.Int(position)
	}
	return nil
}
