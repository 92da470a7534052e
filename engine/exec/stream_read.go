package exec

import (
	"bytes"
	"math"
	"slices"

	"quolist/engine/collection"
	"quolist/engine/command"
)

const (
	errBlockInteger  command.Error = "ERR timeout is not an integer or out of range"
	errBlockNegative command.Error = "ERR timeout is negative"
	errBlockRange    command.Error = "ERR timeout is out of range"
	errUnbalanced    command.Error = "ERR Unbalanced 'xread' list of streams: " +
		"for each stream key an ID, '+', or '$' must be specified."
	errGroupID command.Error = "ERR The > ID can be specified only when calling XREADGROUP " +
		"using the GROUP <group> <consumer> option."
)

func init() {
	register(map[string]handler{"xrange": streamRange(false), "xrevrange": streamRange(true), "xread": xread})
}

// replyEntries writes the entries with ranks in [from, to).
func (c *Context) replyEntries(s *collection.Stream, from, to int, reverse bool) {
	c.Out.Array(to - from)
	for e := range s.Range(from, to, reverse) {
		c.Out.Array(2)
		c.replyID(e.ID)
		c.Out.Array(2 * e.Len())
		for field, value := range e.All() {
			c.Out.Bulk(field)
			c.Out.Bulk(value)
		}
	}
}

func parseRangeCount(options [][]byte) (count int64, err error) {
	count = math.MaxInt64
	for ; len(options) > 0 && err == nil; options = options[2:] {
		if len(options) < 2 || !command.Equal(options[0], "count") {
			return 0, command.ErrSyntax
		}
		count, err = command.ParseInt(options[1])
	}
	return count, err
}

func streamRange(reverse bool) handler {
	return func(c *Context, args [][]byte) error {
		low, high := args[2], args[3]
		if reverse {
			low, high = high, low
		}
		start, err := parseIDBound(low, false)
		if err != nil {
			return err
		}
		end, err := parseIDBound(high, true)
		if err != nil {
			return err
		}
		count, err := parseRangeCount(args[4:])
		if err != nil {
			return err
		}
		s, err := view(c, args[1], noStream)
		if err != nil {
			return err
		}
		if count <= 0 && s != noStream {
			c.Out.NullArray()
			return nil
		}
		from, to := s.Before(start), s.Through(end)
		n := int(max(min(count, int64(to-from)), 0))
		if reverse {
			from = to - n
		}
		c.replyEntries(s, from, from+n, reverse)
		return nil
	}
}

// streamRead holds the arguments of XREAD.
type streamRead struct {
	count     int64 // none unless positive
	waits     bool
	keys, ids [][]byte
}

func checkBlockTime(arg []byte, now int64) error {
	switch ms, err := command.ParseInt(arg); {
	case err != nil:
		return errBlockInteger
	case ms < 0:
		return errBlockNegative
	case ms > math.MaxInt64-now:
		return errBlockRange
	}
	return nil
}

func parseStreamRead(options [][]byte, now int64) (r streamRead, err error) {
	for ; len(options) > 0; options = options[2:] {
		switch word, rest := options[0], options[1:]; {
		case command.Equal(word, "streams") && len(rest)%2 != 0:
			return r, errUnbalanced
		case command.Equal(word, "streams") && len(rest) > 0:
			r.keys, r.ids = rest[:len(rest)/2], rest[len(rest)/2:]
			return r, nil
		case command.Equal(word, "count") && len(rest) > 0:
			r.count, err = command.ParseInt(rest[0])
		case command.Equal(word, "block") && len(rest) > 0:
			r.waits, err = true, checkBlockTime(rest[0], now)
		case command.Equal(word, "noack"), command.Equal(word, "claim") && len(rest) > 0,
			command.Equal(word, "group") && len(rest) > 1:
			err = command.Error("ERR The " + string(bytes.ToUpper(word)) +
				" option is only supported by XREADGROUP. You called XREAD instead.")
		default:
			err = command.ErrSyntax
		}
		if err != nil {
			return r, err
		}
	}
	return r, command.ErrSyntax
}

// firstUnread returns the rank of the first entry of s that an XREAD ID asks for.
func firstUnread(s *collection.Stream, arg []byte) (int, error) {
	switch string(arg) {
	case "$":
		return s.Len(), nil
	case "+":
		return max(s.Len()-1, 0), nil
	case ">":
		return 0, errGroupID
	}
	id, err := parseID(arg, 0)
	return s.Through(id), err
}

func xread(c *Context, args [][]byte) error {
	r, err := parseStreamRead(args[1:], c.Now)
	if err != nil {
		return err
	}
	type unread struct {
		key    []byte
		stream *collection.Stream
		from   int
	}
	var found []unread
	for i, key := range r.keys {
		s, err := view(c, key, noStream)
		if err != nil {
			return err
		}
		from, err := firstUnread(s, r.ids[i])
		if err != nil {
			return err
		}
		if from < s.Len() {
			found = append(found, unread{key, s, from})
		}
	}
	switch {
	case len(found) == 0:
		return r.wait(c, args)
	case c.Out.RESP3:
		c.Out.Map(len(found))
	default:
		c.Out.Array(len(found))
	}
	for _, u := range found {
		to := u.stream.Len()
		if r.count > 0 && r.count < int64(to-u.from) {
			to = u.from + int(r.count)
		}
		if !c.Out.RESP3 {
			c.Out.Array(2)
		}
		c.Out.Bulk(u.key)
		c.replyEntries(u.stream, u.from, to, false)
	}
	return nil
}

// wait ends an XREAD that found nothing. The command that parks names the IDs
// that "$" stands for now, or it would never see a new entry.
func (r *streamRead) wait(c *Context, args [][]byte) error {
	if !r.waits || !c.parks() {
		c.Out.NullArray()
		return nil
	}
	for i, key := range r.keys {
		if string(r.ids[i]) != "$" {
			continue
		}
		if c.Retry == nil {
			c.Retry = slices.Clone(args)
		}
		s, _ := view(c, key, noStream)
		c.Retry[len(args)-len(r.ids)+i] = appendID(nil, s.LastID())
	}
	return errWouldBlock
}
