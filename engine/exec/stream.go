package exec

import (
	"bytes"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

const (
	errTwoStrategies   command.Error = "ERR syntax error, MAXLEN and MINID options at the same time are not compatible"
	errTrimNegative    command.Error = "ERR The MAXLEN argument must be >= 0."
	errLimitNegative   command.Error = "ERR The LIMIT argument must be >= 0."
	errLimitAlone      command.Error = "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"
	errLimitExact      command.Error = "ERR syntax error, LIMIT cannot be used without the special ~ option"
	errNoStrategy      command.Error = "ERR syntax error, XTRIM must be called with a trimming strategy"
	errIDZero          command.Error = "ERR The ID specified in XADD must be greater than 0-0"
	errIDTooSmall      command.Error = "ERR The ID specified in XADD is equal or smaller than the target stream top item"
	errIDsExhausted    command.Error = "ERR The stream has exhausted the last possible ID, unable to add more items"
	errIdempotentEntry command.Error = "ERR XADD's IDMP and IDMPAUTO options are not supported by quolist"
)

// defaultTrimLimit bounds the work of an approximate trim.
const defaultTrimLimit = 10_000

// noStream stands for an absent key, and is never changed.
var noStream = new(collection.Stream)

func init() {
	register(map[string]handler{"xadd": xadd, "xtrim": xtrim, "xdel": xdel, "xlen": lengthOf(noStream)})
}

type trimStrategy uint8

const (
	trimNothing trimStrategy = iota
	trimToLength
	trimToID
)

// trim holds the options that XADD and XTRIM share.
type trim struct {
	strategy    trimStrategy
	maxLen      int64
	minID       collection.ID
	approximate bool
	limited     bool
	limit       int64 // 0 is none
	references  bool  // a policy for consumer groups was named; there are none to apply it to
}

func parseNonNegative(arg []byte, negative error) (int64, error) {
	n, err := command.ParseInt(arg)
	if err == nil && n < 0 {
		err = negative
	}
	return n, err
}

// take reads the first of options, and returns how many it used: none if it is
// not about trimming.
func (t *trim) take(options [][]byte) (used int, err error) {
	switch word := options[0]; {
	case !t.references && (command.Equal(word, "keepref") || command.Equal(word, "delref") || command.Equal(word, "acked")):
		t.references = true
		return 1, nil
	case len(options) < 2:
		return 0, nil
	case command.Equal(word, "limit"):
		t.limited = true
		t.limit, err = parseNonNegative(options[1], errLimitNegative)
		return 2, err
	case command.Equal(word, "maxlen"):
		return t.takeThreshold(trimToLength, options)
	case command.Equal(word, "minid"):
		return t.takeThreshold(trimToID, options)
	}
	return 0, nil
}

func (t *trim) takeThreshold(strategy trimStrategy, options [][]byte) (used int, err error) {
	if t.strategy != trimNothing {
		return 0, errTwoStrategies
	}
	t.strategy, used = strategy, 2
	if sign := string(options[1]); len(options) > 2 && (sign == "~" || sign == "=") {
		t.approximate, used = sign == "~", 3
	}
	if strategy == trimToLength {
		t.maxLen, err = parseNonNegative(options[used-1], errTrimNegative)
	} else {
		t.minID, err = parseID(options[used-1], 0)
	}
	return used, err
}

// check validates the options as a whole. required says that there must be a
// strategy.
func (t *trim) check(required bool) error {
	switch {
	case t.strategy == trimNothing && t.limit != 0:
		return errLimitAlone
	case t.strategy == trimNothing && required:
		return errNoStrategy
	case t.limited && !t.approximate:
		return errLimitExact
	}
	return nil
}

func (t *trim) apply(s *collection.Stream) {
	var excess int64
	switch t.strategy {
	case trimNothing:
	case trimToLength:
		excess = max(int64(s.Len())-t.maxLen, 0)
	case trimToID:
		excess = int64(s.Before(t.minID))
	}
	if t.limit != 0 {
		excess = min(excess, t.limit)
	} else if t.approximate && !t.limited {
		excess = min(excess, defaultTrimLimit)
	}
	s.DeleteOldest(int(excess))
}

func xtrim(c *Context, args [][]byte) error {
	var t trim
	for options := args[2:]; len(options) > 0; {
		used, err := t.take(options)
		if err != nil {
			return err
		}
		if used == 0 {
			return command.ErrSyntax
		}
		options = options[used:]
	}
	if err := t.check(true); err != nil {
		return err
	}
	return shrink(c, args[1], t.apply)
}

// streamAdd holds the arguments of XADD.
type streamAdd struct {
	trim
	onlyExisting         bool
	id                   collection.ID
	anyTime, anySequence bool // which parts of id are left to the server
	pairs                [][]byte
}

func (a *streamAdd) parse(args [][]byte) error {
	for len(args) > 0 {
		used, err := a.take(args)
		switch {
		case err != nil:
			return err
		case used > 0:
			args = args[used:]
		case command.Equal(args[0], "nomkstream"):
			a.onlyExisting, args = true, args[1:]
		case command.Equal(args[0], "idmp") || command.Equal(args[0], "idmpauto"):
			return errIdempotentEntry
		default:
			a.pairs = args[1:]
			return a.parseID(args[0])
		}
	}
	return nil
}

func (a *streamAdd) parseID(arg []byte) (err error) {
	if a.anyTime = string(arg) == "*"; a.anyTime {
		return nil
	}
	if time, sequence, _ := bytes.Cut(arg, []byte("-")); string(sequence) == "*" {
		arg, a.anySequence = time, true
	}
	a.id, err = parseID(arg, 0)
	return err
}

// idAfter returns the new entry's ID in a stream whose last is last.
func (a *streamAdd) idAfter(last collection.ID, now int64) (collection.ID, error) {
	next, ok := last.Next()
	id := a.id
	if a.anyTime {
		id.Time = uint64(now)
	}
	switch {
	case !ok:
		return id, errIDsExhausted
	case last.Less(id):
		return id, nil
	case a.anyTime, a.anySequence && id.Time == next.Time:
		return next, nil
	}
	return id, errIDTooSmall
}

func xadd(c *Context, args [][]byte) error {
	var a streamAdd
	if err := a.parse(args[2:]); err != nil {
		return err
	}
	switch err := a.check(false); {
	case err != nil:
		return err
	case len(a.pairs) == 0 || len(a.pairs)%2 != 0:
		return command.ArityError(c.spec.Name)
	case a.id == collection.ID{} && !a.anyTime && !a.anySequence:
		return errIDZero
	case a.onlyExisting && c.find(args[1]) == nil:
		c.Out.Null()
		return nil
	}
	s, e, err := create[*collection.Stream](c, args[1], keyspace.Stream)
	if err != nil {
		return err
	}
	id, err := a.idAfter(s.LastID(), c.Now) // cannot fail for a new stream
	if err != nil {
		return err
	}
	s.Add(id, a.pairs)
	a.apply(s)
	c.changed(args[1], e)
	c.replyID(id)
	return nil
}

func xdel(c *Context, args [][]byte) error {
	s, err := read[*collection.Stream](c, args[1])
	if err != nil {
		return err
	}
	ids := make([]collection.ID, len(args)-2)
	for i := range ids {
		if ids[i], err = parseID(args[2+i], 0); err != nil && s != nil {
			return err
		}
	}
	return shrink(c, args[1], func(s *collection.Stream) {
		for _, id := range ids {
			s.Delete(id)
		}
	})
}
