package script

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// jsonOptions are cjson's settings. They last until the script ends.
type jsonOptions struct {
	encodeDepth, decodeDepth int
	precision                int
	// A list with holes is sparse if it is longer than sparseSafe and than
	// sparseRatio times its values. That is an error, unless sparseConvert.
	sparseConvert           bool
	sparseRatio, sparseSafe int
	markArrays              bool // so that a decoded [] is not encoded as {}
	keepBuffer              bool // has no effect
}

var defaultJSONOptions = jsonOptions{
	encodeDepth: maxValueDepth, decodeDepth: maxValueDepth, precision: textDigits,
	sparseRatio: 2, sparseSafe: 10, keepBuffer: true,
}

var jsonLibrary = library{
	"decode":                     jsonDecode,
	"decode_array_with_array_mt": func(f frame) int { return f.switchOption(1, &f.json.markArrays) },
	"decode_max_depth":           func(f frame) int { return f.integerOption(1, &f.json.decodeDepth, 1, math.MaxInt32) },
	"encode":                     jsonEncode,
	"encode_keep_buffer":         func(f frame) int { return f.switchOption(1, &f.json.keepBuffer) },
	"encode_max_depth":           func(f frame) int { return f.integerOption(1, &f.json.encodeDepth, 1, math.MaxInt32) },
	"encode_number_precision":    func(f frame) int { return f.integerOption(1, &f.json.precision, 1, textDigits) },
	"encode_sparse_array": func(f frame) int {
		f.state.SetTop(3)
		return f.switchOption(1, &f.json.sparseConvert) +
			f.integerOption(2, &f.json.sparseRatio, 0, math.MaxInt32) +
			f.integerOption(3, &f.json.sparseSafe, 0, math.MaxInt32)
	},
}

const jsonArrayMark = "__is_cjson_array"

func (m *machine) openJSON() *lua.LTable {
	m.null, m.isArray = m.main.NewUserData(), m.library(nil)
	m.isArray.RawSetString(jsonArrayMark, lua.LTrue)
	t := m.library(jsonLibrary)
	t.RawSetString("null", m.null)
	return t
}

// switchOption sets an option if argument i is present, and pushes its value.
func (f frame) switchOption(i int, option *bool) int {
	switch v := f.arg(i); v {
	case lua.LNil:
	case lua.LTrue, lua.LString("on"):
		*option = true
	case lua.LFalse, lua.LString("off"):
		*option = false
	default:
		f.badArgument(i, fmt.Sprintf("invalid option '%s'", f.string(i)))
	}
	return f.results(lua.LBool(*option))
}

func (f frame) integerOption(i int, option *int, least, most int) int {
	n := f.optionalInteger(i, *option)
	if n < least || n > most {
		f.badArgument(1, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*option = n
	return f.results(lua.LNumber(n))
}

type jsonEncoder struct {
	f   frame
	out *buffer
}

func jsonEncode(f frame) int {
	if f.top() != 1 {
		return f.badArgument(1, "expected 1 argument")
	}
	e := jsonEncoder{f, f.newBuffer()}
	e.value(f.arg(1), 0)
	return f.results(e.out.value())
}

func (e *jsonEncoder) refuse(v lua.LValue, why string) {
	e.f.fail("Cannot serialise %s: %s", v.Type(), why)
}

func (e *jsonEncoder) value(v lua.LValue, depth int) {
	switch v := v.(type) {
	case lua.LString:
		e.string(string(v))
	case lua.LNumber:
		if _, bad := nonFinite(float64(v)); bad {
			e.refuse(v, "must not be NaN or Inf")
		}
		e.out.add(formatNumber(float64(v), e.f.json.precision))
	case lua.LBool:
		e.out.add(v.String())
	case *lua.LNilType, *lua.LUserData:
		e.out.add("null")
	case *lua.LTable:
		if depth++; depth > min(e.f.json.encodeDepth, maxValueDepth) {
			e.f.fail("Cannot serialise, excessive nesting (%d)", depth)
		}
		if n, ok := e.arrayLength(v); ok {
			e.array(v, n, depth)
		} else {
			e.object(v, depth)
		}
	default:
		e.refuse(v, "type not supported")
	}
}

func (e *jsonEncoder) arrayLength(t *lua.LTable) (n int, isArray bool) {
	if lua.LVAsBool(e.f.state.GetMetaField(t, jsonArrayMark)) {
		return t.Len(), true
	}
	count, n, _ := e.f.listShape(t)
	if o := &e.f.json; o.sparseRatio > 0 && n > count*o.sparseRatio && n > o.sparseSafe {
		if !o.sparseConvert {
			e.refuse(t, "excessively sparse array")
		}
		return 0, false
	}
	return n, n > 0
}

func (e *jsonEncoder) array(t *lua.LTable, n, depth int) {
	e.out.add("[")
	for i := range n {
		if i > 0 {
			e.out.add(",")
		}
		e.value(index(t, i+1), depth)
	}
	e.out.add("]")
}

func (e *jsonEncoder) object(t *lua.LTable, depth int) {
	e.out.add("{")
	separator := ""
	for k, v := range e.f.entries(t) {
		key, ok := toString(k)
		if !ok {
			e.refuse(k, "table key must be a number or string")
		}
		e.out.add(separator)
		e.string(key)
		e.out.add(":")
		e.value(v, depth)
		separator = ","
	}
	e.out.add("}")
}

// jsonEscapes has the escape sequence of each byte that needs one.
var jsonEscapes = func() (escapes [256]string) {
	for c := range escapes {
		if c < ' ' || c == 0x7f {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
	}
	for i, c := range []byte(jsonEscaped) {
		escapes[c] = `\` + jsonEscapeLetters[i:i+1]
	}
	return escapes
}()

// The bytes that have a short escape sequence, and its letter for each.
const (
	jsonEscaped       = "\"\\/\b\f\n\r\t"
	jsonEscapeLetters = `"\/bfnrt`
)

// string passes bytes above ASCII through, whether or not they are UTF-8.
func (e *jsonEncoder) string(s string) {
	e.out.add(`"`)
	written := 0
	for i := range len(s) {
		if escape := jsonEscapes[s[i]]; escape != "" {
			e.out.add(s[written:i])
			e.out.add(escape)
			written = i + 1
		}
	}
	e.out.add(s[written:])
	e.out.add(`"`)
}
