package script

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

var msgpackLibrary = library{
	"pack":         msgpackPack,
	"unpack":       func(f frame) int { return f.unpackMessages(0, 0) },
	"unpack_one":   func(f frame) int { return f.unpackMessages(1, f.optionalInteger(2, 0)) },
	"unpack_limit": func(f frame) int { return f.unpackMessages(f.integer(2), f.optionalInteger(3, 0)) },
}

// MessagePack's type bytes. A family of widths that double has consecutive bytes.
const (
	packFixMap   = 0x80
	packFixArray = 0x90
	packFixStr   = 0xa0
	packNil      = 0xc0
	packFalse    = 0xc2
	packTrue     = 0xc3
	packFloat32  = 0xca
	packFloat64  = 0xcb
	packUint8    = 0xcc
	packInt8     = 0xd0
	packStr8     = 0xd9
	packArray16  = 0xdc
	packMap16    = 0xde
	packNegative = 0xe0
)

// maxPackDepth is the nesting beyond which Redis packs a table as nil.
const maxPackDepth = 16

type packer struct {
	f   frame
	out *buffer
}

func msgpackPack(f frame) int {
	if f.top() == 0 {
		return f.badArgument(0, "MessagePack pack needs input.")
	}
	p := packer{f, f.newBuffer()}
	for i := 1; i <= f.top(); i++ {
		p.value(f.arg(i), 0)
	}
	return f.results(p.out.value())
}

func (p *packer) value(v lua.LValue, depth int) {
	switch v := v.(type) {
	case lua.LString:
		p.sized(uint64(len(v)), packFixStr, 32, packStr8, 1)
		p.out.add(string(v))
	case lua.LNumber:
		p.number(float64(v))
	case lua.LBool:
		if v {
			p.out.addBytes(packTrue)
		} else {
			p.out.addBytes(packFalse)
		}
	case *lua.LTable:
		p.table(v, depth)
	default:
		p.out.addBytes(packNil)
	}
}

// sized writes n within the type byte fixed if it is below limit, and otherwise
// with the narrowest type of the family that starts with kind, of that width.
func (p *packer) sized(n uint64, fixed byte, limit uint64, kind byte, width int) {
	if n < limit {
		p.out.addBytes(fixed | byte(n))
		return
	}
	for n>>(8*width) != 0 {
		kind, width = kind+1, width*2
	}
	p.fixed(kind, n, width)
}

func (p *packer) fixed(kind byte, n uint64, width int) {
	p.out.addBytes(kind)
	p.out.addInteger(n, width, true)
}

func (p *packer) number(n float64) {
	switch i := truncate(n); {
	case float64(i) != n && float64(float32(n)) == n:
		p.fixed(packFloat32, uint64(math.Float32bits(float32(n))), 4)
	case float64(i) != n:
		p.fixed(packFloat64, math.Float64bits(n), 8)
	case i >= 0:
		p.sized(uint64(i), 0, packFixMap, packUint8, 1)
	case i >= -32:
		p.out.addBytes(byte(i))
	default:
		kind, width := byte(packInt8), 1
		for i>>(8*width-1) != -1 {
			kind, width = kind+1, width*2
		}
		p.fixed(kind, uint64(i), width)
	}
}

func (p *packer) table(t *lua.LTable, depth int) {
	if depth == maxPackDepth {
		p.out.addBytes(packNil)
		return
	}
	if count, largest, ok := p.f.listShape(t); ok && count == largest {
		p.sized(uint64(count), packFixArray, 16, packArray16, 2)
		for i := range count {
			p.value(index(t, i+1), depth+1)
		}
		return
	}
	p.sized(uint64(p.f.count(t)), packFixMap, 16, packMap16, 2)
	for k, v := range p.f.entries(t) {
		p.value(k, depth+1)
		p.value(v, depth+1)
	}
}

type unpacker struct {
	f    frame
	rest string
}

// unpackMessages returns up to limit values that start at offset, preceded by
// the next offset or -1. With neither limit nor offset it returns all values alone.
func (f frame) unpackMessages(limit, offset int) int {
	s := f.string(1)
	if offset < 0 || limit < 0 {
		return f.fail("Invalid request to unpack with offset of %d and limit of %d.", offset, len(s))
	}
	if offset > len(s) {
		return f.fail("Start offset %d greater than input length %d.", offset, len(s))
	}
	all := limit == 0 && offset == 0
	f.state.SetTop(0)
	u := unpacker{f, s[offset:]}
	for u.rest != "" && (all || f.top() < limit) {
		f.reserve(1, "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		f.state.Push(u.value(0))
	}
	if !all {
		next := len(s) - len(u.rest)
		if u.rest == "" {
			next = -1
		}
		f.state.Insert(lua.LNumber(next), 1)
	}
	return f.top()
}

func (u *unpacker) take(n uint64) string {
	if n > uint64(len(u.rest)) {
		u.f.fail("Missing bytes in input.")
	}
	s := u.rest[:n]
	u.rest = u.rest[n:]
	return s
}

func (u *unpacker) unsigned(width uint64) uint64 { return readInteger(u.take(width), true) }

func (u *unpacker) value(depth int) lua.LValue {
	if depth > maxValueDepth {
		u.f.stop(errTooDeep)
	}
	u.f.work(1)
	switch kind := u.take(1)[0]; {
	case kind < packFixMap || kind >= packNegative:
		return lua.LNumber(int8(kind))
	case kind < packFixArray:
		return u.table(uint64(kind-packFixMap), true, depth)
	case kind < packFixStr:
		return u.table(uint64(kind-packFixArray), false, depth)
	case kind < packNil:
		return lua.LString(u.take(uint64(kind - packFixStr)))
	case kind == packNil:
		return lua.LNil
	case kind == packFalse || kind == packTrue:
		return lua.LBool(kind == packTrue)
	case kind == packFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.unsigned(4))))
	case kind == packFloat64:
		return lua.LNumber(math.Float64frombits(u.unsigned(8)))
	case kind-packUint8 < 4:
		return lua.LNumber(u.unsigned(1 << (kind - packUint8)))
	case kind-packInt8 < 4:
		width := 1 << (kind - packInt8)
		return lua.LNumber(signExtend(u.unsigned(uint64(width)), width))
	case kind-packStr8 < 3:
		return lua.LString(u.take(u.unsigned(1 << (kind - packStr8))))
	case kind-packArray16 < 2:
		return u.table(u.unsigned(2<<(kind-packArray16)), false, depth)
	case kind-packMap16 < 2:
		return u.table(u.unsigned(2<<(kind-packMap16)), true, depth)
	}
	u.f.fail("Bad data format in input.")
	return nil
}

func (u *unpacker) table(n uint64, keyed bool, depth int) lua.LValue {
	t := u.f.newTable(0)
	for i := range n {
		key := lua.LValue(lua.LNumber(i + 1))
		if keyed {
			key = u.value(depth + 1)
		}
		u.f.rawSet(t, key, u.value(depth+1))
	}
	return t
}
