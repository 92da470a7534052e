package command

import (
	"fmt"
	"math"

	"quolist/engine/number"
	"quolist/engine/resp"
)

// Error is a refusal whose text is the client's reply, code included.
type Error string

func (e Error) Error() string { return string(e) }

// Refusals that many commands share.
const (
	ErrSyntax    Error = resp.ErrSyntax
	ErrInteger   Error = resp.ErrInteger
	ErrWrongType Error = resp.ErrWrongType
	ErrNoSuchKey Error = resp.ErrNoSuchKey
	ErrFloat     Error = "ERR value is not a valid float"
	ErrPositive  Error = "ERR value is out of range, must be positive"
)

// ArityError refuses a command that has too few or too many arguments.
func ArityError(name string) error {
	return Error("ERR wrong number of arguments for '" + name + "' command")
}

// Equal reports whether arg is the lower-case word, in any case.
func Equal(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if lower(b) != word[i] {
			return false
		}
	}
	return true
}

func lower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b + 'a' - 'A'
	}
	return b
}

// ParseInt reads an integer in its one canonical spelling: no plus sign,
// spaces, leading zeros or negative zero.
func ParseInt(arg []byte) (int64, error) {
	negative := len(arg) > 1 && arg[0] == '-'
	digits := arg
	if negative {
		digits = arg[1:]
	}
	// Nineteen digits cannot overflow a uint64.
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(arg) > 1 {
		return 0, ErrInteger
	}
	var n uint64
	for _, b := range digits {
		if b < '0' || b > '9' {
			return 0, ErrInteger
		}
		n = n*10 + uint64(b-'0')
	}
	switch {
	case negative && n <= 1<<63:
		return -int64(n), nil
	case n <= math.MaxInt64:
		return int64(n), nil
	}
	return 0, ErrInteger
}

// ParseIntIn is ParseInt for a value in [least, most].
func ParseIntIn(arg []byte, least, most int64) (int64, error) {
	n, err := ParseInt(arg)
	if err == nil && (n < least || n > most) {
		return 0, Error(fmt.Sprintf("ERR value is out of range, value must between %d and %d", least, most))
	}
	return n, err
}

// ParseAtLeast reads an integer of at least least, and answers anything else
// with refusal.
func ParseAtLeast(arg []byte, least int64, refusal error) (int64, error) {
	n, err := ParseInt(arg)
	if err != nil || n < least {
		return 0, refusal
	}
	return n, nil
}

// ParseFloat reads a double, refusing NaN and whatever overflows or underflows
// to zero.
func ParseFloat(arg []byte) (float64, error) {
	f, ok := number.Float(arg)
	if !ok {
		return 0, ErrFloat
	}
	return f, nil
}
