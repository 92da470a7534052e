package main

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// fillWidth is how many repeats one command of a fill takes.
const fillWidth = 1000

var payload = strings.Repeat("x", 100)

// A template is steps separated by semicolons. A step is a command, a line that
// starts with "quolistctl", or an HTTP path. What stands in [brackets], be it a
// whole step or some arguments, is repeated n times. The variables are:
//
//	$n      the size
//	$i      the number of the repeat, from 1 to n
//	$r      a number from 1 to n-10, drawn anew for each round
//	$s      $r + 9
//	$u      a number that no other round has
//	$v      100 bytes
//	$a, $b  keys on different shards
//
// and those that newTrial adds.
type template string

// expander turns templates into steps.
type expander struct {
	n      int
	fixed  map[string]string
	random *rand.Rand
	rounds int
}

func newExpander(n int, fixed map[string]string) *expander {
	return &expander{n: n, fixed: fixed, random: rand.New(rand.NewPCG(1, 1))} //nolint:gosec // Both sides get the same draws.
}

// round expands t once. A step with more than width repeats of arguments is split.
func (e *expander) round(t template, width int) (steps [][]string) {
	e.rounds++
	r := 1 + e.random.IntN(max(e.n-10, 1))
	words := func(text string, i int) []string {
		return strings.Fields(os.Expand(text, func(name string) string { return e.variable(name, i, r) }))
	}
	for step := range strings.SplitSeq(string(t), ";") {
		before, rest, repeats := strings.Cut(step, "[")
		repeated, after, _ := strings.Cut(rest, "]")
		head := words(before, 0)
		switch {
		case !repeats && len(head) > 0:
			steps = append(steps, head)
		case repeats && len(head) == 0:
			for i := range e.n {
				steps = append(steps, words(repeated, i+1))
			}
		case repeats:
			for from := 0; from < e.n; from += width {
				args := words(before, 0)
				for i := from; i < min(from+width, e.n); i++ {
					args = append(args, words(repeated, i+1)...)
				}
				steps = append(steps, append(args, words(after, 0)...))
			}
		}
	}
	return steps
}

func (e *expander) variable(name string, i, r int) string {
	switch name {
	case "n":
		return strconv.Itoa(e.n)
	case "i":
		return strconv.Itoa(i)
	case "r":
		return strconv.Itoa(r)
	case "s":
		return strconv.Itoa(r + 9)
	case "u":
		return strconv.Itoa(e.rounds)
	case "v":
		return payload
	}
	value, ok := e.fixed[name]
	if !ok {
		panic("the table uses an unknown variable: " + name)
	}
	return value
}
