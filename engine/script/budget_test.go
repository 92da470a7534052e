package script

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
)

var testLimits = limits{time: 20 * time.Millisecond, bytes: 4 << 20}

// stopped runs a script that must be stopped for the given reason.
func stopped(t *testing.T, r *Runner, source, reason string) {
	t.Helper()
	reply, err := r.Run(request(source, answerOK))
	if e, ok := errors.AsType[*BudgetError](err); !ok || !strings.Contains(e.reason, reason) {
		t.Errorf("%s\ngot %.200q, %v; want it stopped because it %s", source, reply, err, reason)
	}
	expect(t, r, "return 1", ":1")
}

var endlessLoops = []string{
	"while true do end",
	"local function f() return f() end f()",
	"while true do pcall(function() while true do end end) end",
	"xpcall(function() while true do end end, function() while true do end end)",
	"while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
	"local co=coroutine.wrap(function() while true do coroutine.yield() end end) while true do co() end",
	"loadstring('while true do end')()",
	"while true do redis.call('ping') end",
	"table.sort({1,2},function() while true do end end)",
	"table.foreach({1},function() while true do end end)",
	"string.find(('a'):rep(100),('a*'):rep(20)..'b')",
	"string.find(('a'):rep(1e5),'.-.-.-b')",
	"string.gsub(('('):rep(1e6),'%b()','')",
	"string.find(('a'):rep(1e6),'['..('b'):rep(1e6)..']')",
	"local a,b=('x'):rep(1e7),('x'):rep(1e7) while a<=b do end",
	"local s=('1'):rep(1e6) while true do tonumber(s) end",
	"local t={} t[1e6]=1 t[1e6]=nil while #t==0 do end",
}

func TestEndlessLoopsAreStopped(t *testing.T) {
	r := NewRunner()
	r.limits = limits{time: testLimits.time, bytes: defaultLimits.bytes}
	for _, source := range endlessLoops {
		stopped(t, r, source, "ran for more")
	}
}

const sharedTree = "local t={('x'):rep(100)} for i=1,15 do t={t,t,t,t} end "

var endlessAllocations = []string{
	"local s='x' while true do s=s..s end",
	"local s='x' while true do pcall(function() s=s..s end) end",
	"coroutine.wrap(function() local s='x' while true do s=s..s end end)()",
	"loadstring('local s=1 while true do s=s..s..s end')()",
	"return ('x'):rep(1e12)",
	"return ('xyz'):rep(2^62)",
	"local t={} for i=1,1/0 do t[i]=i end",
	"local t={} for i=1,1/0 do t[-i]=i end",
	"local t={} for i=1,1/0 do rawset(t,'k'..i,i) end",
	"local t={} while true do table.insert(t,1) end",
	"local t while true do t={t} end",
	"local t while true do t={t} t.x=1 end",
	"local t while true do t={t,[2e6]=1} end",
	"local t while true do t={t} t[2e6]=1 end",
	"local t while true do t={t,unpack({},1,7000)} end",
	"local f while true do local g=f f=function() return g end end",
	"local t={} for i=1,1/0 do t[i]=coroutine.create(function() end) end",
	"local t={} for i=1,1/0 do t[i]=loadstring('return') end",
	"local t={} for i=1,1/0 do t[i]=redis.call('ping') end",
	"local s,t=('x'):rep(1e6),{} for i=1,1e4 do t[i]=s end return table.concat(t)",
	"local s,t=('x'):rep(1e6),{} for i=1,5e3 do t[i]=s end return redis.call(unpack(t))",
	"local s,t=('x'):rep(1e6),{} for i=1,1/0 do t[i]=s:upper() end",
	"local s,t=('x'):rep(1e6),{} for i=1,1/0 do t[i]=select(2,pcall(function() return t.x[s] end)) end",
	"local s=('x'):rep(1e5) return s:gsub('.',s)",
	"local s='x' while true do s=string.format('%99s%s',s,s) end",
	"local s='x' while true do s=struct.pack('ss',s,s) end",
	"load(function() return ('-'):rep(100) end)",
	"cjson.encode_sparse_array(false,0) return cjson.encode({[2e9]=1})",
	"return cjson.decode('['..('[],'):rep(1e6)..'1]')",
	"return cmsgpack.unpack('\\221\\0\\255\\0\\0'..('\\144'):rep(1e6))",
	sharedTree + "return t",
	sharedTree + "return cjson.encode(t)",
	sharedTree + "return cmsgpack.pack(t)",
}

func TestEndlessAllocationIsStopped(t *testing.T) {
	r := NewRunner()
	r.limits = limits{time: time.Minute, bytes: testLimits.bytes}
	for _, source := range endlessAllocations {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		stopped(t, r, source, "allocated more")
		runtime.ReadMemStats(&after)
		// This counts garbage, and the fresh machine for the next script.
		if used := int(after.TotalAlloc - before.TotalAlloc); used > 6*r.limits.bytes {
			t.Errorf("%s\nallocated %d MiB", source, used>>20)
		}
	}
}

func TestEndlessNestingIsStopped(t *testing.T) {
	r := NewRunner()
	r.limits.time = time.Minute
	for _, source := range []string{
		"local function f() return 1+f() end f()",
		"local function f() return 1+f() end pcall(f)",
		"local function f() return 1+f() end coroutine.resume(coroutine.create(f))",
		"local function f() pcall(f) end f()",
		"local function f() coroutine.wrap(f)() end f()",
		"local function f() xpcall(error,f) end f()",
		"local function f(...) return f(1,...,...) or f(...) end f(unpack({},1,5000))",
		"local function f() string.gsub('x','x',f) end f()",
		"return setmetatable({},{__index=function(t,k) return t[k]..'' end}).x",
		"local t={} t[1]=t return t",
		"local t={} t.map={t} return t",
		"cmsgpack.unpack(('\\145'):rep(1e6))",
		"string.find(('a'):rep(1e6),('a?'):rep(1e6))",
	} {
		stopped(t, r, source, "nested too deeply")
	}
}

func TestLargeHonestScriptsFit(t *testing.T) {
	r := NewRunner()
	r.limits.time = time.Minute // a loaded test machine says nothing about the time limit
	expect(t, r, "local t={} for i=1,5e4 do t[i]={id='job:'..i,n=i} end return #cmsgpack.unpack(cmsgpack.pack(t))", ":50000")
	expect(t, r, "local s='' for i=1,3000 do s=s..'0123456789' end return #s", ":30000")

	r.limits.bytes = 1 << 20
	q := request("return redis.call('set',KEYS[1],ARGV[1]..'!')", answerOK)
	q.Args = [][]byte{make([]byte, 8<<20)}
	if _, err := r.Run(q); err != nil {
		t.Errorf("a large argument: %v", err)
	}
}

func TestOnePauseIsForgiven(t *testing.T) {
	var b budget
	b.start(defaultLimits)
	pause := func(d time.Duration) {
		defer func() { _ = recover() }()
		b.started = b.started.Add(-d)
		b.tick(1)
	}
	if pause(time.Hour); b.stopped != nil {
		t.Error("stopped by one pause")
	}
	if pause(2 * defaultLimits.time); b.stopped == nil {
		t.Error("not stopped by a second pause")
	}
}
