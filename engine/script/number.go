package script

import (
	"errors"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"quolist/engine/resp"
)

const (
	spaces = " \t\n\v\f\r"
	// textDigits is the precision of tostring and concatenation.
	textDigits = 14
)

// parseNumber accepts what C's strtod does, with spaces around it.
func parseNumber(s string) (float64, bool) {
	s = strings.Trim(s, spaces)
	if strings.Contains(s, "_") {
		return 0, false
	}
	if strings.ContainsAny(s, "xX") && !strings.ContainsAny(s, "pP") {
		s += "p0"
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

func toNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return parseNumber(string(v))
	}
	return 0, false
}

func toString(v lua.LValue) (string, bool) {
	switch v := v.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return formatNumber(float64(v), textDigits), true
	}
	return "", false
}

// plainText is tostring without metamethods.
func plainText(v lua.LValue) string {
	if s, ok := toString(v); ok {
		return s
	}
	if v.Type() == lua.LTUserData {
		return "userdata: (nil)" // cjson.null is the only one
	}
	return v.String()
}

// truncate converts as x86-64 does, on every architecture.
func truncate(n float64) int64 {
	if n >= math.MinInt64 && n < math.MaxInt64 {
		return int64(n)
	}
	return math.MinInt64
}

// nonFinite spells the infinities and NaN as C does.
func nonFinite(n float64) (text string, ok bool) {
	switch {
	case math.IsNaN(n):
		text = "nan"
	case math.IsInf(n, 0):
		text = "inf"
	default:
		return "", false
	}
	if math.Signbit(n) {
		text = "-" + text
	}
	return text, true
}

// formatNumber is C's %.*g.
func formatNumber(n float64, digits int) string {
	if i := truncate(n); float64(i) == n && i != 0 && math.Abs(n) < math.Pow10(digits) {
		return strconv.FormatInt(i, 10)
	}
	if text, ok := nonFinite(n); ok {
		return text
	}
	return strconv.FormatFloat(n, 'g', digits, 64)
}

// formatArgument spells a number for a command, which unlike tostring loses no digits.
func formatArgument(n float64) string {
	if n == 0 {
		return "0" // never "-0"
	}
	var buf [32]byte
	return string(resp.AppendDouble(buf[:0], n))
}
