package script

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

const (
	chunkName = "user_script"
	// maxSource bounds the time and memory that parsing takes.
	maxSource = 1 << 20
)

// ReadOnly reports whether a script's shebang line has the flag no-writes.
func ReadOnly(source []byte) bool {
	_, readOnly, err := parseShebang(source)
	return readOnly && err == nil
}

// parseShebang reads the optional "#!lua flags=..." line. The body keeps that
// line's newline, so that line numbers stay right.
func parseShebang(source []byte) (body []byte, readOnly bool, err error) {
	if !bytes.HasPrefix(source, []byte("#!")) {
		return source, false, nil
	}
	end := bytes.IndexByte(source, '\n')
	if end < 0 {
		return nil, false, errors.New("ERR Invalid script shebang")
	}
	words := strings.Fields(string(source[:end]))
	if words[0] != "#!lua" {
		return nil, false, fmt.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	for _, word := range words[1:] {
		flags, ok := strings.CutPrefix(word, "flags=")
		if !ok {
			return nil, false, fmt.Errorf("ERR Unknown lua shebang option: %s", word)
		}
		if flags == "" {
			continue
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				readOnly = true
			case "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
			default:
				return nil, false, fmt.Errorf("ERR Unexpected flag in script shebang: %s", flag)
			}
		}
	}
	return source[end:], readOnly, nil
}

func compileScript(source []byte) (*lua.FunctionProto, error) {
	body, _, err := parseShebang(source)
	if err != nil {
		return nil, err
	}
	code, err := compile(body, chunkName)
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	return code, nil
}

// A syntaxError is a fault in the source, in Lua's words.
type syntaxError struct {
	line    int
	message string
}

// compile is the only way to executable code, so all code has been rewritten.
func compile(source []byte, name string) (code *lua.FunctionProto, err error) {
	defer func() {
		// The compiler also panics on some source that its parser accepts.
		if cause := recover(); cause != nil {
			e, ok := cause.(syntaxError)
			if !ok {
				e = syntaxError{1, "syntax error"}
			}
			code, err = nil, fmt.Errorf("%s:%d: %s", name, e.line, e.message)
		}
	}()
	if len(source) > maxSource {
		panic(syntaxError{1, fmt.Sprintf("script is longer than %d bytes", maxSource)})
	}
	chunk, err := parse.Parse(bytes.NewReader(source), name)
	if err == nil {
		code, err = lua.Compile(rewrite(chunk), name)
	}
	if err != nil {
		panic(describeSyntax(err, source))
	}
	dropArgTables(code)
	return code, nil
}

func describeSyntax(err error, source []byte) syntaxError {
	if e, ok := errors.AsType[*lua.CompileError](err); ok {
		return syntaxError{e.Line, e.Message}
	}
	e, ok := errors.AsType[*parse.Error](err)
	if !ok {
		return syntaxError{1, err.Error()}
	}
	line, token, message := e.Pos.Line, e.Token, "unexpected symbol"
	if line == parse.EOF {
		line, token = 1+bytes.Count(source, []byte("\n")), "<eof>"
	}
	switch e.Message {
	case "unterminated string":
		message = "unfinished string"
	case "unterminated multiline string":
		message = "unfinished long string"
	case "invalid multiline comment":
		message = "unfinished long comment"
	case "illegal hexadecimal number":
		message = "malformed number"
	}
	return syntaxError{line, fmt.Sprintf("%s near '%.80s'", message, token)}
}

// dropArgTables stops variadic functions, the main chunk among them, from
// building Lua 5.0's "arg" table: some kilobytes per call that nothing meters.
func dropArgTables(code *lua.FunctionProto) {
	code.IsVarArg &^= lua.VarArgNeedsArg
	for _, inner := range code.FunctionPrototypes {
		dropArgTables(inner)
	}
}
