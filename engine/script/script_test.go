package script

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"quolist/engine/resp"
)

func answerOK([][]byte, bool) ([]byte, error) { return []byte("+OK\r\n"), nil }

func request(source string, call Call) Request {
	return Request{
		SHA: SHA([]byte(source)), Source: []byte(source), Call: call,
		Keys: [][]byte{[]byte("key")}, Args: [][]byte{[]byte("value"), []byte("10")},
	}
}

// expect runs a script whose reply must contain want.
func expect(t *testing.T, r *Runner, source, want string) {
	t.Helper()
	if got, err := r.Run(request(source, answerOK)); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("%.200s\n got %.200q, %v\nwant %q", source, got, err, want)
	}
}

func TestNothingOutsideIsReachable(t *testing.T) {
	r := NewRunner()
	for _, name := range strings.Fields("io debug package require module dofile loadfile print getfenv setfenv newproxy channel _printregs") {
		expect(t, r, "return "+name, "nonexistent global variable '"+name+"'")
	}
	expect(t, r, "local names='' for name in pairs(os) do names=names..name end return names", "$5\r\nclock\r\n")
	expect(t, r, "return string.dump==nil", ":1")
	expect(t, r, "return _G['"+opStore+"']", "nonexistent global")
}

func TestEverySharedTableIsReadOnly(t *testing.T) {
	expect(t, NewRunner(), `
		local seen, count = {[KEYS] = true, [ARGV] = true}, 0
		local function visit(t)
			if type(t) ~= 'table' or seen[t] then return end
			seen[t], count = true, count + 1
			for _, change in ipairs{
				function() t.x = 1 end,
				function() t[next(t)] = nil end,
				function() local a; a, t.x = 1, 2 end,
				function() function t.f() end end,
				function() rawset(t, 'x', 1) end,
				function() setmetatable(t, {}) end,
				function() table.insert(t, 1) end,
				function() setmetatable({}, {__newindex = t}).x = 1 end,
				function() loadstring('local t = ... t.x = 1')(t) end,
			} do
				local _, why = pcall(change)
				assert(why:find('readonly'), why)
			end
			visit(getmetatable(t))
			for _, v in pairs(t) do visit(v) end
		end
		cjson.decode_array_with_array_mt(true)
		visit(_G) visit(getmetatable('')) visit(getmetatable(cjson.decode('[]')))
		return count`, ":14\r\n")
}

func TestSettingsEndWithTheScript(t *testing.T) {
	r := NewRunner()
	expect(t, r, "redis.setresp(3) cjson.encode_number_precision(2) math.randomseed(1) KEYS[2]='x' error('end')", "end")
	expect(t, r, "return false", "$-1")
	expect(t, r, "return cjson.encode(1.125)", "1.125")
	expect(t, r, "return #KEYS", ":1")
	expect(t, r, "local a=math.random() math.randomseed(1) return a~=math.random()", ":1")
}

func TestSuspendedCoroutinesEndWithTheScript(t *testing.T) {
	before := runtime.NumGoroutine()
	expect(t, NewRunner(), `
		for i = 1, 100 do
			coroutine.create(function() end)
			coroutine.wrap(function() coroutine.yield() redis.call('never') end)()
		end
		return 1`, ":1")
	if after := runtime.NumGoroutine(); after > before {
		t.Errorf("%d goroutines are left", after-before)
	}
}

func TestCallErrorCannotBeCaught(t *testing.T) {
	r, refusal := NewRunner(), errors.New("wider holds needed")
	for _, attempt := range []string{
		"redis.pcall('a')",
		"pcall(redis.call,'a')",
		"xpcall(function() redis.call('a') end, function() redis.call('b') end)",
		"coroutine.resume(coroutine.create(function() redis.call('a') end))",
		"pcall(coroutine.wrap(function() pcall(redis.call,'a') redis.call('b') end))",
	} {
		calls := 0
		_, err := r.Run(request(attempt+" redis.call('b')", func([][]byte, bool) ([]byte, error) {
			calls++
			return nil, refusal
		}))
		if !errors.Is(err, refusal) || calls != 1 {
			t.Errorf("%s: error %v after %d calls", attempt, err, calls)
		}
		expect(t, r, "return 1", ":1")
	}
}

