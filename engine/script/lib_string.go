package script

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var stringLibrary = library{
	"byte":    stringByte,
	"char":    stringChar,
	"find":    func(f frame) int { return f.search(true) },
	"format":  stringFormat,
	"gfind":   stringGMatch,
	"gmatch":  stringGMatch,
	"gsub":    stringGSub,
	"len":     func(f frame) int { return f.results(lua.LNumber(len(f.string(1)))) },
	"lower":   stringMap(func(b []byte) { switchCase(b, 'A') }),
	"match":   func(f frame) int { return f.search(false) },
	"rep":     stringRep,
	"reverse": stringMap(slices.Reverse[[]byte]),
	"sub": func(f frame) int {
		return f.results(lua.LString(substring(f.string(1), f.integer(2), f.optionalInteger(3, -1))))
	},
	"upper": stringMap(func(b []byte) { switchCase(b, 'a') }),
}

func (m *machine) openString() *lua.LTable {
	t, meta := m.library(stringLibrary), m.library(stringArithmetic())
	meta.RawSetString("__index", t)
	m.main.SetMetatable(lua.LString(""), meta)
	return t
}

// absolute resolves a position that may count from the end of s.
func absolute(s string, i int) int {
	if i < 0 {
		return max(len(s)+i+1, 0)
	}
	return i
}

func substring(s string, first, last int) string {
	first, last = max(absolute(s, first), 1), min(absolute(s, last), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func stringByte(f frame) int {
	first := f.optionalInteger(2, 1)
	s := substring(f.string(1), first, f.optionalInteger(3, first))
	f.reserve(len(s), "stack overflow (string slice too long)")
	for i := range len(s) {
		f.state.Push(lua.LNumber(s[i]))
	}
	return len(s)
}

func stringChar(f frame) int {
	b := make([]byte, f.top())
	for i := range b {
		c := f.integer(i + 1)
		if c < 0 || c > 0xff {
			return f.badArgument(i+1, "invalid value")
		}
		b[i] = byte(c)
	}
	return f.results(f.newString(b))
}

func stringMap(change func([]byte)) func(frame) int {
	return func(f frame) int {
		s := f.string(1)
		f.spend(len(s))
		b := []byte(s)
		change(b)
		return f.results(f.newString(b))
	}
}

// switchCase changes the case of the ASCII letters in the alphabet that starts at a.
func switchCase(b []byte, a byte) {
	for i, c := range b {
		if c-a < 26 {
			b[i] ^= 'a' ^ 'A'
		}
	}
}

func stringRep(f frame) int {
	s, n := f.string(1), max(f.integer(2), 0)
	if s != "" {
		f.spend(len(s) * min(n, f.limits.bytes/len(s)+1))
	}
	return f.results(lua.LString(strings.Repeat(s, n)))
}

// search is find, which also returns where the match is, and match.
func (f frame) search(find bool) int {
	s, pattern := f.string(1), f.string(2)
	from := min(max(absolute(s, f.optionalInteger(3, 1))-1, 0), len(s))
	if find && (lua.LVAsBool(f.arg(4)) || !strings.ContainsAny(pattern, "^$*+?.([%-")) {
		i := strings.Index(s[from:], pattern)
		if i < 0 {
			return f.results(lua.LNil)
		}
		return f.results(lua.LNumber(from+i+1), lua.LNumber(from+i+len(pattern)))
	}
	m := matcher{f: f, subject: s}
	m.pattern, m.anchored = strings.CutPrefix(pattern, "^")
	switch {
	case !m.find(from):
		return f.results(lua.LNil)
	case find:
		return f.results(lua.LNumber(m.start+1), lua.LNumber(m.end)) + m.pushCaptures(0)
	}
	return m.pushCaptures(1)
}

func stringGMatch(f frame) int {
	s, pattern, from := f.string(1), f.string(2), 0
	f.spend(2 * closureCost)
	return f.results(f.function(f.name, func(f frame) int {
		m := matcher{f: f, subject: s, pattern: pattern}
		if !m.find(from) {
			return 0
		}
		from = max(m.end, m.start+1)
		return m.pushCaptures(1)
	}))
}

func stringGSub(f frame) int {
	m := matcher{f: f, subject: f.string(1)}
	m.pattern, m.anchored = strings.CutPrefix(f.string(2), "^")
	with := f.arg(3)
	if !lua.LVCanConvToString(with) && with.Type() != lua.LTTable && with.Type() != lua.LTFunction {
		return f.badArgument(3, "string/function/table expected")
	}
	limit := f.optionalInteger(4, len(m.subject)+1)
	if m.anchored {
		limit = min(limit, 1)
	}
	out, copied, count := f.newBuffer(), 0, 0
	for from := 0; count < limit && m.find(from); count++ {
		out.add(m.subject[copied:m.start])
		m.substitute(out, with)
		copied, from = m.end, max(m.end, m.start+1)
	}
	out.add(m.subject[copied:])
	return f.results(out.value(), lua.LNumber(count))
}

// substitute writes the replacement for the current match.
func (m *matcher) substitute(out *buffer, with lua.LValue) {
	f := m.f
	var v lua.LValue
	switch with := with.(type) {
	case *lua.LTable:
		v = f.state.GetTable(with, m.capture(0))
	case *lua.LFunction:
		f.state.Push(with)
		f.state.Call(m.pushCaptures(1), 1)
		v = f.state.Get(-1)
		f.state.Pop(1)
	default:
		m.expand(out, plainText(with))
		return
	}
	s, ok := toString(v)
	if lua.LVIsFalse(v) {
		s = m.subject[m.start:m.end]
	} else if !ok {
		f.fail("invalid replacement value (a %s)", v.Type())
	}
	out.add(s)
}

// expand writes a template in which %0 to %9 stand for the match and its captures.
func (m *matcher) expand(out *buffer, template string) {
	for {
		literal, rest, found := strings.Cut(template, "%")
		out.add(literal)
		switch {
		case !found:
			return
		case rest == "":
			out.addBytes(0) // Lua reads the string's terminator
			return
		case rest[0] == '0':
			out.add(m.subject[m.start:m.end])
		case isDigit(rest[0]):
			out.add(plainText(m.capture(int(rest[0] - '1'))))
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}
