// Package resp writes and reads Redis replies in RESP2 and RESP3.
//
// A Writer produces the bytes that Redis 8 would, choosing each type's RESP2
// stand-in by itself, so that commands are written once for both protocols.
package resp

import (
	"strconv"

	"github.com/tidwall/redcon"

	"quolist/engine/bulk"
)

// Error texts that several layers reply with.
const (
	ErrWrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrOOM       = "OOM command not allowed when used memory > 'maxmemory'."
	ErrSyntax    = "ERR syntax error"
	ErrInteger   = "ERR value is not an integer or out of range"
	ErrNoSuchKey = "ERR no such key"
	ErrDBIndex   = "ERR DB index is out of range"
)

// Writer appends replies to Buf.
type Writer struct {
	Buf   []byte
	RESP3 bool
}

// BulkSize is how many bytes Bulk writes for a string of n.
func BulkSize(n int) int {
	size := n + len("$0\r\n\r\n")
	for ; n >= 10; n /= 10 {
		size++
	}
	return size
}

// Room is how many bytes can be written before Buf has to be copied.
func (w *Writer) Room() int { return cap(w.Buf) - len(w.Buf) }

// Grow makes room for n bytes.
func (w *Writer) Grow(n int) { w.Buf = bulk.Grow(w.Buf, n) }

// OK writes the status OK.
func (w *Writer) OK() { w.Buf = redcon.AppendOK(w.Buf) }

// Simple writes a status. Line breaks become spaces.
func (w *Writer) Simple(s string) { w.line('+', s) }

// Error writes an error, whose text starts with its code. Line breaks become
// spaces.
func (w *Writer) Error(s string) { w.line('-', s) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.Buf = redcon.AppendInt(w.Buf, n) }

// Flag writes the integer 1 or 0, in both protocols.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bulk writes a binary-safe string.
func (w *Writer) Bulk(b []byte) {
	w.header('$', len(b))
	w.Buf = append(bulk.Append(w.Buf, b), '\r', '\n')
}

// BulkString is Bulk for a string.
func (w *Writer) BulkString(s string) { w.Buf = redcon.AppendBulkString(w.Buf, s) }

// Bulks writes an array of binary-safe strings.
func (w *Writer) Bulks(all [][]byte) {
	w.Array(len(all))
	size := 0
	for _, b := range all {
		size += BulkSize(len(b))
	}
	w.Grow(size)
	for _, b := range all {
		w.Bulk(b)
	}
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

// Array starts an array of n elements.
func (w *Writer) Array(n int) { w.Buf = redcon.AppendArray(w.Buf, n) }

// Map starts a map of n pairs.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Set starts a set of n elements.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Push starts an out-of-band message of n elements.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

// Double writes a floating-point number.
func (w *Writer) Double(f float64) {
	var buf [32]byte
	text := AppendDouble(buf[:0], f)
	if !w.RESP3 {
		w.Bulk(text)
		return
	}
	w.Buf = append(append(append(w.Buf, ','), text...), '\r', '\n')
}

// Verbatim writes plain text meant for people.
func (w *Writer) Verbatim(s string) {
	if !w.RESP3 {
		w.BulkString(s)
		return
	}
	const format = "txt:"
	w.header('=', len(format)+len(s))
	w.Buf = append(append(append(w.Buf, format...), s...), '\r', '\n')
}

// Raw appends replies that are already encoded.
func (w *Writer) Raw(encoded []byte) { w.Buf = bulk.Append(w.Buf, encoded) }

// line works on bytes, not runes: an error may quote a binary argument.
func (w *Writer) line(kind byte, s string) {
	w.Buf = append(w.Buf, kind)
	for _, b := range []byte(s) {
		if b == '\r' || b == '\n' {
			b = ' '
		}
		w.Buf = append(w.Buf, b)
	}
	w.Buf = append(w.Buf, '\r', '\n')
}

func (w *Writer) null(resp2 string) {
	if w.RESP3 {
		w.Buf = append(w.Buf, "_\r\n"...)
	} else {
		w.Buf = append(w.Buf, resp2...)
	}
}

func (w *Writer) aggregate(kind byte, n, flattened int) {
	if w.RESP3 {
		w.header(kind, n)
	} else {
		w.Array(flattened)
	}
}

func (w *Writer) header(kind byte, n int) {
	w.Buf = append(strconv.AppendInt(append(w.Buf, kind), int64(n), 10), '\r', '\n')
}
