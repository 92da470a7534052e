package script

import (
	"fmt"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var baseLibrary = library{
	"assert":         baseAssert,
	"collectgarbage": baseCollectGarbage,
	"error":          baseError,
	"gcinfo":         func(f frame) int { return f.results(lua.LNumber(f.spent >> 10)) },
	"getmetatable":   func(f frame) int { return f.results(f.state.GetMetatable(f.value(1))) },
	"load":           baseLoad,
	"loadstring":     func(f frame) int { return f.load(f.string(1)) },
	"next":           baseNext,
	"pcall":          basePCall,
	"rawequal":       func(f frame) int { return f.results(lua.LBool(f.value(1) == f.value(2))) },
	"rawget":         func(f frame) int { return f.results(f.table().RawGet(f.value(2))) },
	"rawset":         baseRawSet,
	"select":         baseSelect,
	"setmetatable":   baseSetMetatable,
	"tonumber":       baseToNumber,
	"tostring":       baseToString,
	"type":           func(f frame) int { return f.results(lua.LString(f.value(1).Type().String())) },
	"unpack":         baseUnpack,
	"xpcall":         baseXPCall,
}

var osLibrary = library{
	"clock": func(f frame) int { return f.results(lua.LNumber(f.elapsed().Seconds())) },
}

// openBase returns the table of globals, with the base library in it.
func (m *machine) openBase() *lua.LTable {
	globals := m.library(baseLibrary)
	globals.Metatable = m.library(library{"__index": missingGlobal})
	globals.RawSetString("_G", globals)
	globals.RawSetString("_VERSION", lua.LString("Lua 5.1"))
	iterate := func(name string, step, first lua.LValue) {
		globals.RawSetString(name, m.function(name, func(f frame) int { return f.results(step, f.table(), first) }))
	}
	iterate("pairs", globals.RawGetString("next"), lua.LNil)
	iterate("ipairs", m.function("ipairs", nextInList), lua.LNumber(0))
	return globals
}

func baseNext(f frame) int {
	k, v := f.table().Next(f.arg(2))
	if k == lua.LNil {
		return f.results(lua.LNil)
	}
	return f.results(k, v)
}

func nextInList(f frame) int {
	i := f.integer(2) + 1
	if v := index(f.table(), i); v != lua.LNil {
		return f.results(lua.LNumber(i), v)
	}
	return 0
}

func baseAssert(f frame) int {
	if lua.LVIsFalse(f.value(1)) {
		return f.fail("%s", f.optionalString(2, "assertion failed!"))
	}
	return f.top()
}

// baseCollectGarbage collects nothing: the heap is the whole server's.
func baseCollectGarbage(f frame) int {
	switch option := f.optionalString(1, "collect"); option {
	case "count":
		return f.results(lua.LNumber(f.spent) / 1024)
	case "step":
		return f.results(lua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
		return f.results(lua.LNumber(0))
	default:
		return f.badArgument(1, fmt.Sprintf("invalid option '%s'", option))
	}
}

func baseError(f frame) int {
	level := f.optionalInteger(2, 1)
	if text, ok := toString(f.arg(1)); ok && level > 0 {
		return f.raise(lua.LString(f.where(level) + text))
	}
	return f.raise(f.arg(1))
}

func baseLoad(f frame) int {
	reader, source := f.callable(1), f.newBuffer()
	for {
		piece, _ := toString(f.call(reader))
		if piece == "" {
			return f.load(source.text.String())
		}
		source.add(piece)
	}
}

func (f frame) load(source string) int {
	const compilerCost = 16 << 10
	f.spend(compilerCost + len(source)*sourceCost)
	code, err := compile([]byte(source), "[string]")
	if err != nil {
		return f.results(lua.LNil, lua.LString(err.Error()))
	}
	return f.results(f.closure(code))
}

// basePCall turns a command's error from a table into its text, as Redis does.
func basePCall(f frame) int {
	f.value(1)
	failure, failed := f.pcall(1)
	if !failed {
		f.state.Insert(lua.LTrue, 1)
		return f.top()
	}
	if t, ok := failure.(*lua.LTable); ok && lua.LVCanConvToString(t.RawGetString("err")) {
		failure = t.RawGetString("err")
	}
	return f.results(lua.LFalse, failure)
}

func baseXPCall(f frame) int {
	handler := f.value(2)
	f.state.SetTop(1)
	failure, failed := f.pcall(1)
	if !failed {
		f.state.Insert(lua.LTrue, 1)
		return f.top()
	}
	f.results(handler, failure)
	if _, failed := f.pcall(1); failed {
		return f.results(lua.LFalse, lua.LString("error in error handling"))
	}
	return f.results(lua.LFalse, f.arg(1))
}

func baseRawSet(f frame) int {
	f.rawSet(f.writableTable(), f.value(2), f.value(3))
	return f.results(f.arg(1))
}

func baseSelect(f frame) int {
	count := f.top() - 1
	if f.arg(1) == lua.LString("#") {
		return f.results(lua.LNumber(count))
	}
	i := f.integer(1)
	if i < 0 {
		i += count + 1
	}
	if i < 1 {
		return f.badArgument(1, "index out of range")
	}
	return max(count-i+1, 0)
}

func baseSetMetatable(f frame) int {
	t, meta := f.writableTable(), f.arg(2)
	if f.top() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		return f.badArgument(2, "nil or table expected")
	}
	if f.state.GetMetaField(t, "__metatable") != lua.LNil {
		return f.fail("cannot change a protected metatable")
	}
	t.Metatable = meta
	return f.results(t)
}

func baseToNumber(f frame) int {
	base := f.optionalInteger(2, 10)
	if base == 10 {
		if n, ok := toNumber(f.value(1)); ok {
			return f.results(lua.LNumber(n))
		}
		return f.results(lua.LNil)
	}
	text := strings.ToLower(strings.Trim(f.string(1), spaces))
	if base < 2 || base > 36 {
		return f.badArgument(2, "base out of range")
	}
	if base == 16 {
		text = strings.TrimPrefix(text, "0x")
	}
	if n, err := strconv.ParseUint(text, base, 64); err == nil {
		return f.results(lua.LNumber(n))
	}
	return f.results(lua.LNil)
}

func baseToString(f frame) int {
	v := f.value(1)
	if handler := f.state.GetMetaField(v, "__tostring"); handler != lua.LNil {
		return f.results(f.call(handler, v))
	}
	return f.results(lua.LString(plainText(v)))
}

func baseUnpack(f frame) int {
	t := f.table()
	first, last := f.optionalInteger(2, 1), f.optionalInteger(3, t.Len())
	count := max(last-first+1, 0)
	f.reserve(count, "too many results to unpack")
	for i := range count {
		f.state.Push(index(t, first+i))
	}
	return count
}
