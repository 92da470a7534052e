package script

import (
	"fmt"
	"iter"
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A frame is one call from Lua to a library function. Its accessors convert and
// complain as Lua 5.1 does, and its constructors charge the budget.
type frame struct {
	state *lua.LState
	*machine
	name string
}

func (f frame) top() int             { return f.state.GetTop() }
func (f frame) arg(i int) lua.LValue { return f.state.Get(i) }

// results pushes a function's results and counts them.
func (f frame) results(values ...lua.LValue) int {
	for _, v := range values {
		f.state.Push(v)
	}
	return len(values)
}

// call calls a function for one result.
func (f frame) call(function lua.LValue, args ...lua.LValue) lua.LValue {
	f.work(1)
	f.state.Push(function)
	f.state.Call(f.results(args...), 1)
	result := f.state.Get(-1)
	f.state.Pop(1)
	return result
}

// raise raises any value as an error. Like fail and badArgument, it does not
// return: it has a result so that callers can end on it.
func (f frame) raise(failure lua.LValue) int {
	f.raising = true
	f.state.Error(failure, 0)
	return 0
}

// where is the prefix that blames a level of the call stack for an error.
func (f frame) where(level int) string {
	if source, line := position(f.state, level); line > 0 {
		return fmt.Sprintf("%s:%d: ", source, line)
	}
	return ""
}

func (f frame) fail(format string, args ...any) int {
	return f.raise(lua.LString(f.where(1) + fmt.Sprintf(format, args...)))
}

func (f frame) badArgument(i int, why string) int {
	return f.fail("bad argument #%d to '%s' (%s)", i, f.name, why)
}

func (f frame) badType(i int, want string) {
	got := "no value"
	if i <= f.top() {
		got = f.arg(i).Type().String()
	}
	f.badArgument(i, want+" expected, got "+got)
}

func (f frame) value(i int) lua.LValue {
	if i > f.top() {
		f.badArgument(i, "value expected")
	}
	return f.arg(i)
}

func (f frame) string(i int) string {
	s, ok := toString(f.arg(i))
	if !ok {
		f.badType(i, "string")
	}
	return s
}

func (f frame) optionalString(i int, otherwise string) string {
	if f.arg(i) == lua.LNil {
		return otherwise
	}
	return f.string(i)
}

func (f frame) number(i int) float64 {
	n, ok := toNumber(f.arg(i))
	if !ok {
		f.badType(i, "number")
	}
	return n
}

// integer keeps its result small enough that adding two cannot overflow.
func (f frame) integer(i int) int {
	const limit = 1 << 60
	return int(max(-limit, min(truncate(f.number(i)), limit)))
}

func (f frame) optionalInteger(i, otherwise int) int {
	if f.arg(i) == lua.LNil {
		return otherwise
	}
	return f.integer(i)
}

// table returns the first argument: no function takes a table anywhere else.
func (f frame) table() *lua.LTable {
	t, ok := f.arg(1).(*lua.LTable)
	if !ok {
		f.badType(1, "table")
	}
	return t
}

const readOnlyMessage = "Attempt to modify a readonly table"

func (f frame) writableTable() *lua.LTable {
	t := f.table()
	if _, ok := f.readOnly[t]; ok {
		f.raise(lua.LString(readOnlyMessage))
	}
	return t
}

func (f frame) callable(i int) *lua.LFunction {
	function, ok := f.arg(i).(*lua.LFunction)
	if !ok {
		f.badType(i, "function")
	}
	return function
}

// maxResults is how many arguments and results a library function may have in all.
const maxResults = 8000

// reserve fails unless the function may push n more results.
func (f frame) reserve(n int, message string) {
	if n > maxResults-f.top() {
		f.fail("%s", message)
	}
	f.work(n)
}

func (f frame) newString(b []byte) lua.LValue {
	f.spend(stringCost + len(b))
	return lua.LString(b)
}

// newTable returns a table with room for a list of n values.
func (f frame) newTable(n int) *lua.LTable {
	if n >= maxArray {
		f.stop(errLongTable)
	}
	f.spend(tableCost + n*slotCost)
	return f.state.CreateTable(n, 1)
}

// record returns a table with one field.
func (f frame) record(key string, v lua.LValue) *lua.LTable {
	t := f.newTable(0)
	f.rawSet(t, lua.LString(key), v)
	return t
}

func (f frame) stringTable(values [][]byte) *lua.LTable {
	t := f.newTable(len(values))
	for i, v := range values {
		t.RawSetInt(i+1, f.newString(v))
	}
	return t
}

// index returns t[i], ignoring metatables.
func index(t *lua.LTable, i int) lua.LValue {
	if i < 1 || i >= maxArray {
		return t.RawGet(lua.LNumber(i))
	}
	return t.RawGetInt(i)
}

// entries yields a table's keys and values in the order of next.
func (f frame) entries(t *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(k, v lua.LValue) bool) {
		f.work(1)
		for k, v := t.Next(lua.LNil); k != lua.LNil && yield(k, v); k, v = t.Next(k) {
			f.work(1)
		}
	}
}

func (f frame) count(t *lua.LTable) (n int) {
	for range f.entries(t) {
		n++
	}
	return n
}

// listShape counts the keys of a table and finds the largest, if they are all
// positive integers.
func (f frame) listShape(t *lua.LTable) (count, largest int, ok bool) {
	for k := range f.entries(t) {
		n, _ := k.(lua.LNumber)
		if n < 1 || n > math.MaxInt32 || n != lua.LNumber(int(n)) {
			return 0, 0, false
		}
		count, largest = count+1, max(largest, int(n))
	}
	return count, largest, true
}

// A buffer builds a string, charging the budget as it grows.
type buffer struct {
	budget *budget
	text   strings.Builder
}

func (f frame) newBuffer() *buffer { return &buffer{budget: &f.budget} }

func (b *buffer) grow(n int) {
	b.budget.work(1)
	if b.text.Cap()-b.text.Len() < n {
		n = max(n, 32)
		b.budget.spend(2*b.text.Cap() + n)
		b.text.Grow(n)
	}
}

func (b *buffer) add(s string) {
	b.grow(len(s))
	b.text.WriteString(s)
}

func (b *buffer) addBytes(p ...byte) {
	b.grow(len(p))
	b.text.Write(p)
}

func (b *buffer) value() lua.LValue { return lua.LString(b.text.String()) }
