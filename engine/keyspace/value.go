package keyspace

import (
	"encoding/binary"
	"errors"

	"quolist/engine/bulk"
)

// Type tags a kind of value. The numbers are stored in snapshots.
type Type uint8

// The kinds of value.
const (
	List Type = iota + 1
	String
	Hash
	Set
	SortedSet
	Stream
	Schedule // in hidden databases only, as is the next
	Policies
	typeLimit
)

var typeNames = [typeLimit]string{"none", "list", "string", "hash", "set", "zset", "stream", "schedule", "policies"}

// String returns the name that TYPE replies with.
func (t Type) String() string { return typeNames[t] }

// Value is what a key holds.
type Value interface {
	Type() Type

	// Encoding is the reply to OBJECT ENCODING.
	Encoding() string

	// Len counts the elements.
	Len() int

	// Bytes estimates the value's memory in constant time.
	Bytes() int64

	// Clone returns, in constant time, a copy that may be changed. The receiver
	// is never changed again, but several keyspaces may be reading and cloning
	// it at once.
	Clone() Value

	// Dump appends about limit bytes of the value to dst, and at least one
	// element. It starts at cursor, empty at first, and returns the cursor of
	// the next piece, empty after the last. Equal contents give equal pieces.
	Dump(dst, cursor []byte, limit int) (payload, next []byte)

	// Load adds the next piece that Dump gave to a value that started new. It
	// does not keep payload, which it must not trust.
	Load(payload []byte) error
}

// ErrCorrupt reports bytes that Encode or Dump cannot have written.
var ErrCorrupt = errors.New("corrupt keyspace data")

var makers [typeLimit]func() Value

// Register tells the package how to make an empty value of type t. A type's
// package calls it from init.
func Register(t Type, empty func() Value) { makers[t] = empty }

// NewValue returns an empty value of type t, or nil if there is no such type.
func NewValue(t Type) Value {
	if t >= typeLimit || makers[t] == nil {
		return nil
	}
	return makers[t]()
}

// spent reports whether v is of a type that exists only while it has elements,
// and has none.
func spent(v Value) bool {
	return v.Len() == 0 && v.Type() != String && v.Type() != Stream
}

// AppendField appends field to a payload, after its length.
func AppendField[T ~string | ~[]byte](dst []byte, field T) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(field)))
	if b, ok := any(field).([]byte); ok {
		return bulk.Append(dst, b)
	}
	return append(dst, field...)
}

// CutField splits off the field that AppendField put at the start of payload.
func CutField(payload []byte) (field, rest []byte, ok bool) {
	n, width := binary.Uvarint(payload)
	if width <= 0 || n > uint64(len(payload)-width) {
		return nil, nil, false
	}
	payload = payload[width:]
	return payload[:n:n], payload[n:], true
}
