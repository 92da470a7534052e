package script

import (
	"iter"

	lua "github.com/yuin/gopher-lua"
)

var coroutineLibrary = library{
	"create":  func(f frame) int { return f.results(f.newCoroutine().state) },
	"resume":  coroutineResume,
	"running": coroutineRunning,
	"status":  func(f frame) int { return f.results(lua.LString(f.coroutine(1).status)) },
	"wrap":    coroutineWrap,
	"yield":   coroutineYield,
}

const (
	statusSuspended = "suspended"
	statusRunning   = "running"
	statusNormal    = "normal" // it has resumed another
	statusDead      = "dead"
)

// A coroutine is a protected call on a Go coroutine. gopher-lua's own lose
// values when a yield is a tail call or is resumed with too few of them.
// Values pass in both directions on the stack of state.
type coroutine struct {
	state   *lua.LState // also what the script holds
	status  string
	failure lua.LValue // nil unless it died of an error
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	release func()
}

func (f frame) newCoroutine() *coroutine {
	body := f.callable(1)
	if body.IsG {
		f.badArgument(1, "Lua function expected")
	}
	f.spend(coroutineCost)
	co := &coroutine{state: f.newState(coroutineStacks), status: statusSuspended}
	co.state.Push(f.enter)
	co.state.Push(body)
	co.next, co.release = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		co.failure, _ = f.protect(co.state, co.state.GetTop()-1)
	})
	if f.coroutines == nil {
		f.coroutines = map[*lua.LState]*coroutine{}
	}
	f.coroutines[co.state] = co
	return co
}

func (f frame) coroutine(i int) *coroutine {
	state, ok := f.arg(i).(*lua.LState)
	if !ok {
		f.badArgument(i, "coroutine expected")
	}
	return f.coroutines[state]
}

// resume passes a coroutine the arguments from first on, and puts in their
// place what it yields or returns. It returns nil, or else an error.
func (f frame) resume(co *coroutine, first int) (failure lua.LValue) {
	if co.status != statusSuspended {
		return lua.LString("cannot resume " + co.status + " coroutine")
	}
	f.nest()
	f.transfer(f.state, co.state, f.top()-first+1)
	resumer := f.running
	if resumer != nil {
		resumer.status = statusNormal
	}
	f.running, co.status = co, statusRunning
	_, yielded := co.next()
	f.running, co.status = resumer, statusDead
	if yielded {
		co.status = statusSuspended
	}
	if resumer != nil {
		resumer.status = statusRunning
	}
	f.nesting--
	f.check()
	f.transfer(co.state, f.state, co.state.GetTop())
	return co.failure
}

func coroutineResume(f frame) int {
	if failure := f.resume(f.coroutine(1), 2); failure != nil {
		return f.results(lua.LFalse, failure)
	}
	f.state.Replace(1, lua.LTrue)
	return f.top()
}

func coroutineWrap(f frame) int {
	co := f.newCoroutine()
	return f.results(f.function("wrap", func(f frame) int {
		failure := f.resume(co, 1)
		if text, ok := failure.(lua.LString); ok {
			return f.fail("%s", string(text))
		} else if failure != nil {
			return f.raise(failure)
		}
		return f.top()
	}))
}

func coroutineRunning(f frame) int {
	if f.running == nil {
		return f.results(lua.LNil)
	}
	return f.results(f.running.state)
}

func coroutineYield(f frame) int {
	co := f.running
	if co == nil || co.state != f.state {
		return f.raise(lua.LString("attempt to yield across metamethod/C-call boundary"))
	}
	if !co.yield(struct{}{}) {
		unwind(lua.LNil) // the script has ended
	}
	return f.top()
}
