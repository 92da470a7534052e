package script

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// The kinds of JSON token, named as in cjson's errors. A token that is not
// valid has its complaint as its kind.
const (
	jsonObjectBegin = "T_OBJ_BEGIN"
	jsonObjectEnd   = "T_OBJ_END"
	jsonArrayBegin  = "T_ARR_BEGIN"
	jsonArrayEnd    = "T_ARR_END"
	jsonString      = "T_STRING"
	jsonNumber      = "T_NUMBER"
	jsonBoolean     = "T_BOOLEAN"
	jsonNull        = "T_NULL"
	jsonColon       = "T_COLON"
	jsonComma       = "T_COMMA"
	jsonEnd         = "T_END"
)

var jsonPunctuation = [256]string{
	'{': jsonObjectBegin, '}': jsonObjectEnd, '[': jsonArrayBegin, ']': jsonArrayEnd, ':': jsonColon, ',': jsonComma,
}

// A jsonDecoder is not built on encoding/json, which would replace bytes that
// are not UTF-8, and could be neither metered nor made to give cjson's errors.
type jsonDecoder struct {
	f    frame
	text string
	at   int

	// The current token.
	kind    string
	start   int
	literal lua.LValue // nil unless the token is a whole value
}

func jsonDecode(f frame) int {
	if f.top() != 1 {
		return f.badArgument(1, "expected 1 argument")
	}
	d := jsonDecoder{f: f, text: f.string(1)}
	d.next()
	v := d.value(0)
	d.expect(jsonEnd, "the end")
	return f.results(v)
}

func (d *jsonDecoder) unexpected(wanted string) {
	d.f.fail("Expected %s but found %s at character %d", wanted, d.kind, d.start+1)
}

func (d *jsonDecoder) expect(kind, wanted string) {
	if d.kind != kind {
		d.unexpected(wanted)
	}
	d.next()
}

// value consumes the value that starts at the current token.
func (d *jsonDecoder) value(depth int) lua.LValue {
	if v := d.literal; v != nil {
		d.next()
		return v
	}
	isArray, closer, wanted := d.kind == jsonArrayBegin, jsonArrayEnd, "comma or array end"
	if d.kind == jsonObjectBegin {
		closer, wanted = jsonObjectEnd, "comma or object end"
	} else if !isArray {
		d.unexpected("value")
	}
	if depth++; depth > min(d.f.json.decodeDepth, maxValueDepth) {
		d.f.fail("Found too many nested data structures (%d) at character %d", depth, d.at)
	}
	t := d.f.newTable(0)
	if isArray && d.f.json.markArrays {
		t.Metatable = d.f.isArray
	}
	d.next()
	for n := 1; d.kind != closer; n++ {
		if n > 1 {
			d.expect(jsonComma, wanted)
		}
		key := d.literal
		if isArray {
			key = lua.LNumber(n)
		} else {
			d.expect(jsonString, "object key string")
			d.expect(jsonColon, "colon")
		}
		d.f.rawSet(t, key, d.value(depth))
	}
	d.next()
	return t
}

func (d *jsonDecoder) next() {
	d.f.work(1)
	rest := strings.TrimLeft(d.text[d.at:], " \t\r\n")
	d.at = len(d.text) - len(rest)
	d.start, d.literal = d.at, nil
	word := func(text, kind string, v lua.LValue) bool {
		found := strings.HasPrefix(rest, text)
		if found {
			d.at, d.kind, d.literal = d.at+len(text), kind, v
		}
		return found
	}
	switch {
	case rest == "":
		d.kind = jsonEnd
	case jsonPunctuation[rest[0]] != "":
		d.at, d.kind = d.at+1, jsonPunctuation[rest[0]]
	case rest[0] == '"':
		d.string()
	case word("true", jsonBoolean, lua.LTrue), word("false", jsonBoolean, lua.LFalse), word("null", jsonNull, d.f.null):
	default:
		d.number(rest)
	}
}

// number also takes hexadecimal, inf and nan, as cjson does.
func (d *jsonDecoder) number(rest string) {
	if end := strings.IndexAny(rest, ",]}: \t\r\n"); end >= 0 {
		rest = rest[:end]
	}
	n, ok := parseNumber(rest)
	switch {
	case ok && rest[0] != '.':
		d.at, d.kind, d.literal = d.at+len(rest), jsonNumber, lua.LNumber(n)
	case rest[0] == '-' || rest[0] == '+' || isDigit(rest[0]):
		d.kind = "invalid number"
	default:
		d.kind = "invalid token"
	}
}

func (d *jsonDecoder) string() {
	var unescaped *buffer // nil while there has been no escape
	for d.at++; ; {
		rest := d.text[d.at:]
		i := strings.IndexAny(rest, "\"\\\x00")
		if i < 0 {
			i = len(rest)
		}
		if d.at += i; i == len(rest) || rest[i] == 0 {
			d.start, d.kind = d.at, "unexpected end of string"
			return
		}
		if rest[i] == '"' {
			d.at, d.kind, d.literal = d.at+1, jsonString, lua.LString(rest[:i])
			if unescaped != nil {
				unescaped.add(rest[:i])
				d.literal = unescaped.value()
			}
			return
		}
		r, width, complaint := jsonUnescape(rest[i:])
		if complaint != "" {
			d.start, d.kind = d.at, complaint
			return
		}
		if unescaped == nil {
			unescaped = d.f.newBuffer()
		}
		unescaped.add(rest[:i])
		unescaped.add(string(r))
		d.at += width
	}
}

// jsonUnescape decodes the escape sequence at the start of s.
func jsonUnescape(s string) (r rune, width int, complaint string) {
	if !strings.HasPrefix(s, `\u`) {
		if len(s) > 1 {
			if i := strings.IndexByte(jsonEscapeLetters, s[1]); i >= 0 {
				return rune(jsonEscaped[i]), 2, ""
			}
		}
		return 0, 0, "invalid escape code"
	}
	const unitWidth = len(`\u0000`)
	unit := func(s string) (rune, bool) {
		if len(s) < unitWidth || !strings.HasPrefix(s, `\u`) {
			return 0, false
		}
		n, err := strconv.ParseUint(s[2:unitWidth], 16, 16)
		return rune(n), err == nil
	}
	r, ok := unit(s)
	if width = unitWidth; ok && utf16.IsSurrogate(r) {
		low, _ := unit(s[unitWidth:])
		r, width = utf16.DecodeRune(r, low), 2*unitWidth
		ok = r != utf8.RuneError
	}
	if !ok {
		return 0, 0, "invalid unicode escape code"
	}
	return r, width, ""
}
