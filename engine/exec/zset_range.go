package exec

import (
	"bytes"
	"cmp"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/number"
)

const (
	errScoreBound  command.Error = "ERR min or max is not a float"
	errLexBound    command.Error = "ERR min or max not valid string range item"
	errLimitByRank command.Error = "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
	errScoresByLex command.Error = "ERR syntax error, WITHSCORES not supported in combination with BYLEX"
)

func init() {
	register(map[string]handler{
		"zrange":           rangeQuery{open: true}.run,
		"zrevrange":        rangeQuery{from: highest}.run,
		"zrangebyscore":    rangeQuery{by: byScore}.run,
		"zrevrangebyscore": rangeQuery{by: byScore, from: highest}.run,
		"zrangebylex":      rangeQuery{by: byLex}.run,
		"zrevrangebylex":   rangeQuery{by: byLex, from: highest}.run,
		"zcount":           byScore.count, "zlexcount": byLex.count,
		"zremrangebyrank": byRank.remove, "zremrangebyscore": byScore.remove, "zremrangebylex": byLex.remove,
	})
}

// rangeKind says what the ends of a range are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byLex
)

// bound is one end of a range.
type bound struct {
	rank      int64
	score     float64
	name      []byte
	infinite  int // for names: -1 is before all, 1 after all
	exclusive bool
}

func parseScoreBound(arg []byte) (bound, error) {
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	score, ok := number.LooseFloat(arg)
	if !ok {
		return bound{}, errScoreBound
	}
	return bound{score: score, exclusive: exclusive}, nil
}

func parseLexBound(arg []byte) (bound, error) {
	switch {
	case string(arg) == "-":
		return bound{infinite: -1}, nil
	case string(arg) == "+":
		return bound{infinite: 1}, nil
	case len(arg) > 0 && (arg[0] == '(' || arg[0] == '['):
		return bound{name: arg[1:], exclusive: arg[0] == '('}, nil
	}
	return bound{}, errLexBound
}

func (by rangeKind) parseBound(arg []byte) (bound, error) {
	switch by {
	case byScore:
		return parseScoreBound(arg)
	case byLex:
		return parseLexBound(arg)
	default:
		rank, err := command.ParseInt(arg)
		return bound{rank: rank}, err
	}
}

// interval is a range of a sorted set.
type interval struct {
	by        rangeKind
	low, high bound
}

func (by rangeKind) parse(low, high []byte) (r interval, err error) {
	r.by = by
	if r.low, err = by.parseBound(low); err == nil {
		r.high, err = by.parseBound(high)
	}
	return r, err
}

// edge returns the rank of the first member beyond b, or also at b if orAt.
func (r *interval) edge(z *collection.SortedSet, b *bound, orAt bool) int {
	return z.Search(func(s collection.Scored) bool {
		order := cmp.Compare(s.Score, b.score)
		if r.by == byLex {
			order = cmp.Or(-b.infinite, bytes.Compare(s.Member, b.name))
		}
		return order > 0 || orAt && order == 0
	})
}

// ranks returns the range as ranks [from, to).
func (r *interval) ranks(z *collection.SortedSet) (from, to int) {
	if r.by == byRank {
		return span(r.low.rank, r.high.rank, z.Len())
	}
	from = r.edge(z, &r.low, !r.low.exclusive)
	return from, max(from, r.edge(z, &r.high, r.high.exclusive))
}

func (by rangeKind) count(c *Context, args [][]byte) error {
	r, err := by.parse(args[2], args[3])
	if err != nil {
		return err
	}
	z, err := view(c, args[1], noSortedSet)
	if err != nil {
		return err
	}
	from, to := r.ranks(z)
	c.Out.Int(int64(to - from))
	return nil
}

func (by rangeKind) remove(c *Context, args [][]byte) error {
	r, err := by.parse(args[2], args[3])
	if err != nil {
		return err
	}
	return shrink(c, args[1], func(z *collection.SortedSet) { z.DeleteRange(r.ranks(z)) })
}

// rangeQuery is ZRANGE, or one of the older commands that fix its options.
type rangeQuery struct {
	open          bool // by and from may be given as options
	by            rangeKind
	from          scoreEnd
	withScores    bool
	offset, limit int64 // a negative limit is none
}

func (q *rangeQuery) parse(options [][]byte) (err error) {
	q.limit = -1
	for ; len(options) > 0 && err == nil; options = options[1:] {
		switch word := options[0]; {
		case command.Equal(word, "withscores"):
			q.withScores = true
		case command.Equal(word, "limit") && len(options) > 2:
			if q.offset, err = command.ParseInt(options[1]); err == nil {
				q.limit, err = command.ParseInt(options[2])
			}
			options = options[2:]
		case command.Equal(word, "rev") && q.open && q.from == lowest:
			q.from = highest
		case command.Equal(word, "byscore") && q.open && q.by == byRank:
			q.by = byScore
		case command.Equal(word, "bylex") && q.open && q.by == byRank:
			q.by = byLex
		default:
			err = command.ErrSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case q.by == byRank && q.limit != -1:
		return errLimitByRank
	case q.by == byLex && q.withScores:
		return errScoresByLex
	}
	return nil
}

// ranks returns the ranks [from, to) that the query selects within r.
func (q *rangeQuery) ranks(z *collection.SortedSet, r *interval) (from, to int) {
	// Both cases first find a window that is counted from q.from.
	low, high := 0, z.Len()
	if q.by == byRank {
		from, to = r.ranks(z)
	} else if low, high = r.ranks(z); q.offset >= 0 && q.offset < int64(high-low) {
		from, to = int(q.offset), high-low
		if q.limit >= 0 && q.limit < int64(to-from) {
			to = from + int(q.limit)
		}
	}
	if q.from == highest {
		return high - to, high - from
	}
	return low + from, low + to
}

func (q rangeQuery) run(c *Context, args [][]byte) error {
	if err := q.parse(args[4:]); err != nil {
		return err
	}
	low, high := args[2], args[3]
	if q.from == highest && q.by != byRank {
		low, high = high, low
	}
	r, err := q.by.parse(low, high)
	if err != nil {
		return err
	}
	z, err := view(c, args[1], noSortedSet)
	if err != nil {
		return err
	}
	from, to := q.ranks(z, &r)
	c.pairArray(to-from, q.withScores)
	for s := range z.Range(from, to, q.from == highest) {
		c.pairStart(q.withScores)
		c.Out.Bulk(s.Member)
		if q.withScores {
			c.Out.Double(s.Score)
		}
	}
	return nil
}
