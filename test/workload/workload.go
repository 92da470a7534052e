// Package workload makes seeded random commands for tests that compare quolist
// with Redis, and decides whether two replies agree.
//
// Invariant: two correct servers given the same commands end up holding the same
// data, however long each command takes. So no key is made to expire soon.
package workload

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"quolist/engine/command"
)

// Generator is a seeded source of commands over a fixed set of keys.
type Generator struct {
	rng  *rand.Rand
	keys []string
}

// New returns a Generator. Few keys make commands meet each other's data.
func New(seed uint64, keys []string) *Generator {
	return &Generator{rng: rand.New(rand.NewPCG(seed, 0)), keys: keys}
}

// families are what Next picks from. Each file adds its own from init.
var families []func(*Generator) [][]byte

// Next returns a command of any family.
func (g *Generator) Next() [][]byte { return pick(g, families)(g) }

func pick[T any](g *Generator, from []T) T { return from[g.rng.IntN(len(from))] }

func oneOf(words ...string) func(*Generator) string {
	return func(g *Generator) string { return pick(g, words) }
}

func between(least, most int) func(*Generator) string {
	return func(g *Generator) string { return strconv.Itoa(least + g.rng.IntN(most-least+1)) }
}

// placeholders fill the templates.
var placeholders = map[string]func(*Generator) string{
	"<key>":   func(g *Generator) string { return pick(g, g.keys) },
	"<value>": (*Generator).value,
	"<int>":   between(-100, 100),
	"<index>": between(-8, 8),
	"<count>": between(0, 5),
	"<float>": oneOf("0", "1", "-1", "2", "3", "0.5", "-2.25", "1.1", "1e3", "1e-7", "1e30", "inf", "-inf"),
	"<glob>":  (*Generator).glob,
}

// oddities stand where an argument of some other form belongs.
var oddities = []string{
	"", " ", "0", "-0", "1", "-1", "+1", "01", " 1", "1 ", "1.0", "-0.5", "1e2", "1e30", "1e400", "1e5000",
	"0x10", "1_0", "inf", "-inf", "nan", "abc", "a\r\nb", "\xff\xfe", "left", "COUNT", "nx",
	"2147483648", "4294967297", "9223372036854775807", "9223372036854775808",
	"-9223372036854775807", "-9223372036854775808", "-9223372036854775809",
}

// value repeats itself often, and now and then outgrows a chunk.
func (g *Generator) value() string {
	switch n := g.rng.IntN(40); {
	case n == 0:
		return strings.Repeat("large", 1<<g.rng.IntN(13))
	case n < 4:
		return pick(g, []string{"", "\x00", "\r\n", "007", "-5"})
	default:
		return pick(g, []string{"a", "b", "c", "d", "1", "2", "job"})
	}
}

// glob returns a key with some of its bytes replaced by pattern syntax.
func (g *Generator) glob() string {
	var pattern []byte
	for _, b := range []byte(pick(g, g.keys)) {
		if g.rng.IntN(3) > 0 {
			pattern = append(pattern, b)
			continue
		}
		form := pick(g, []string{"*", "*", "?", "", "[%]", "[^%]", "[a-%]", "[%-]", "[z-a]", "[", "[]", `\%`, `[\%]`, "%**"})
		pattern = append(pattern, bytes.ReplaceAll([]byte(form), []byte("%"), []byte{b})...)
	}
	return pick(g, []string{"*", string(pattern), string(pattern), string(pattern)})
}

// From fills in one of the templates, and damages about one command in six.
//
// A template is words separated by spaces. A word is a literal, a placeholder
// such as <key>, or several of those joined by "|", of which one is taken.
// The words between "[" and "]" are kept or dropped together.
func (g *Generator) From(templates ...string) [][]byte {
	for {
		args := g.fill(pick(g, templates))
		for g.rng.IntN(6) == 0 {
			args = g.damage(args)
		}
		if !dependsOnTiming(args) && !meetsRedisBug(args) {
			return args
		}
	}
}

func (g *Generator) fill(template string) (args [][]byte) {
	dropped := 0 // how many of the open groups are dropped
	for word := range strings.FieldsSeq(template) {
		switch {
		case word == "[":
			if dropped > 0 || g.rng.IntN(2) == 0 {
				dropped++
			}
		case word == "]":
			dropped = max(dropped-1, 0)
		case dropped == 0:
			word = pick(g, strings.Split(word, "|"))
			if placeholder := placeholders[word]; placeholder != nil {
				word = placeholder(g)
			}
			args = append(args, []byte(word))
		}
	}
	return args
}

// damage leaves the command's name alone, but for its case.
func (g *Generator) damage(args [][]byte) [][]byte {
	odd, i := []byte(pick(g, oddities)), g.rng.IntN(len(args))
	switch n := g.rng.IntN(8); {
	case n == 0:
		return append(args, odd)
	case i == 0 || n == 1:
		args[i] = bytes.ToLower(args[i])
	case n == 2:
		return slices.Delete(args, i, i+1)
	case n == 3:
		return slices.Insert(args, i, args[i])
	default:
		args[i] = odd
	}
	return args
}

// dependsOnTiming reports whether a command might make a key expire during a
// test, or compares two expiry times that both count from now.
func dependsOnTiming(args [][]byte) bool {
	const leastSeconds = 100
	soon := func(i int, perSecond int64) bool {
		if i >= len(args) {
			return false
		}
		n, err := command.ParseInt(args[i])
		return err == nil && 0 < n && n < leastSeconds*perSecond
	}
	has := func(word string) bool {
		return slices.ContainsFunc(args, func(arg []byte) bool { return command.Equal(arg, word) })
	}
	switch strings.ToLower(string(args[0])) {
	case "expire", "setex":
		return soon(2, 1) || has("gt") || has("lt")
	case "pexpire", "psetex":
		return soon(2, 1000) || has("gt") || has("lt")
	case "set", "getex":
		for i, arg := range args {
			if command.Equal(arg, "ex") && soon(i+1, 1) || command.Equal(arg, "px") && soon(i+1, 1000) {
				return true
			}
		}
	}
	return false
}

// meetsRedisBug reports whether a command is LSET with a position beyond 32
// bits. Redis 8.8 drops the high bits and overwrites some other element, where
// quolist answers that the position is out of range.
func meetsRedisBug(args [][]byte) bool {
	if len(args) != 4 || !command.Equal(args[0], "lset") {
		return false
	}
	n, err := command.ParseInt(args[2])
	return err == nil && n != int64(int32(n))
}

// MayPark reports whether a command could keep its client waiting. Inside MULTI
// or a script it will not.
func MayPark(args [][]byte) bool {
	s, err := command.Lookup(args)
	return err == nil && s.Is(command.Blocking)
}

// Format renders a command for a failure message.
func Format(args [][]byte) string {
	const longest = 40
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = strconv.Quote(string(arg[:min(len(arg), longest)]))
		if len(arg) > longest {
			words[i] += "+" + strconv.Itoa(len(arg)-longest)
		}
	}
	return strings.Join(words, " ")
}