func TestPanicDiscardsTheScript(t *testing.T) {
	_, err := NewRunner().Run(request("pcall(redis.call,'a') return 1", func([][]byte, bool) ([]byte, error) { panic("bug") }))
	if err == nil || !strings.Contains(err.Error(), "internal error (bug)") {
		t.Errorf("got %v", err)
	}
}

// Lua names the variable in these errors; gopher-lua does not know it.
func TestErrorsOfTheInstructionLoop(t *testing.T) {
	r := NewRunner()
	expect(t, r, "local a return a.b", "-ERR user_script:1: attempt to index a nil value with key 'b' script: ")
	expect(t, r, "local a\na.b=1", "-ERR user_script:2: attempt to index a nil value with key 'b' script: ")
	expect(t, r, "local a return 1+a", "attempt to perform arithmetic on a nil value")
	expect(t, r, "local a a()", "attempt to call a value that is not a function")
	expect(t, r, "return #5", "attempt to get length of")
}

func TestCheckRefusesWhatCannotCompile(t *testing.T) {
	var constants strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&constants, "type(%d)", i)
	}
	for source, want := range map[string]string{
		"return (":     "ERR Error compiling script (new function): user_script:1: unexpected symbol near '<eof>'",
		"\nbreak":      "user_script:2: no loop to break",
		"goto x ::x::": "not part of Lua 5.1",
		"return " + strings.Repeat("not ", 1e5) + "1":           "too many syntax levels",
		"return 1" + strings.Repeat("+1", 1e5):                  "too many syntax levels",
		"return {" + strings.Repeat("1,", 3e4) + "}":            "items in a constructor",
		strings.Repeat(" ", maxSource+1):                        "script is longer than",
		constants.String():                                      "too complex",
		strings.Repeat("a=a"+strings.Repeat("+a", 900)+" ", 50): "too complex",
	} {
		if err := Check([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
	}
}

func TestReadOnly(t *testing.T) {
	for source, want := range map[string]bool{
		"return 1":        false,
		"#!lua\nreturn 1": false,
		"#!lua flags=allow-oom,no-writes\nreturn": true,
		"#!lua\n-- flags=no-writes":               false,
	} {
		if ReadOnly([]byte(source)) != want {
			t.Errorf("ReadOnly(%q) = %v", source, !want)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	r, padding := NewRunner(), strings.Repeat(" ", cacheBytes/8)
	for i := range 20 {
		expect(t, r, fmt.Sprint(padding, "return ", i), fmt.Sprint(":", i))
	}
	if r.cached > cacheBytes || len(r.cache) != 7 {
		t.Errorf("%d scripts of %d bytes are cached", len(r.cache), r.cached)
	}
}

func FuzzRun(f *testing.F) {
	for _, source := range testScripts(f) {
		f.Add(source)
	}
	r := NewRunner()
	r.limits = testLimits
	f.Fuzz(func(t *testing.T, source string) {
		reply, err := r.Run(request(source, answerOK))
		if e, stopped := errors.AsType[*BudgetError](err); stopped && !strings.HasPrefix(e.reason, internalFault) {
			return
		}
		if _, rest, malformed := resp.Parse(reply); err != nil || malformed != nil || len(rest) > 0 {
			t.Errorf("got %.200q, %v", reply, err)
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for name, source := range map[string]string{
		"constant": "return 1",
		"unlock":   "if redis.call('get',KEYS[1])~=ARGV[1] then return redis.call('del',KEYS[1]) end",
		"json":     `local job=cjson.decode('{"id":"a1","attempts":0,"args":[1,2,3]}') job.attempts=job.attempts+1 return redis.call('rpush',KEYS[1]..':reserved',cjson.encode(job))`,
	} {
		b.Run(name, func(b *testing.B) {
			r, q := NewRunner(), request(source, answerOK)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := r.Run(q); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
