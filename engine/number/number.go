// Package number reads and adds numbers the way Redis does through the C
// library, whose syntax and precision differ from Go's.
//
// Invariant: results do not depend on the processor. The 80-bit long double
// of x86 is computed in software, so replicas of any architecture agree.
package number

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

const spaces = " \t\n\v\f\r"

// goSyntax rewrites a C floating-point literal for Go's parsers, which allow
// underscores and insist on an exponent after hexadecimal digits.
func goSyntax(b []byte) (literal []byte, ok bool) {
	if bytes.ContainsAny(b, "xX") && !bytes.ContainsAny(b, "pP") {
		b = append(b[:len(b):len(b)], "p0"...)
	}
	return b, bytes.IndexByte(b, '_') < 0
}

// readFloat reads a literal other than NaN. One that is out of range gives an
// infinity or zero.
func readFloat(b []byte) (f float64, overflow, ok bool) {
	literal, ok := goSyntax(b)
	f, err := strconv.ParseFloat(string(literal), 64)
	overflow = errors.Is(err, strconv.ErrRange)
	return f, overflow, ok && (err == nil || overflow) && !math.IsNaN(f)
}

// isZero reports whether a finite literal has no digit but 0 before its
// exponent.
func isZero(b []byte) bool {
	rest := bytes.TrimLeft(b, "+-0.xX")
	exponent := byte('e')
	if bytes.ContainsAny(b, "xX") {
		exponent = 'p'
	}
	return len(rest) == 0 || rest[0]|0x20 == exponent
}

// Float reads a score. It refuses NaN, spaces, and values that overflow or
// underflow to zero.
func Float(b []byte) (f float64, ok bool) {
	f, overflow, ok := readFloat(b)
	return f, ok && !overflow && (f != 0 || isZero(b))
}

// untilNUL returns what C would see of b.
func untilNUL(b []byte) []byte {
	b, _, _ = bytes.Cut(b, []byte{0})
	return b
}

// LooseFloat reads the end of a score range, for which Redis also takes
// leading spaces, values out of range, and the empty string as zero.
func LooseFloat(b []byte) (f float64, ok bool) {
	if b = untilNUL(b); len(b) == 0 {
		return 0, true
	}
	f, _, ok = readFloat(bytes.TrimLeft(b, spaces))
	return f, ok
}

// LooseUint reads half of a stream ID, for which Redis also takes leading
// spaces, zeros and a sign.
func LooseUint(b []byte) (n uint64, ok bool) {
	b = untilNUL(b)
	if signed, err := strconv.ParseInt(string(b), 10, 64); err == nil && signed < 0 && b[1] != '0' {
		return 0, false
	}
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(b, spaces), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}

// Add returns a+b, wrapped round if it overflows, and whether it did not.
func Add(a, b int64) (sum int64, ok bool) {
	sum = a + b
	return sum, (sum > a) == (b > 0)
}
