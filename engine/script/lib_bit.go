package script

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var bitLibrary = library{
	"tobit":   func(f frame) int { return f.bitResult(f.bits(1)) },
	"bnot":    func(f frame) int { return f.bitResult(^f.bits(1)) },
	"bswap":   func(f frame) int { return f.bitResult(bits.ReverseBytes32(f.bits(1))) },
	"band":    bitFold(func(a, b uint32) uint32 { return a & b }),
	"bor":     bitFold(func(a, b uint32) uint32 { return a | b }),
	"bxor":    bitFold(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  bitShift(func(a uint32, n int) uint32 { return a << n }),
	"rshift":  bitShift(func(a uint32, n int) uint32 { return a >> n }),
	"arshift": bitShift(func(a uint32, n int) uint32 { return uint32(int32(a) >> n) }),
	"rol":     bitShift(bits.RotateLeft32),
	"ror":     bitShift(func(a uint32, n int) uint32 { return bits.RotateLeft32(a, -n) }),
	"tohex":   bitToHex,
}

// bits rounds an argument and takes it modulo 2^32. Adding 2^52 + 2^51 leaves
// just that in the low bits of the mantissa.
func (f frame) bits(i int) uint32 { return uint32(math.Float64bits(f.number(i) + (1<<52 + 1<<51))) }

func (f frame) bitResult(v uint32) int { return f.results(lua.LNumber(int32(v))) }

func bitFold(combine func(a, b uint32) uint32) func(frame) int {
	return func(f frame) int {
		v := f.bits(1)
		for i := 2; i <= f.top(); i++ {
			v = combine(v, f.bits(i))
		}
		return f.bitResult(v)
	}
}

func bitShift(shift func(a uint32, n int) uint32) func(frame) int {
	return func(f frame) int { return f.bitResult(shift(f.bits(1), int(f.bits(2)%32))) }
}

func bitToHex(f frame) int {
	text := fmt.Sprintf("%08x", f.bits(1))
	digits := f.optionalInteger(2, len(text))
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return f.results(lua.LString(text[len(text)-min(digits, len(text)):]))
}
