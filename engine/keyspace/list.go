package keyspace

import (
	"encoding/binary"

	"quolist/engine/quicklist"
)

// ListValue is a quicklist held by a key.
type ListValue struct{ quicklist.List }

func init() { Register(List, func() Value { return new(ListValue) }) }

// Type implements Value.
func (*ListValue) Type() Type { return List }

// Encoding implements Value.
func (*ListValue) Encoding() string { return "quicklist" }

// Clone implements Value.
func (l *ListValue) Clone() Value {
	return &ListValue{*l.List.Clone()} // nothing else refers to the header that is moved
}

// Dump implements Value. The cursor is a position in the list.
func (l *ListValue) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	position, _ := binary.Uvarint(cursor)
	if position >= uint64(l.Len()) {
		return dst, nil
	}
	start := len(dst)
	for element := range l.Forward(int(position)) {
		if len(dst) > start && len(dst)-start+len(element) > limit {
			return dst, binary.AppendUvarint(nil, position)
		}
		dst = AppendField(dst, element)
		position++
	}
	return dst, nil
}

// Load implements Value.
func (l *ListValue) Load(payload []byte) error {
	for len(payload) > 0 {
		element, rest, ok := CutField(payload)
		if !ok {
			return ErrCorrupt
		}
		l.PushBack(element)
		payload = rest
	}
	return nil
}
