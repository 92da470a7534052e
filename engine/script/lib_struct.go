package script

import (
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var structLibrary = library{"pack": structPack, "size": structSize, "unpack": structUnpack}

// addInteger writes the low width bytes of n.
func (b *buffer) addInteger(n uint64, width int, bigEndian bool) {
	for i := range width {
		if bigEndian {
			i = width - 1 - i
		}
		b.addBytes(byte(n >> (8 * i)))
	}
}

func readInteger(s string, bigEndian bool) (n uint64) {
	for i := range len(s) {
		if !bigEndian {
			i = len(s) - 1 - i
		}
		n = n<<8 | uint64(s[i])
	}
	return n
}

func signExtend(n uint64, width int) int64 {
	unused := max(64-8*width, 0)
	return int64(n<<unused) >> unused
}

// A layout walks the format that is a struct function's first argument. Sizes
// and byte order are those of x86-64 on every architecture.
type layout struct {
	f         frame
	rest      string
	bigEndian bool
	alignment int

	// The current field.
	kind byte
	size int
}

func (f frame) layout() layout { return layout{f: f, rest: f.string(1), alignment: 1} }

var fieldSizes = [256]int{'b': 1, 'B': 1, 'x': 1, 'h': 2, 'H': 2, 'f': 4, 'l': 8, 'L': 8, 'T': 8, 'd': 8}

// next moves to the next field, if there is one.
func (l *layout) next() bool {
	const widestInteger = 32
	for l.rest != "" {
		l.f.work(1)
		l.kind, l.rest = l.rest[0], l.rest[1:]
		switch l.size = fieldSizes[l.kind]; l.kind {
		case ' ':
		case '<', '>':
			l.bigEndian = l.kind == '>'
		case '!':
			if l.alignment = l.number(8); l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
				l.f.fail("alignment %d is not a power of 2", l.alignment)
			}
		case 'i', 'I':
			if l.size = l.number(4); l.size > widestInteger {
				l.f.fail("integral size %d is larger than limit of %d", l.size, widestInteger)
			}
			return true
		case 'c':
			l.size = l.number(1)
			return true
		default:
			if l.size == 0 && l.kind != 's' {
				l.f.badArgument(1, fmt.Sprintf("invalid format option '%c'", l.kind))
			}
			return true
		}
	}
	return false
}

func (l *layout) number(otherwise int) (n int) {
	if l.rest == "" || !isDigit(l.rest[0]) {
		return otherwise
	}
	for ; l.rest != "" && isDigit(l.rest[0]); l.rest = l.rest[1:] {
		if n = n*10 + int(l.rest[0]-'0'); n > math.MaxInt32 {
			l.f.fail("integral size overflow")
		}
	}
	return n
}

// padding is how many bytes precede the current field if it comes at offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.kind == 'c' {
		return 0
	}
	return -offset & (min(l.size, l.alignment) - 1)
}

func structPack(f frame) int {
	out, arg := f.newBuffer(), 1
	for l := f.layout(); l.next(); {
		out.addInteger(0, l.padding(out.text.Len()), false)
		if l.kind == 'x' {
			out.addBytes(0)
			continue
		}
		switch arg++; l.kind {
		case 'f':
			out.addInteger(uint64(math.Float32bits(float32(f.number(arg)))), l.size, l.bigEndian)
		case 'd':
			out.addInteger(math.Float64bits(f.number(arg)), l.size, l.bigEndian)
		case 's':
			out.add(f.string(arg))
			out.addBytes(0)
		case 'c':
			s := f.string(arg)
			if len(s) < l.size {
				return f.badArgument(arg+1, "string too short")
			}
			if l.size > 0 {
				s = s[:l.size]
			}
			out.add(s)
		default:
			out.addInteger(unsigned(f.number(arg)), l.size, l.bigEndian)
		}
	}
	return f.results(out.value())
}

func structUnpack(f frame) int {
	l, data, at := f.layout(), f.string(2), f.optionalInteger(3, 1)-1
	if at < 0 {
		return f.badArgument(3, "offset must be 1 or greater")
	}
	f.state.SetTop(0)
	take := func(n int) string {
		if n < 0 || n > len(data)-at {
			f.badArgument(2, "data string too short")
		}
		at += n
		return data[at-n : at]
	}
	for l.next() {
		f.reserve(1, "stack overflow (too many results)")
		at += l.padding(at)
		switch field := take(l.size); l.kind {
		case 'x':
		case 's':
			n := strings.IndexByte(data[at:], 0)
			if n < 0 {
				return f.fail("unfinished string in data")
			}
			f.state.Push(lua.LString(take(n + 1)[:n]))
		case 'c':
			if l.size == 0 {
				n, ok := toNumber(f.arg(-1))
				if !ok {
					return f.fail("format 'c0' needs a previous size")
				}
				f.state.Pop(1)
				field = take(int(truncate(n)))
			}
			f.state.Push(lua.LString(field))
		default:
			f.state.Push(l.decode(field))
		}
	}
	f.state.Push(lua.LNumber(at + 1))
	return f.top()
}

func (l *layout) decode(field string) lua.LNumber {
	switch n := readInteger(field, l.bigEndian); l.kind {
	case 'f':
		return lua.LNumber(math.Float32frombits(uint32(n)))
	case 'd':
		return lua.LNumber(math.Float64frombits(n))
	case 'b', 'h', 'i', 'l':
		return lua.LNumber(signExtend(n, l.size))
	default:
		return lua.LNumber(n)
	}
}

func structSize(f frame) int {
	size := 0
	for l := f.layout(); l.next(); size += l.padding(size) + l.size {
		if l.kind == 's' {
			return f.badArgument(1, "option 's' has no fixed size")
		}
		if l.kind == 'c' && l.size == 0 {
			return f.badArgument(1, "option 'c0' has no fixed size")
		}
	}
	return f.results(lua.LNumber(size))
}
