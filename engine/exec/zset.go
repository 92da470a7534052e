package exec

import (
	"math"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
)

const (
	errAddNXXX   command.Error = "ERR XX and NX options at the same time are not compatible"
	errAddGTLTNX command.Error = "ERR GT, LT, and/or NX options at the same time are not compatible"
	errAddIncr   command.Error = "ERR INCR option supports a single increment-element pair"
	errScoreNaN  command.Error = "ERR resulting score is not a number (NaN)"
)

// noSortedSet stands for an absent key, and is never changed.
var noSortedSet = new(collection.SortedSet)

func init() {
	register(map[string]handler{
		"zadd": zaddOptions{}.run, "zincrby": zaddOptions{incr: true}.run,
		"zrem": removeNamed((*collection.SortedSet).Delete), "zcard": lengthOf(noSortedSet),
		"zscore": reading(noSortedSet, zscore), "zmscore": reading(noSortedSet, zmscore),
		"zrank": rankFrom(lowest), "zrevrank": rankFrom(highest),
		"zscan": scanWith("", sortedSetPage),
		"zrandmember": sampler[collection.SortedSet, *collection.SortedSet]{
			empty: noSortedSet, at: scoredAt, option: "withscores",
			value: func(c *Context, p pick) { c.Out.Double(p.score) },
		}.run,
	})
}

// scoreEnd is the end of a sorted set that a command starts from.
type scoreEnd bool

const (
	lowest  scoreEnd = false
	highest scoreEnd = true
)

// flip converts between a rank and a distance from this end.
func (end scoreEnd) flip(rank, n int) int {
	if end == highest {
		return n - 1 - rank
	}
	return rank
}

type zaddOptions struct{ nx, xx, gt, lt, ch, incr bool }

// take reports whether word is an option, and sets it.
func (o *zaddOptions) take(word []byte) bool {
	switch {
	case command.Equal(word, "nx"):
		o.nx = true
	case command.Equal(word, "xx"):
		o.xx = true
	case command.Equal(word, "gt"):
		o.gt = true
	case command.Equal(word, "lt"):
		o.lt = true
	case command.Equal(word, "ch"):
		o.ch = true
	case command.Equal(word, "incr"):
		o.incr = true
	default:
		return false
	}
	return true
}

// parse reads the options, and appends the members that follow them to dst.
func (o *zaddOptions) parse(dst []collection.Scored, args [][]byte) ([]collection.Scored, error) {
	for len(args) > 0 && o.take(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, command.ErrSyntax
	case o.nx && o.xx:
		return nil, errAddNXXX
	case o.gt && o.lt || o.nx && (o.gt || o.lt):
		return nil, errAddGTLTNX
	case o.incr && len(args) > 2:
		return nil, errAddIncr
	}
	for ; len(args) > 0; args = args[2:] {
		score, err := command.ParseFloat(args[0])
		if err != nil {
			return nil, err
		}
		dst = append(dst, collection.Scored{Score: score, Member: args[1]})
	}
	return dst, nil
}

// allows reports whether a member's score may go from old to score.
func (o zaddOptions) allows(exists bool, old, score float64) bool {
	if !exists {
		return !o.xx
	}
	refused := o.nx || o.gt && score <= old || o.lt && score >= old
	return !refused
}

func (o zaddOptions) run(c *Context, args [][]byte) error {
	var few [4]collection.Scored
	members, err := o.parse(few[:0], args[2:])
	if err != nil {
		return err
	}
	z := noSortedSet
	var e *keyspace.Entry
	if !o.xx || c.find(args[1]) != nil {
		if z, e, err = create[*collection.SortedSet](c, args[1], keyspace.SortedSet); err != nil {
			return err
		}
	}
	var score float64 // of the last member
	var allowed bool
	before, changes := z.Len(), 0
	for _, m := range members {
		old, exists := z.Score(m.Member)
		if score = m.Score; o.incr && exists {
			score += old
		}
		if allowed = o.allows(exists, old, score); allowed && math.IsNaN(score) {
			return errScoreNaN // only with INCR, so nothing has changed yet
		}
		if allowed && (!exists || score != old) {
			z.Set(m.Member, score)
			changes++
		}
	}
	if changes > 0 {
		c.changed(args[1], e)
	}
	switch {
	case o.incr:
		c.replyScore(score, allowed)
	case o.ch:
		c.Out.Int(int64(changes))
	default:
		c.Out.Int(int64(z.Len() - before))
	}
	return nil
}

func (c *Context) replyScore(score float64, ok bool) {
	if ok {
		c.Out.Double(score)
	} else {
		c.Out.Null()
	}
}

func zscore(c *Context, z *collection.SortedSet, members [][]byte) {
	for _, member := range members {
		c.replyScore(z.Score(member))
	}
}

func zmscore(c *Context, z *collection.SortedSet, members [][]byte) {
	c.Out.Array(len(members))
	zscore(c, z, members)
}

func rankFrom(end scoreEnd) handler {
	return func(c *Context, args [][]byte) error {
		withScore := len(args) == 4
		if len(args) > 4 {
			return command.ArityError(c.spec.Name)
		}
		if withScore && !command.Equal(args[3], "withscore") {
			return command.ErrSyntax
		}
		z, err := view(c, args[1], noSortedSet)
		if err != nil {
			return err
		}
		switch rank, score, ok := z.Rank(args[2]); {
		case ok && withScore:
			c.Out.Array(2)
			c.Out.Int(int64(end.flip(rank, z.Len())))
			c.Out.Double(score)
		case ok:
			c.Out.Int(int64(end.flip(rank, z.Len())))
		case withScore:
			c.Out.NullArray()
		default:
			c.Out.Null()
		}
		return nil
	}
}

func scoredAt(z *collection.SortedSet, rank int) pick {
	s := z.At(rank)
	return pick{name: s.Member, score: s.Score}
}

func sortedSetPage(z *collection.SortedSet, cursor uint64, options command.Scan) (found [][]byte, next uint64) {
	next = z.Scan(cursor, options.Count, func(s collection.Scored) {
		if options.Matches(s.Member) {
			found = append(found, s.Member, resp.AppendDouble(nil, s.Score))
		}
	})
	return found, next
}
