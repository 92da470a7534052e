package script

import (
	"fmt"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The operators are globals whose names no script can spell.
const (
	opStore   = "(store)"   // (table, key, value)
	opConcat  = "(concat)"  // (operands...)
	opTable   = "(table)"   // (table, keyed fields, listed fields, values to append...)
	opKey     = "(key)"     // (a constructor's key)
	opClosure = "(closure)" // (function)
	opBound   = "(bound)"   // (role, a numeric loop's bound)
)

var operators = library{
	opStore:   storeOperator,
	opConcat:  concatOperator,
	opTable:   tableOperator,
	opKey:     keyOperator,
	opClosure: closureOperator,
	opBound:   boundOperator,
}

var errLongTable = &BudgetError{fmt.Sprintf("made a list of %d values or more", maxArray)}

func missingGlobal(f frame) int {
	return f.fail("Script attempted to access nonexistent global variable '%s'", f.string(2))
}

func assignGlobal(f frame) int { return f.fail(readOnlyMessage) }

func storeOperator(f frame) int {
	target, key, v := f.arg(1), f.arg(2), f.arg(3)
	for range lua.MaxTableGetLoop {
		t, ok := target.(*lua.LTable)
		if !ok {
			return f.fail("attempt to index a %s value with key '%.80s'", target.Type(), plainText(key))
		}
		if _, ok := f.readOnly[t]; ok {
			return f.fail(readOnlyMessage)
		}
		target = lua.LNil
		if t.Metatable != lua.LNil && t.RawGet(key) == lua.LNil {
			target = f.state.GetMetaField(t, "__newindex")
		}
		switch target.Type() {
		case lua.LTNil:
			f.rawSet(t, key, v)
			return 0
		case lua.LTFunction:
			f.call(target, t, key, v)
			return 0
		default:
		}
	}
	return f.fail("loop in settable")
}

// arrayIndex checks a key, and returns it as an integer if it is one from 1 to
// maxArray, or else 0.
func (f frame) arrayIndex(key lua.LValue) int {
	if key == lua.LNil {
		f.fail("table index is nil")
	}
	n, _ := key.(lua.LNumber)
	if math.IsNaN(float64(n)) {
		f.fail("table index is NaN")
	}
	if n >= 1 && n <= maxArray && n == lua.LNumber(int(n)) {
		return int(n)
	}
	return 0
}

// rawSet stores into a writable table and charges for its growth.
func (f frame) rawSet(t *lua.LTable, key, v lua.LValue) {
	i := f.arrayIndex(key)
	switch {
	case t.RawGet(key) != lua.LNil:
	case v == lua.LNil:
		return
	case i == maxArray && index(t, i-1) != lua.LNil:
		f.stop(errLongTable) // its length would be wrong from here on
	case i == 0 || i == maxArray:
		f.spend(fieldCost)
	case i == 1 || index(t, i-1) != lua.LNil:
		f.spend(slotCost)
	default:
		f.spend(max(i-t.Len(), 1) * slotCost)
	}
	t.RawSet(key, v)
}

func tableOperator(f frame) int {
	const fixed = 3
	t, keyed, listed, more := f.table(), f.integer(2), f.integer(3), f.top()-fixed
	f.spend(tableCost + keyed*fieldCost + (listed+more)*slotCost)
	for i := 1; i <= more; i++ {
		t.RawSetInt(listed+i, f.arg(fixed+i))
	}
	return f.results(t)
}

func keyOperator(f frame) int {
	f.spend(f.arrayIndex(f.arg(1)) * slotCost)
	return 1
}

func closureOperator(f frame) int {
	f.spend(closureCost + len(f.callable(1).Upvalues)*upvalueCost)
	return 1
}

func boundOperator(f frame) int {
	n, ok := toNumber(f.arg(2))
	if !ok {
		return f.fail("'for' %s must be a number", f.string(1))
	}
	return f.results(lua.LNumber(n))
}

func concatOperator(f frame) int {
	if s, ok := f.join(1, f.top()); ok {
		return f.results(s)
	}
	for right := f.top(); right > 1; right-- {
		v, ok := f.join(right-1, right)
		if !ok {
			v = f.binaryMetamethod("__concat", "concatenate", f.arg(right-1), f.arg(right), lua.LVCanConvToString)
		}
		f.state.Replace(right-1, v)
	}
	return f.results(f.arg(1))
}

// join concatenates the arguments first to last, if they are all strings or numbers.
func (f frame) join(first, last int) (lua.LValue, bool) {
	parts, size := make([]string, 0, 8), 0
	for i := first; i <= last; i++ {
		s, ok := toString(f.arg(i))
		if !ok {
			return nil, false
		}
		parts, size = append(parts, s), size+len(s)
	}
	f.spend(stringCost + size)
	return lua.LString(strings.Join(parts, "")), true
}

// binaryMetamethod handles two operands of which at least one is not fit.
func (f frame) binaryMetamethod(event, verb string, a, b lua.LValue, fit func(lua.LValue) bool) lua.LValue {
	for _, operand := range []lua.LValue{a, b} {
		if operand.Type() != lua.LTTable {
			continue
		}
		if handler := f.state.GetMetaField(operand, event); handler != lua.LNil {
			return f.call(handler, a, b)
		}
	}
	if fit(a) {
		a = b
	}
	f.fail("attempt to %s a %s value", verb, a.Type())
	return nil
}

// stringArithmetic returns metamethods for strings. Left to itself, gopher-lua
// would read "010" as octal.
func stringArithmetic() library {
	numeric := func(v lua.LValue) bool {
		_, ok := toNumber(v)
		return ok
	}
	methods := library{}
	for event, compute := range map[string]func(a, b float64) float64{
		"__add": func(a, b float64) float64 { return a + b },
		"__sub": func(a, b float64) float64 { return a - b },
		"__mul": func(a, b float64) float64 { return a * b },
		"__div": func(a, b float64) float64 { return a / b },
		"__mod": func(a, b float64) float64 { return a - math.Floor(a/b)*b },
		"__pow": math.Pow,
		"__unm": func(a, _ float64) float64 { return -a },
	} {
		methods[event] = func(f frame) int {
			left, right := f.arg(1), f.arg(f.top())
			a, okA := toNumber(left)
			b, okB := toNumber(right)
			if !okA || !okB {
				return f.results(f.binaryMetamethod(event, "perform arithmetic on", left, right, numeric))
			}
			return f.results(lua.LNumber(compute(a, b)))
		}
	}
	return methods
}
