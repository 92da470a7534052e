package workload

import (
	"bytes"
	"slices"
	"strings"

	"quolist/engine/resp"
)

// comparison judges two replies that have the same type, are not errors and
// differ in their bytes.
type comparison func(args [][]byte, got, want resp.Value) bool

// toleratedSeconds is how much later one server may run a command than the other.
const toleratedSeconds = 30

// comparisons holds, by command name, the only replies that may differ.
var comparisons = map[string]comparison{
	"keys": unordered(1), "smembers": unordered(1), "hkeys": unordered(1), "hvals": unordered(1),
	"hgetall": unordered(2),
	"scan":    page(1, 1), "sscan": page(2, 1), "hscan": page(2, 2), "zscan": page(2, 2),
	"ttl": near(toleratedSeconds), "pttl": near(toleratedSeconds * 1000),
	"expiretime": near(toleratedSeconds), "pexpiretime": near(toleratedSeconds * 1000),
	"object": anyContent, "memory": anyContent,
}

// Exact reports whether Same demands equal bytes for this command, so that its
// reply can also be compared from inside MULTI or a script.
func Exact(args [][]byte) bool { return comparisonFor(args) == nil }

func comparisonFor(args [][]byte) comparison { return comparisons[strings.ToLower(string(args[0]))] }

// Same reports whether two encoded replies to a command agree. They must be
// equal bytes, except where Redis leaves the order open or the reply depends on
// the time or on how a value is stored.
func Same(args [][]byte, got, want []byte) bool {
	if bytes.Equal(got, want) {
		return true
	}
	compare := comparisonFor(args)
	a, rest, errA := resp.Parse(got)
	b, _, errB := resp.Parse(want)
	if compare == nil || errA != nil || errB != nil || len(rest) > 0 {
		return false
	}
	return a.Kind == b.Kind && a.Kind != '-' && a.Kind != '_' && compare(args, a, b)
}

func anyContent([][]byte, resp.Value, resp.Value) bool { return true }

// unordered compares aggregates as bags of groups of width elements.
func unordered(width int) comparison {
	groups := func(v resp.Value) (all []string) {
		for group := range slices.Chunk(v.Elems, width) {
			var joined []byte
			for _, element := range group {
				joined = append(joined, element.Raw...)
			}
			all = append(all, string(joined))
		}
		slices.Sort(all)
		return all
	}
	return func(_ [][]byte, got, want resp.Value) bool { return slices.Equal(groups(got), groups(want)) }
}

// page compares the replies of a SCAN form if both are whole walks. Where a
// shorter page ends is each server's choice.
func page(cursorAt, width int) comparison {
	return func(args [][]byte, got, want resp.Value) bool {
		if len(got.Elems) != 2 || len(want.Elems) != 2 {
			return false
		}
		for _, cursor := range [][]byte{args[cursorAt], got.Elems[0].Str, want.Elems[0].Str} {
			if string(cursor) != "0" {
				return true
			}
		}
		if slices.ContainsFunc(args[cursorAt:], func(arg []byte) bool { return strings.EqualFold(string(arg), "novalues") }) {
			return unordered(1)(args, got.Elems[1], want.Elems[1])
		}
		return unordered(width)(args, got.Elems[1], want.Elems[1])
	}
}

// near compares times. The negative replies are codes, and must be equal.
func near(tolerance int64) comparison {
	return func(_ [][]byte, got, want resp.Value) bool {
		return min(got.Int, want.Int) >= 0 && max(got.Int-want.Int, want.Int-got.Int) <= tolerance
	}
}
