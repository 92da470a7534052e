package script

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func (m *machine) openMath() *lua.LTable {
	functions := library{
		"frexp": func(f frame) int {
			fraction, exponent := math.Frexp(f.number(1))
			return f.results(lua.LNumber(fraction), lua.LNumber(exponent))
		},
		"ldexp": func(f frame) int { return f.results(lua.LNumber(math.Ldexp(f.number(1), f.integer(2)))) },
		"max":   extreme(func(a, b float64) bool { return a > b }),
		"min":   extreme(func(a, b float64) bool { return a < b }),
		"modf": func(f frame) int {
			whole, fraction := math.Modf(f.number(1))
			return f.results(lua.LNumber(whole), lua.LNumber(fraction))
		},
		"random": mathRandom,
		"randomseed": func(f frame) int {
			f.seed(uint64(f.integer(1)))
			return 0
		},
	}
	for name, unary := range map[string]func(float64) float64{
		"abs": math.Abs, "acos": math.Acos, "asin": math.Asin, "atan": math.Atan, "ceil": math.Ceil,
		"cos": math.Cos, "cosh": math.Cosh, "exp": math.Exp, "floor": math.Floor, "log": math.Log,
		"log10": log10, "sin": math.Sin, "sinh": math.Sinh, "sqrt": math.Sqrt, "tan": math.Tan, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / (math.Pi / 180) },
		"rad": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		functions[name] = func(f frame) int { return f.results(lua.LNumber(unary(f.number(1)))) }
	}
	for name, binary := range map[string]func(a, b float64) float64{
		"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow,
	} {
		functions[name] = func(f frame) int { return f.results(lua.LNumber(binary(f.number(1), f.number(2)))) }
	}
	t := m.library(functions)
	t.RawSetString("huge", lua.LNumber(math.Inf(1)))
	t.RawSetString("pi", lua.LNumber(math.Pi))
	return t
}

// log10 is exact at powers of ten, where Go's falls short and miscounts digits.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); x > 0 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func extreme(beats func(a, b float64) bool) func(frame) int {
	return func(f frame) int {
		best := f.number(1)
		for i := 2; i <= f.top(); i++ {
			if n := f.number(i); beats(n, best) {
				best = n
			}
		}
		return f.results(lua.LNumber(best))
	}
}

func (m *machine) seed(seed uint64) { m.random = rand.New(rand.NewPCG(seed, 0)) }

func mathRandom(f frame) int {
	if f.random == nil {
		f.seed(rand.Uint64())
	}
	low := 1
	switch f.top() {
	case 0:
		return f.results(lua.LNumber(f.random.Float64()))
	case 1:
	case 2:
		low = f.integer(1)
	default:
		return f.fail("wrong number of arguments")
	}
	high := f.integer(f.top())
	if low > high {
		return f.badArgument(f.top(), "interval is empty")
	}
	return f.results(lua.LNumber(low + f.random.IntN(high-low+1)))
}
