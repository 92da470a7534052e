// Package wire defines what routers, shards and the coordinator say to one
// another, and what a shard's log entries hold.
//
// Everything is a sequence of varints and length-prefixed byte strings.
// Decoded values alias their input, which is never changed once encoded.
// Decoders accept any bytes: they report ErrMalformed and never allocate more
// than a constant multiple of the input.
package wire

import (
	"encoding/binary"
	"errors"

	"quolist/engine/bulk"
)

// ErrMalformed reports bytes that no encoder here produces.
var ErrMalformed = errors.New("malformed message")

// Message is a value with a wire form. Its Code method lists the fields once,
// for both directions, so that an encoder and its decoder cannot drift apart.
type Message interface{ Code(c *Coder) }

// Coder moves fields to or from bytes. After a decoding error every field
// decodes as zero.
type Coder struct {
	buf      []byte
	decoding bool
	failed   bool
}

// Encoder returns a Coder that appends to buf.
func Encoder(buf []byte) Coder { return Coder{buf: buf} }

// Decoder returns a Coder that consumes buf.
func Decoder(buf []byte) Coder { return Coder{buf: buf, decoding: true} }

// Encode returns m's wire form.
func Encode(m Message) []byte {
	var c Coder
	m.Code(&c)
	return c.buf
}

// Decode fills m from buf, which must hold exactly one message.
func Decode(buf []byte, m Message) error {
	c := Decoder(buf)
	m.Code(&c)
	if c.failed || len(c.buf) > 0 {
		return ErrMalformed
	}
	return nil
}

// Buffer returns what was encoded, or what is left to decode.
func (c *Coder) Buffer() []byte { return c.buf }

// More reports whether there is input left to decode.
func (c *Coder) More() bool { return len(c.buf) > 0 }

// Failed reports whether decoding met malformed input.
func (c *Coder) Failed() bool { return c.failed }

// Decoding reports the direction.
func (c *Coder) Decoding() bool { return c.decoding }

// Fail marks the input as malformed.
func (c *Coder) Fail() { c.buf, c.failed = nil, true }

func (c *Coder) readUint() uint64 {
	if len(c.buf) > 0 && c.buf[0] < 0x80 {
		v := c.buf[0]
		c.buf = c.buf[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.Fail()
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

func (c *Coder) readBytes() []byte {
	n := c.readUint()
	if n > uint64(len(c.buf)) {
		c.Fail()
		return nil
	}
	b := c.buf[:n:n]
	c.buf = c.buf[n:]
	return b
}

// Number codes an integer. A value that does not fit T is malformed.
func Number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int | ~int64](c *Coder, v *T) {
	if !c.decoding {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	n := c.readUint()
	if *v = T(n); uint64(*v) != n {
		*v = 0
		c.Fail()
	}
}

// Bool codes a flag.
func (c *Coder) Bool(v *bool) {
	switch {
	case c.decoding:
		*v = c.readUint() != 0
	case *v:
		c.buf = append(c.buf, 1)
	default:
		c.buf = append(c.buf, 0)
	}
}

// Bytes codes a byte string.
func (c *Coder) Bytes(v *[]byte) {
	if c.decoding {
		*v = c.readBytes()
	} else {
		c.buf = bulk.Append(binary.AppendUvarint(c.buf, uint64(len(*v))), *v)
	}
}

// Text codes a string, copying it when decoding.
func (c *Coder) Text(v *string) {
	if c.decoding {
		*v = string(c.readBytes())
	} else {
		c.buf = append(binary.AppendUvarint(c.buf, uint64(len(*v))), *v...)
	}
}

// Rest codes a byte string that runs to the end of the message. A sender may
// leave it empty and send the bytes as a further part, to save a copy.
func (c *Coder) Rest(v *[]byte) {
	if c.decoding {
		*v, c.buf = c.buf, nil
	} else {
		c.buf = bulk.Append(c.buf, *v)
	}
}

// List codes a slice of messages.
func List[T any, P interface {
	*T
	Message
}](c *Coder, v *[]T) {
	n := uint64(len(*v))
	Number(c, &n)
	if c.decoding {
		*v = nil
	}
	for i := uint64(0); i < n && !c.failed; i++ {
		if c.decoding {
			*v = append(*v, *new(T))
		}
		P(&(*v)[i]).Code(c)
	}
}
