package script

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const internalFault = "met an internal error"

// maxNesting bounds protected calls and coroutines within one another.
const maxNesting = 100

// The stacks of the script itself, of each protected call and of each coroutine.
var (
	mainStacks      = lua.Options{CallStackSize: 8192, RegistrySize: 1024, RegistryGrowStep: 4096, RegistryMaxSize: 1 << 17, SkipOpenLibs: true}
	protectedStacks = lua.Options{CallStackSize: 1024, RegistrySize: 256, RegistryGrowStep: 2048, RegistryMaxSize: 1 << 15}
	coroutineStacks = lua.Options{CallStackSize: 200, RegistrySize: 128, RegistryGrowStep: 512, RegistryMaxSize: 15_000}
)

// A machine is a Lua state with its libraries, reused from script to script.
// Every table that outlives a script is read-only.
type machine struct {
	budget
	meter    meter
	main     *lua.LState
	globals  *lua.LTable
	env      *lua.LTable // holds only the operators; every other name falls through to globals
	readOnly map[*lua.LTable]struct{}
	enter    *lua.LFunction // see protect
	finish   *lua.LFunction
	idle     []*lua.LState // for protected calls
	null     *lua.LUserData
	isArray  *lua.LTable // the metatable by which cjson knows an empty array

	session
}

// A session is everything that a script can change, reset after each one.
type session struct {
	request    Request
	reply      []byte
	resp3      bool // the protocol that the script chose for its calls
	errorLine  int
	raising    bool // the error on its way is a library function's, not the instruction loop's
	nesting    int
	coroutines map[*lua.LState]*coroutine
	running    *coroutine // nil on the script's own thread
	random     *rand.Rand
	json       jsonOptions
}

func newMachine() *machine {
	m := &machine{main: lua.NewState(mainStacks), readOnly: map[*lua.LTable]struct{}{}}
	m.meter = meter{context.Background(), &m.budget}
	m.main.SetContext(&m.meter)
	m.globals = m.openBase()
	for name, table := range map[string]*lua.LTable{
		"bit": m.library(bitLibrary), "cjson": m.openJSON(), "cmsgpack": m.library(msgpackLibrary),
		"coroutine": m.library(coroutineLibrary), "math": m.openMath(), "os": m.library(osLibrary), "redis": m.openRedis(),
		"string": m.openString(), "struct": m.library(structLibrary), "table": m.library(tableLibrary),
	} {
		m.globals.RawSetString(name, table)
	}
	fallThrough := m.library(library{"__newindex": assignGlobal})
	fallThrough.RawSetString("__index", m.globals)
	m.env = m.library(operators)
	m.env.Metatable = fallThrough

	onError := m.onError
	m.enter = m.main.NewFunction(func(state *lua.LState) int {
		state.Panic = onError
		state.Call(state.GetTop()-1, lua.MultRet)
		return state.GetTop()
	})
	m.finish = m.function("", runScript)
	return m
}

// A library is a set of functions by name.
type library map[string]func(frame) int

// library returns a read-only table of functions.
func (m *machine) library(functions library) *lua.LTable {
	t := m.main.CreateTable(0, len(functions))
	for name, f := range functions {
		t.RawSetString(name, m.function(name, f))
	}
	m.readOnly[t] = struct{}{}
	return t
}

func (m *machine) function(name string, f func(frame) int) *lua.LFunction {
	return m.main.NewFunction(func(state *lua.LState) int { return f(frame{state, m, name}) })
}

// closure makes compiled code callable.
func (m *machine) closure(code *lua.FunctionProto) *lua.LFunction {
	return &lua.LFunction{Env: m.env, Proto: code}
}

func (m *machine) run(code *lua.FunctionProto, q Request, l limits) ([]byte, error) {
	for _, input := range [][][]byte{q.Keys, q.Args} {
		for _, v := range input {
			l.bytes += inputAllowance * len(v)
		}
	}
	m.start(l)
	m.session = session{request: q, json: defaultJSONOptions}
	m.main.Push(m.enter)
	m.main.Push(m.finish)
	m.main.Push(m.closure(code))
	failure, failed := m.protect(m.main, 2)
	if failed && m.stopped == nil {
		m.reply = m.errorReply(failure)
	}
	for _, co := range m.coroutines {
		co.release()
	}
	reply := m.reply
	m.session = session{}
	m.globals.RawSetString("KEYS", lua.LNil)
	m.globals.RawSetString("ARGV", lua.LNil)
	if m.stopped != nil {
		return nil, m.stopped
	}
	return reply, nil
}

// runScript does all that the budget covers: passing the input, running the
// function that is its argument, and encoding the result.
func runScript(f frame) int {
	m := f.machine
	m.globals.RawSetString("KEYS", f.stringTable(m.request.Keys))
	m.globals.RawSetString("ARGV", f.stringTable(m.request.Args))
	f.state.Call(0, 1)
	m.reply = encodeReply(f, f.arg(1))
	return 0
}

