package resp

import (
	"bytes"
	"math"
	"strconv"
)

// AppendDouble appends f in the notation that Redis uses for scores: the
// fewest digits that identify f, with an exponent only far from 1.
func AppendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		return strconv.AppendInt(dst, int64(f), 10)
	}
	var buf [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buf[:0], f, 'e', -1, 64), []byte{'e'})
	exponent, _ := strconv.Atoi(string(power))
	decimals := 0
	if point := bytes.IndexByte(mantissa, '.'); point >= 0 {
		decimals = len(mantissa) - point - 1
	}
	last := exponent - decimals // the power of ten of the last digit
	if -7 < last && last < 8 || last < 0 && -4 < exponent && exponent < 4 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = append(append(dst, mantissa...), 'e')
	if exponent >= 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(exponent), 10)
}
