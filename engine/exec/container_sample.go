package exec

import (
	"math"
	"math/rand/v2"

	"quolist/engine/command"
)

// A negative count asks for that many picks however small the value is, so
// the reply needs limits of its own.
const (
	maxPicks      = 1_000_000
	maxPickedSize = 512 << 20

	errOutOfRange command.Error = "ERR value is out of range"
)

// randomBelow returns a number in [0, n) and advances the seed. It uses the
// generator's raw output, which unlike Rand's methods is fixed by its
// algorithm, so that replicas built with different Go releases agree.
func (c *Context) randomBelow(n int) int {
	var source rand.PCG
	source.Seed(c.Seed, c.Seed)
	c.Seed = source.Uint64()
	return int(c.Seed % uint64(n))
}

// distinctPositions picks count of the positions in [0, n). It shuffles the
// first count places, and stores only those that differ from their position.
func (c *Context) distinctPositions(n, count int) []int {
	positions := make([]int, count)
	moved := map[int]int{}
	at := func(i int) int {
		if p, ok := moved[i]; ok {
			return p
		}
		return i
	}
	for i := range positions {
		positions[i] = i
		if count < n {
			j := i + c.randomBelow(n-i)
			positions[i], moved[j] = at(j), at(i)
		}
	}
	return positions
}

// pick is an element chosen at random.
type pick struct {
	name, value []byte
	score       float64
}

// sample picks count distinct elements of n, or -count that may repeat.
func (c *Context) sample(n int, count int64, at func(position int) pick) ([]pick, error) {
	var picks []pick
	if count >= 0 || n == 0 {
		for _, position := range c.distinctPositions(n, int(min(max(count, 0), int64(n)))) {
			picks = append(picks, at(position))
		}
		return picks, nil
	}
	if count < -maxPicks {
		return nil, errOutOfRange
	}
	if int(-count) > n { // cheaper to look each element up once
		all, _ := c.sample(n, int64(n), at)
		at = func(position int) pick { return all[position] }
	}
	picks = make([]pick, -count)
	size := 0
	for i := range picks {
		picks[i] = at(c.randomBelow(n))
		if size += len(picks[i].name) + len(picks[i].value); size > maxPickedSize {
			return nil, errOutOfRange
		}
	}
	return picks, nil
}

// sampler is HRANDFIELD, SRANDMEMBER or ZRANDMEMBER.
type sampler[T any, V pointer[T]] struct {
	empty  V
	at     func(V, int) pick
	option string               // asks for values too; "" if there are none
	value  func(*Context, pick) // writes one
}

func (s sampler[T, V]) parse(options [][]byte) (count int64, paired bool, err error) {
	switch {
	case len(options) == 0:
		return 1, false, nil
	case len(options) > 1 && s.option == "":
		return 0, false, command.ErrSyntax
	}
	count, err = command.ParseIntIn(options[0], -math.MaxInt64, math.MaxInt64)
	switch {
	case err != nil || len(options) == 1:
		return count, false, err
	case len(options) > 2 || !command.Equal(options[1], s.option):
		return 0, false, command.ErrSyntax
	case max(count, -count) > math.MaxInt64/2:
		return 0, false, errOutOfRange
	}
	return count, true, nil
}

func (s sampler[T, V]) run(c *Context, args [][]byte) error {
	count, paired, err := s.parse(args[2:])
	if err != nil {
		return err
	}
	v, err := view(c, args[1], s.empty)
	if err != nil {
		return err
	}
	picks, err := c.sample(v.Len(), count, func(position int) pick {
		p := s.at(v, position)
		if !paired {
			p.value = nil // so that it does not count against the reply's size
		}
		return p
	})
	switch {
	case err != nil:
		return err
	case len(args) > 2:
		c.pairArray(len(picks), paired)
	case len(picks) == 0:
		c.Out.Null()
	}
	for _, p := range picks {
		c.pairStart(paired)
		c.Out.Bulk(p.name)
		if paired {
			s.value(c, p)
		}
	}
	return nil
}
