package resp

import (
	"bytes"
	"errors"
	"io"
	"strconv"
)

// ErrMalformed reports bytes that no further input could make a reply.
var ErrMalformed = errors.New("malformed RESP reply")

// maxDepth bounds the parser's recursion, far above any reply's nesting.
const maxDepth = 10000

var crlf = []byte("\r\n")

// Value is one parsed reply. Its slices alias the parsed bytes.
type Value struct {
	Kind  byte    // the type byte; '_' for every null
	Str   []byte  // text of a string, error, double or big number
	Int   int64   // an integer, or 1 and 0 for a boolean
	Elems []Value // of an aggregate; a map's keys and values alternate
	Raw   []byte  // the whole encoding
}

// Bulks returns the strings of an array.
func (v Value) Bulks() [][]byte {
	all := make([][]byte, len(v.Elems))
	for i, element := range v.Elems {
		all[i] = element.Str
	}
	return all
}

// Parse reads the first reply in b. The error is io.ErrUnexpectedEOF if b ends
// before the reply does.
func Parse(b []byte) (v Value, rest []byte, err error) { return parse(b, 0) }

func parse(b []byte, depth int) (v Value, rest []byte, err error) {
	line, rest, ok := bytes.Cut(b, crlf)
	if !ok {
		return Value{}, nil, io.ErrUnexpectedEOF
	}
	if len(line) == 0 || depth > maxDepth {
		return Value{}, nil, ErrMalformed
	}
	v.Kind, line = line[0], line[1:]
	switch v.Kind {
	case '_':
	case '+', '-', ',', '(':
		v.Str = line
	case '#':
		if string(line) == "t" {
			v.Int = 1
		}
	case ':':
		if v.Int, err = strconv.ParseInt(string(line), 10, 64); err != nil {
			err = ErrMalformed
		}
	case '$', '=', '!', '*', '~', '>', '%':
		rest, err = v.parseBody(line, rest, depth)
	default:
		err = ErrMalformed
	}
	if err != nil {
		return Value{}, nil, err
	}
	v.Raw = b[:len(b)-len(rest)]
	return v, rest, nil
}

// parseBody reads what follows a header that gives a length.
func (v *Value) parseBody(length, b []byte, depth int) (rest []byte, err error) {
	n, err := strconv.Atoi(string(length))
	switch {
	case err != nil || n < -1:
		return nil, ErrMalformed
	case n == -1:
		v.Kind = '_'
		return b, nil
	case n > len(b):
		return nil, io.ErrUnexpectedEOF
	}
	switch v.Kind {
	case '$', '=', '!':
		if len(b) < n+len(crlf) {
			return nil, io.ErrUnexpectedEOF
		}
		rest, ok := bytes.CutPrefix(b[n:], crlf)
		if !ok {
			return nil, ErrMalformed
		}
		v.Str = b[:n:n]
		return rest, nil
	case '%':
		n *= 2
	}
	v.Elems = make([]Value, 0, min(n, 128))
	for range n {
		var element Value
		if element, b, err = parse(b, depth+1); err != nil {
			return nil, err
		}
		v.Elems = append(v.Elems, element)
	}
	return b, nil
}
