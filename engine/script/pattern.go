package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures = 32
	// maxBacktracking bounds the matcher's recursion, which is one level for
	// each capture or repetition in the pattern.
	maxBacktracking = 5000
)

// The length of a capture that has none.
const (
	captureOpen     = -1
	capturePosition = -2
)

// A matcher matches a Lua pattern by backtracking. It charges for every step,
// which gopher-lua's own matcher gives no way to do.
type matcher struct {
	f                frame
	subject, pattern string
	anchored         bool

	start, end int // of the last match
	captures   [maxCaptures]struct{ start, length int }
	count      int
	depth      int
}

// find looks for the first match at or after from.
func (m *matcher) find(from int) bool {
	for m.start = from; m.start <= len(m.subject); m.start++ {
		m.count = 0
		if m.try(m.start, m.pattern) {
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

// capture returns capture i; a pattern with none has the whole match as its first.
func (m *matcher) capture(i int) lua.LValue {
	if i == 0 && m.count == 0 {
		return lua.LString(m.subject[m.start:m.end])
	}
	if i >= m.count {
		m.f.fail("invalid capture index")
	}
	c := m.captures[i]
	switch c.length {
	case captureOpen:
		m.f.fail("unfinished capture")
	case capturePosition:
		return lua.LNumber(c.start + 1)
	}
	return lua.LString(m.subject[c.start : c.start+c.length])
}

// pushCaptures pushes every capture, but no fewer than least, and counts them.
func (m *matcher) pushCaptures(least int) int {
	n := max(m.count, least)
	for i := range n {
		m.f.state.Push(m.capture(i))
	}
	return n
}

// try reports whether pattern p matches at position at, and if so sets m.end.
func (m *matcher) try(at int, p string) bool {
	if m.depth++; m.depth > maxBacktracking {
		m.f.stop(errTooDeep)
	}
	ok := m.match(at, p)
	m.depth--
	return ok
}

func (m *matcher) match(at int, p string) bool {
	for ; p != ""; m.f.work(1) {
		switch {
		case p[0] == '(':
			return m.open(at, p[1:])
		case p[0] == ')':
			return m.close(at, p[1:])
		case p == "$":
			m.end = at
			return at == len(m.subject)
		case len(p) > 1 && p[0] == '%' && (p[1] == 'b' || p[1] == 'f' || isDigit(p[1])):
			if at, p = m.special(at, p); at < 0 {
				return false
			}
			continue
		}
		class, rest := m.cutClass(p)
		if rest != "" && strings.IndexByte("?*+-", rest[0]) >= 0 {
			return m.repeat(at, class, rest[0], rest[1:])
		}
		if !m.accepts(at, class) {
			return false
		}
		at, p = at+1, rest
	}
	m.end = at
	return true
}

func (m *matcher) repeat(at int, class string, quantifier byte, rest string) bool {
	if quantifier == '-' {
		for ; !m.try(at, rest); at++ {
			if !m.accepts(at, class) {
				return false
			}
		}
		return true
	}
	end := at
	for (quantifier != '?' || end == at) && m.accepts(end, class) {
		end++
	}
	if quantifier == '+' {
		at++
	}
	for ; end >= at; end-- {
		if m.try(end, rest) {
			return true
		}
	}
	return false
}

func (m *matcher) open(at int, p string) bool {
	if m.count == maxCaptures {
		m.f.fail("too many captures")
	}
	c := &m.captures[m.count]
	c.start, c.length = at, captureOpen
	if rest, ok := strings.CutPrefix(p, ")"); ok {
		c.length, p = capturePosition, rest
	}
	m.count++
	if m.try(at, p) {
		return true
	}
	m.count--
	return false
}

func (m *matcher) close(at int, p string) bool {
	for i := m.count - 1; i >= 0; i-- {
		if c := &m.captures[i]; c.length == captureOpen {
			c.length = at - c.start
			if m.try(at, p) {
				return true
			}
			c.length = captureOpen
			return false
		}
	}
	m.f.fail("invalid pattern capture")
	return false
}

// special matches a leading %b, %f or back reference. It returns a negative
// position if that fails.
func (m *matcher) special(at int, p string) (next int, rest string) {
	kind, rest := p[1], p[2:]
	switch kind {
	case 'b':
		if len(rest) < 2 {
			m.f.fail("unbalanced pattern")
		}
		return m.balanced(at, rest[0], rest[1]), rest[2:]
	case 'f':
		if !strings.HasPrefix(rest, "[") {
			m.f.fail("missing '[' after '%%f' in pattern")
		}
		set, rest := m.cutClass(rest)
		if inSet(m.byteAt(at-1), set) || !inSet(m.byteAt(at), set) {
			return -1, ""
		}
		return at, rest
	}
	i := int(kind) - '1'
	if i < 0 || i >= m.count || m.captures[i].length == captureOpen {
		m.f.fail("invalid capture index")
	}
	c := m.captures[i]
	m.f.scan(max(c.length, 0))
	if c.length < 0 || !strings.HasPrefix(m.subject[at:], m.subject[c.start:c.start+c.length]) {
		return -1, ""
	}
	return at + c.length, rest
}

// byteAt takes the subject to have zeros on both sides.
func (m *matcher) byteAt(i int) byte {
	if i < 0 || i >= len(m.subject) {
		return 0
	}
	return m.subject[i]
}

func (m *matcher) balanced(at int, opener, closer byte) int {
	m.f.work(1)
	if at == len(m.subject) || m.subject[at] != opener {
		return -1
	}
	for depth, i := 1, at+1; i < len(m.subject); i++ {
		m.f.work(1)
		switch m.subject[i] {
		case closer:
			if depth--; depth == 0 {
				return i + 1
			}
		case opener:
			depth++
		}
	}
	return -1
}

// cutClass splits off the start of a pattern that matches one byte.
func (m *matcher) cutClass(p string) (class, rest string) {
	switch p[0] {
	case '%':
		if len(p) == 1 {
			m.f.fail("malformed pattern (ends with '%%')")
		}
		return p[:2], p[2:]
	case '[':
		first := len(p) - len(strings.TrimPrefix(p[1:], "^"))
		for i := first; i < len(p); i++ {
			if p[i] == '%' {
				i++
			} else if p[i] == ']' && i > first {
				m.f.scan(i)
				return p[:i+1], p[i+1:]
			}
		}
		m.f.fail("malformed pattern (missing ']')")
	}
	return p[:1], p[1:]
}

// accepts reports whether the subject has a byte of the class at position at.
func (m *matcher) accepts(at int, class string) bool {
	m.f.scan(len(class))
	if at == len(m.subject) {
		return false
	}
	switch c := m.subject[at]; class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(c, class[1])
	case '[':
		return inSet(c, class)
	default:
		return c == class[0]
	}
}

func inSet(c byte, set string) bool {
	items, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for items != "" {
		var found bool
		switch {
		case items[0] == '%' && len(items) > 1:
			found, items = inNamedClass(c, items[1]), items[2:]
		case len(items) > 2 && items[1] == '-':
			found, items = items[0] <= c && c <= items[2], items[3:]
		default:
			found, items = items[0] == c, items[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// inNamedClass tests c against %name. An upper-case name is the complement,
// and any other character stands for itself.
func inNamedClass(c, name byte) bool {
	var in bool
	switch name | 0x20 {
	case 'a':
		in = isLetter(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = c-'a' < 26
	case 'p':
		in = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		in = strings.IndexByte(spaces, c) >= 0
	case 'u':
		in = c-'A' < 26
	case 'w':
		in = isLetter(c) || isDigit(c)
	case 'x':
		in = isDigit(c) || (c|0x20)-'a' < 6
	case 'z':
		in = c == 0
	default:
		return c == name
	}
	return in == (name >= 'a')
}
