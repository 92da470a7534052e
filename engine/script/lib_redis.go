package script

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"quolist/engine/resp"
)

// The Redis release whose scripting this package matches.
const (
	redisMajor = 8
	redisMinor = 8
)

const (
	logWarning   = 3 // the highest log level
	replicateAll = 3
)

var redisLibrary = library{
	"breakpoint":         func(f frame) int { return f.results(lua.LFalse) },
	"call":               redisCall,
	"debug":              func(frame) int { return 0 },
	"error_reply":        redisErrorReply,
	"log":                redisLog,
	"pcall":              redisPCall,
	"replicate_commands": func(f frame) int { return f.results(lua.LTrue) },
	"set_repl":           redisSetRepl,
	"setresp":            redisSetResp,
	"sha1hex":            redisSHA1Hex,
	"status_reply":       redisStatusReply,
}

func (m *machine) openRedis() *lua.LTable {
	t := m.library(redisLibrary)
	t.RawSetString("REDIS_VERSION", lua.LString(fmt.Sprintf("%d.%d.0", redisMajor, redisMinor)))
	for name, n := range map[string]lua.LNumber{
		"REDIS_VERSION_NUM": redisMajor<<16 | redisMinor<<8,

		"LOG_DEBUG": 0, "LOG_VERBOSE": 1, "LOG_NOTICE": 2, "LOG_WARNING": logWarning,
		"REPL_NONE": 0, "REPL_AOF": 1, "REPL_SLAVE": 2, "REPL_REPLICA": 2, "REPL_ALL": replicateAll,
	} {
		t.RawSetString(name, n)
	}
	return t
}

func (f frame) errorTable(text string) lua.LValue {
	f.spend(len(text))
	return f.record("err", lua.LString(text))
}

// refuse raises an error in the form that a failed command has.
func (f frame) refuse(text string) int { return f.raise(f.errorTable(text)) }

func redisCall(f frame) int {
	result, failed := f.command()
	if failed {
		return f.raise(result)
	}
	return f.results(result)
}

func redisPCall(f frame) int {
	result, _ := f.command()
	return f.results(result)
}

// command runs the frame's arguments as a command.
func (f frame) command() (result lua.LValue, failed bool) {
	if f.top() == 0 {
		return f.errorTable("ERR Please specify at least one argument for this redis lib call"), true
	}
	args, ok := f.commandArguments()
	if !ok {
		return f.errorTable("ERR Lua redis lib command arguments must be strings or integers"), true
	}
	f.tick(1)
	reply, err := f.request.Call(args, f.resp3)
	if err != nil {
		f.stop(err)
	}
	f.tick(2)
	v, _, err := resp.Parse(reply)
	if err != nil {
		f.stop(fmt.Errorf("reply to a script's command: %w", err))
	}
	return f.decodeReply(&v), v.Kind == '-'
}

// commandArguments copies the arguments into one buffer.
func (f frame) commandArguments() (args [][]byte, ok bool) {
	texts, size := make([]string, 0, 8), 0
	for i := 1; i <= f.top(); i++ {
		switch v := f.arg(i).(type) {
		case lua.LString:
			texts = append(texts, string(v))
		case lua.LNumber:
			texts = append(texts, formatArgument(float64(v)))
		default:
			return nil, false
		}
		size += len(texts[i-1])
	}
	f.spend(size + len(texts)*slotCost)
	args, buf := make([][]byte, len(texts)), make([]byte, size)
	for i, text := range texts {
		n := copy(buf, text)
		args[i], buf = buf[:n:n], buf[n:]
	}
	return args, true
}

const badReplyArguments = "ERR wrong number or type of arguments"

func redisErrorReply(f frame) int {
	s, ok := f.arg(1).(lua.LString)
	if !ok || f.top() != 1 {
		return f.results(f.errorTable(badReplyArguments))
	}
	text := strings.TrimPrefix(string(s), "-")
	code, message, found := strings.Cut(text, " ")
	if !found {
		code, message = "ERR", text
	}
	return f.results(f.errorTable(code + " " + strings.Trim(message, "\r\n")))
}

func redisStatusReply(f frame) int {
	if f.top() != 1 || f.arg(1).Type() != lua.LTString {
		return f.results(f.errorTable(badReplyArguments))
	}
	return f.results(f.record("ok", f.arg(1)))
}

// redisLog checks its arguments and discards the message.
func redisLog(f frame) int {
	level, ok := toNumber(f.arg(1))
	switch {
	case f.top() < 2:
		return f.refuse("ERR redis.log() requires two arguments or more.")
	case !ok:
		return f.refuse("ERR First argument must be a number (log level).")
	case level < 0 || level > logWarning:
		return f.refuse("ERR Invalid log level.")
	}
	return 0
}

// redisSetRepl checks its argument and ignores it: every write is replicated.
func redisSetRepl(f frame) int {
	if f.top() != 1 {
		return f.refuse("ERR redis.set_repl() requires one argument.")
	}
	if flags, _ := toNumber(f.arg(1)); flags < 0 || flags > replicateAll {
		return f.refuse("ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

func redisSetResp(f frame) int {
	if f.top() != 1 {
		return f.refuse("ERR redis.setresp() requires one argument.")
	}
	version, _ := toNumber(f.arg(1))
	if version != 2 && version != 3 {
		return f.refuse("ERR RESP version must be 2 or 3.")
	}
	f.resp3 = version == 3
	return 0
}

func redisSHA1Hex(f frame) int {
	if f.top() != 1 {
		return f.refuse("ERR wrong number of arguments")
	}
	s, _ := toString(f.arg(1))
	f.spend(len(s))
	return f.results(lua.LString(SHA([]byte(s))))
}