func (m *machine) errorReply(failure lua.LValue) []byte {
	text := "ERR " + plainText(failure)
	if t, ok := failure.(*lua.LTable); ok {
		if text, ok = toString(t.RawGetString("err")); !ok {
			text = "ERR unknown error"
		}
	}
	return encodeError(fmt.Sprintf("%s script: %s, on @%s:%d.", text, m.request.SHA, chunkName, m.errorLine))
}

// protect calls m.enter, which is on the stack with a function and its
// arguments above it, nargs values in all. It leaves the results, or returns
// the error. m.enter is there to install onError, which PCall would replace.
func (m *machine) protect(state *lua.LState, nargs int) (failure lua.LValue, failed bool) {
	e, failed := errors.AsType[*lua.ApiError](state.PCall(nargs, lua.MultRet, nil))
	if !failed {
		return nil, false
	}
	if e.Type == lua.ApiErrorPanic && m.stopped == nil {
		// After a Go panic nothing that the script did can be trusted.
		m.stopped = &BudgetError{fmt.Sprintf("%s (%s)", internalFault, e.Object)}
	}
	return e.Object, true
}

// pcall calls the function at position first of the frame with the values after
// it, which the results then replace.
//
// The call gets a state of its own, because an error makes gopher-lua close
// every upvalue in the state, cutting the caller's closures off from its locals.
func (f frame) pcall(first int) (failure lua.LValue, failed bool) {
	f.nest()
	var state *lua.LState
	if last := len(f.idle) - 1; last >= 0 {
		state, f.idle = f.idle[last], f.idle[:last]
	} else {
		state = f.newState(protectedStacks)
	}
	nargs := f.top() - first + 1
	state.Push(f.enter)
	f.transfer(f.state, state, nargs)
	failure, failed = f.protect(state, nargs)
	f.nesting--
	f.check()
	f.transfer(state, f.state, state.GetTop())
	const keptStates = 4
	if len(f.idle) < keptStates {
		f.idle = append(f.idle, state)
	}
	return failure, failed
}

// transfer moves the top n values from one stack to another.
func (m *machine) transfer(from, to *lua.LState, n int) {
	m.work(n)
	from.XMoveTo(to, n)
}

// nest enters a protected call or a coroutine.
func (m *machine) nest() {
	if m.nesting++; m.nesting > maxNesting {
		m.stop(errTooDeep)
	}
}

// newState returns a metered state that shares the machine's globals.
func (m *machine) newState(stacks lua.Options) *lua.LState {
	state, _ := (&lua.LState{G: m.main.G, Env: m.env, Options: stacks}).NewThread()
	state.SetContext(&m.meter)
	state.Panic = m.onError
	return state
}

// unwind raises an error whose stack trace is already filled in. The one that
// gopher-lua would build has a line for every tail call ever made.
func unwind(failure lua.LValue) {
	panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: failure, StackTrace: "-"})
}

// onError runs where an error is raised, with the error on top of the stack.
func (m *machine) onError(state *lua.LState) {
	m.errorLine = 0
	for level := 0; level < 2 && m.errorLine <= 0; level++ {
		_, m.errorLine = position(state, level)
	}
	failure := state.Get(-1)
	if text, ok := failure.(lua.LString); ok {
		if m.spend(len(text)); !m.raising {
			failure = lua.LString(m.reword(string(text)))
		}
	}
	m.raising = false
	unwind(failure)
}

// position returns the place that a level of the call stack has reached. The
// line is not positive unless that level is a Lua function.
func position(state *lua.LState, level int) (source string, line int) {
	info, ok := state.GetStack(level)
	if !ok {
		return "", 0
	}
	if _, err := state.GetInfo("Sl", info, nil); err != nil {
		return "", 0
	}
	return info.Source, info.CurrentLine
}

var rewordings = []struct {
	theirs *regexp.Regexp
	ours   string
}{
	{regexp.MustCompile(`(?s)attempt to index a non-table object\((\w+)\) with key ('.*')$`), "attempt to index a $1 value with key $2"},
	{regexp.MustCompile(`attempt to call a non-function object$`), "attempt to call a value that is not a function"},
	{regexp.MustCompile(`cannot perform \w+ operation between (?:number and (\w+)|(\w+) and \w+)$`), "attempt to perform arithmetic on a $1$2 value"},
	{regexp.MustCompile(`__unm undefined$`), "attempt to negate a value that is not a number"},
	{regexp.MustCompile(`__len undefined$`), "attempt to get length of a value that is not a string or table"},
}

// reword brings an error of the instruction loop nearer to Lua's wording, and
// stops the script if the error is that a stack is full.
func (m *machine) reword(text string) string {
	if strings.HasSuffix(text, " stack overflow") || strings.HasSuffix(text, " registry overflow") {
		m.stop(errTooDeep)
	}
	const longest = 256
	if len(text) > longest {
		return text
	}
	for _, r := range rewordings {
		text = r.theirs.ReplaceAllString(text, r.ours)
	}
	return text
}
