package script

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A directive is one conversion of string.format. Its width and precision have
// at most two digits, so only %s and %q can produce much text.
type directive struct {
	flags     string
	width     int
	precision int // -1 if absent
	verb      byte
}

func stringFormat(f frame) int {
	rest, out := f.string(1), f.newBuffer()
	for arg := 2; ; {
		literal, after, found := strings.Cut(rest, "%")
		out.add(literal)
		if !found {
			return f.results(out.value())
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out.add("%")
			continue
		}
		if arg > f.top() {
			return f.badArgument(arg, "no value")
		}
		var d directive
		d, rest = f.parseDirective(after)
		f.convert(out, d, arg)
		arg++
	}
}

func (f frame) parseDirective(s string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(s, flags)
	if d.flags = s[:len(s)-len(rest)]; len(d.flags) > len(flags) {
		f.fail("invalid format (repeated flags)")
	}
	number := func() (n int) {
		for digits := 0; rest != "" && isDigit(rest[0]); digits++ {
			if digits == 2 {
				f.fail("invalid format (width or precision too long)")
			}
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	d.width, d.precision = number(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		f.fail("invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (f frame) convert(out *buffer, d directive, arg int) {
	switch d.verb {
	case 'c':
		d.pad(out, string([]byte{byte(f.integer(arg))}))
	case 'd', 'i':
		out.add(d.sprint('d', truncate(f.number(arg))))
	case 'o', 'u', 'x', 'X':
		d.flags = strings.NewReplacer("+", "", " ", "").Replace(d.flags)
		if d.verb == 'u' {
			d.verb = 'd'
		}
		out.add(d.sprint(d.verb, unsigned(f.number(arg))))
	case 'e', 'E', 'f', 'g', 'G':
		if text, ok := nonFinite(f.number(arg)); ok {
			d.pad(out, text)
			return
		}
		if d.precision < 0 {
			d.precision = 6
		}
		out.add(d.sprint(d.verb, f.number(arg)))
	case 'q':
		quote(out, f.string(arg))
	case 's':
		s := f.string(arg)
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		d.pad(out, s)
	default:
		f.fail("invalid option '%%%c' to 'format'", d.verb)
	}
}

// unsigned converts as C does, with negative numbers in two's complement.
func unsigned(n float64) uint64 {
	if n >= math.MaxInt64 && n < math.MaxUint64 {
		return uint64(n)
	}
	return uint64(truncate(n))
}

// sprint formats a number with package fmt, which agrees with C on numbers.
func (d directive) sprint(verb byte, v any) string {
	layout := "%" + d.flags
	if d.width > 0 {
		layout += strconv.Itoa(d.width)
	}
	if d.precision >= 0 {
		layout += "." + strconv.Itoa(d.precision)
	}
	return fmt.Sprintf(layout+string(verb), v)
}

// pad counts bytes, where package fmt would count runes.
func (d directive) pad(out *buffer, s string) {
	first, second := strings.Repeat(" ", max(d.width-len(s), 0)), s
	if strings.Contains(d.flags, "-") {
		first, second = second, first
	}
	out.add(first)
	out.add(second)
}

func quote(out *buffer, s string) {
	out.add(`"`)
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '\\', '\n':
			out.addBytes('\\', c)
		case '\r':
			out.add(`\r`)
		case 0:
			out.add(`\000`)
		default:
			out.addBytes(c)
		}
	}
	out.add(`"`)
}
