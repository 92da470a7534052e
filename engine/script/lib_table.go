package script

import (
	"sort"

	lua "github.com/yuin/gopher-lua"
)

var tableLibrary = library{
	"concat":   tableConcat,
	"foreach":  tableForEach,
	"foreachi": tableForEachIndex,
	"getn":     func(f frame) int { return f.results(lua.LNumber(f.table().Len())) },
	"insert":   tableInsert,
	"maxn":     tableMaxN,
	"remove":   tableRemove,
	"setn":     func(f frame) int { return f.fail("'setn' is obsolete") },
	"sort":     tableSort,
}

func tableConcat(f frame) int {
	t, separator, out := f.table(), f.optionalString(2, ""), f.newBuffer()
	first, last := f.optionalInteger(3, 1), f.optionalInteger(4, t.Len())
	for i := first; i <= last; i++ {
		s, ok := toString(index(t, i))
		if !ok {
			return f.fail("invalid value (%s) at index %d in table for 'concat'", index(t, i).Type(), i)
		}
		if i > first {
			out.add(separator)
		}
		out.add(s)
	}
	return f.results(out.value())
}

func tableForEach(f frame) int {
	t, visit := f.table(), f.callable(2)
	for k, v := range f.entries(t) {
		if result := f.call(visit, k, v); result != lua.LNil {
			return f.results(result)
		}
	}
	return 0
}

func tableForEachIndex(f frame) int {
	t, visit := f.table(), f.callable(2)
	for i := range t.Len() {
		if result := f.call(visit, lua.LNumber(i+1), index(t, i+1)); result != lua.LNil {
			return f.results(result)
		}
	}
	return 0
}

func tableInsert(f frame) int {
	t := f.writableTable()
	end := t.Len() + 1
	at := end
	switch f.top() {
	case 2:
	case 3:
		at = f.integer(2)
	default:
		return f.fail("wrong number of arguments to 'insert'")
	}
	if at < end {
		f.rawSet(t, lua.LNumber(end), index(t, end-1))
		for i := end - 1; i > max(at, 1); i-- {
			t.RawSetInt(i, t.RawGetInt(i-1))
		}
		f.work(end - max(at, 1))
	}
	f.rawSet(t, lua.LNumber(at), f.arg(f.top()))
	return 0
}

func tableMaxN(f frame) int {
	var largest lua.LNumber
	for k := range f.entries(f.table()) {
		if n, ok := k.(lua.LNumber); ok {
			largest = max(largest, n)
		}
	}
	return f.results(largest)
}

func tableRemove(f frame) int {
	t := f.writableTable()
	length := t.Len()
	at := f.optionalInteger(2, length)
	if at < 1 || at > length {
		return 0
	}
	f.scan(length - at)
	return f.results(t.Remove(at))
}

// tableSort sorts a copy, so that a comparison may do what it likes to the table.
func tableSort(f frame) int {
	t := f.writableTable()
	less := f.state.LessThan
	if f.arg(2) != lua.LNil {
		compare := f.callable(2)
		less = func(a, b lua.LValue) bool { return lua.LVAsBool(f.call(compare, a, b)) }
	}
	f.spend(t.Len() * slotCost)
	values := make([]lua.LValue, t.Len())
	for i := range values {
		values[i] = t.RawGetInt(i + 1)
	}
	sort.Slice(values, func(i, j int) bool {
		f.work(1)
		return less(values[i], values[j])
	})
	for i, v := range values {
		t.RawSetInt(i+1, v)
	}
	return 0
}
