package script

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"quolist/engine/resp"
)

// maxValueDepth bounds the nesting of a value that is encoded or decoded.
const maxValueDepth = 1000

// decodeReply turns a command's reply into a Lua value.
func (f frame) decodeReply(v *resp.Value) lua.LValue {
	switch v.Kind {
	case ':':
		return lua.LNumber(v.Int)
	case '$':
		return f.newString(v.Str)
	case '+':
		return f.record("ok", f.newString(v.Str))
	case '-':
		return f.record("err", f.newString(v.Str))
	case '*':
		t := f.newTable(len(v.Elems))
		for i := range v.Elems {
			t.RawSetInt(i+1, f.decodeReply(&v.Elems[i]))
		}
		return t
	case '%':
		t := f.newTable(0)
		for i := 0; i < len(v.Elems); i += 2 {
			f.rawSet(t, f.decodeReply(&v.Elems[i]), f.decodeReply(&v.Elems[i+1]))
		}
		return f.record("map", t)
	case '~':
		t := f.newTable(0)
		for i := range v.Elems {
			f.rawSet(t, f.decodeReply(&v.Elems[i]), lua.LTrue)
		}
		return f.record("set", t)
	case '#':
		return lua.LBool(v.Int == 1)
	case ',':
		n, _ := parseNumber(string(v.Str))
		return f.record("double", lua.LNumber(n))
	case '(':
		return f.record("big_number", f.newString(v.Str))
	case '=':
		_, body, _ := bytes.Cut(v.Raw[:len(v.Raw)-len("\r\n")], []byte("\n"))
		format, text, _ := bytes.Cut(body, []byte(":"))
		t := f.record("string", f.newString(text))
		f.rawSet(t, lua.LString("format"), f.newString(format))
		return f.record("verbatim_string", t)
	}
	if f.resp3 {
		return lua.LNil
	}
	return lua.LFalse
}

func encodeError(text string) []byte {
	var out resp.Writer
	out.Error(text)
	return out.Buf
}

// A replyEncoder turns a script's result into the client's reply.
type replyEncoder struct {
	f   frame
	out resp.Writer
}

func encodeReply(f frame, v lua.LValue) []byte {
	e := replyEncoder{f, resp.Writer{Buf: make([]byte, 0, 64), RESP3: f.request.RESP3}}
	e.value(v, 0)
	return e.out.Buf
}

func (e *replyEncoder) value(v lua.LValue, depth int) {
	if depth > maxValueDepth {
		e.f.stop(errTooDeep)
	}
	e.f.spend(slotCost)
	switch v := v.(type) {
	case lua.LString:
		e.out.BulkString(e.text(v))
	case lua.LNumber:
		e.out.Int(truncate(float64(v)))
	case lua.LBool:
		e.boolean(bool(v))
	case *lua.LTable:
		if !e.scalar(v) {
			e.aggregate(v, depth+1)
		}
	default:
		e.out.Null()
	}
}

// text charges for a string that is about to be written.
func (e *replyEncoder) text(s lua.LString) string {
	e.f.spend(2 * len(s))
	return string(s)
}

func (e *replyEncoder) boolean(b bool) {
	switch {
	case e.f.resp3 && e.out.RESP3:
		e.out.Buf = fmt.Appendf(e.out.Buf, "#%.1s\r\n", strconv.FormatBool(b))
	case b:
		e.out.Int(1)
	case e.f.resp3:
		e.out.Int(0)
	default:
		e.out.Null()
	}
}

// scalar writes a table that stands for a single value, if t is one.
func (e *replyEncoder) scalar(t *lua.LTable) bool {
	if s, ok := t.RawGetString("err").(lua.LString); ok {
		e.out.Error(e.text(s))
		return true
	}
	if s, ok := t.RawGetString("ok").(lua.LString); ok {
		e.out.Simple(e.text(s))
		return true
	}
	if n, ok := t.RawGetString("double").(lua.LNumber); ok {
		e.out.Double(float64(n))
		return true
	}
	if s, ok := t.RawGetString("big_number").(lua.LString); ok {
		e.bigNumber(e.text(s))
		return true
	}
	verbatim, ok := t.RawGetString("verbatim_string").(*lua.LTable)
	return ok && e.verbatim(verbatim)
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (e *replyEncoder) bigNumber(digits string) {
	if digits = oneLine.Replace(digits); e.out.RESP3 {
		e.out.Buf = fmt.Appendf(e.out.Buf, "(%s\r\n", digits)
	} else {
		e.out.BulkString(digits)
	}
}

func (e *replyEncoder) verbatim(t *lua.LTable) bool {
	format, hasFormat := t.RawGetString("format").(lua.LString)
	s, hasString := t.RawGetString("string").(lua.LString)
	switch {
	case !hasFormat || !hasString:
		return false
	case e.out.RESP3:
		prefix := string(format[:min(len(format), 3)]) + "   "
		e.out.Buf = fmt.Appendf(e.out.Buf, "=%d\r\n%s:%s\r\n", len(s)+4, prefix[:3], e.text(s))
	default:
		e.out.BulkString(e.text(s))
	}
	return true
}

func (e *replyEncoder) aggregate(t *lua.LTable, depth int) {
	if m, ok := t.RawGetString("map").(*lua.LTable); ok {
		e.out.Map(e.f.count(m))
		for k, v := range e.f.entries(m) {
			e.value(k, depth)
			e.value(v, depth)
		}
		return
	}
	if set, ok := t.RawGetString("set").(*lua.LTable); ok {
		e.out.Set(e.f.count(set))
		for k := range e.f.entries(set) {
			e.value(k, depth)
		}
		return
	}
	n := 0
	for t.RawGetInt(n+1) != lua.LNil {
		n++
	}
	e.f.scan(n)
	e.out.Array(n)
	for i := range n {
		e.value(t.RawGetInt(i+1), depth)
	}
}
