package number

import (
	"bytes"
	"math"
	"math/big"
)

// The x86 long double, with exponents as big.Float.MantExp gives them.
const (
	longPrecision   = 64
	longMaxExponent = 16384
	longMinExponent = -16445 // anything less rounds to zero
)

const (
	maxLongText  = 5*1024 - 1
	longDecimals = 17
)

// Long is a long double other than NaN. The zero value is 0.
type Long struct{ f big.Float }

// ParseLong reads a Long, by the rules of Float but over the wider range.
func ParseLong(b []byte) (l *Long, ok bool) {
	if len(b) > maxLongText {
		return nil, false
	}
	rough, overflow, ok := readFloat(b)
	l = new(Long)
	switch {
	case !ok:
		return nil, false
	case math.IsInf(rough, 0) && !overflow:
		l.f.SetInf(rough < 0)
		return l, true
	case isZero(b):
		return l, true
	}
	// big.Float parses any exponent cheaply but may round twice. big.Rat is
	// exact, and cheap once the exponent is known to be in range.
	literal, _ := goSyntax(b)
	if _, _, err := l.f.SetPrec(longPrecision).Parse(string(literal), 0); err != nil || !l.finite() ||
		l.f.Sign() == 0 || l.f.MantExp(nil) < longMinExponent {
		return nil, false
	}
	exact, ok := new(big.Rat).SetString(string(literal))
	if ok {
		l.f.SetRat(exact)
	}
	return l, ok
}

func (l *Long) finite() bool { return !l.f.IsInf() && l.f.MantExp(nil) <= longMaxExponent }

// IsInf reports whether l is an infinity.
func (l *Long) IsInf() bool { return l.f.IsInf() }

// Sum returns a+b in plain notation with up to 17 decimals, unless the sum is
// not finite.
func Sum(a, b *Long) (text []byte, ok bool) {
	if a.IsInf() || b.IsInf() {
		return nil, false
	}
	var sum Long
	sum.f.SetPrec(longPrecision).Add(&a.f, &b.f)
	if !sum.finite() {
		return nil, false
	}
	if sum.f.MantExp(nil) < -longPrecision {
		sum.f.SetInt64(0) // prints the same, without first expanding thousands of decimals
	}
	text = sum.f.Append(nil, 'f', longDecimals)
	text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	if string(text) == "-0" {
		text = text[1:]
	}
	return text, true
}
