package link

import (
	"encoding/binary"
	"errors"
	"io"
)

// After the handshake a link is a sequence of frames:
//
//	tag (1 byte) | size (4) | rest (4) | size bytes
//
// A message is one frame, or several of at most chunkSize bytes between which
// other lanes' frames may come. rest counts the message's bytes still to
// follow, so it is 0 in the last frame.
const (
	headerSize = 9
	chunkSize  = 256 << 10

	// MaxMessage is the size of the largest message.
	MaxMessage = 1<<30 + 1<<20
)

// A tag is a Kind, plus a flag if the message is one half of a Call.
type tag uint8

const (
	tagPing    tag = 0
	tagRequest tag = 0x40
	tagReply   tag = 0x80
	tagCluster tag = 0xc0 // the sender has learnt its cluster's ID
)

func (t tag) kind() Kind { return Kind(t % kinds) }

var errMalformed = errors.New("malformed frame")

func appendHeader(b []byte, t tag, size, rest int) []byte {
	b = append(b, byte(t))
	b = binary.BigEndian.AppendUint32(b, uint32(size))
	return binary.BigEndian.AppendUint32(b, uint32(rest))
}

// outgoing is a message that is waiting to be cut into frames.
type outgoing struct {
	tag   tag
	parts [][]byte // what has not been framed yet
	size  int      // their total length
}

// appendFrame moves the message's next frame to b.
func (o *outgoing) appendFrame(b []byte) []byte {
	n := min(o.size, chunkSize)
	o.size -= n
	b = appendHeader(b, o.tag, n, o.size)
	for n > 0 {
		part := o.parts[0]
		if len(part) > n {
			o.parts[0] = part[n:]
			return append(b, part[:n]...)
		}
		b = append(b, part...)
		n -= len(part)
		o.parts = o.parts[1:]
	}
	return b
}

// assembler puts messages together from frames.
type assembler struct {
	r       io.Reader
	onChunk func() // called for each frame of a message that has several
	header  [headerSize]byte
	partial [lanes]struct {
		tag  tag
		data []byte
		rest int
	}
}

// next returns the next whole message, in memory of its own.
func (a *assembler) next() (tag, []byte, error) {
	for {
		if _, err := io.ReadFull(a.r, a.header[:]); err != nil {
			return 0, nil, err
		}
		t := tag(a.header[0])
		size32, rest32 := binary.BigEndian.Uint32(a.header[1:]), binary.BigEndian.Uint32(a.header[5:])
		if size32 > chunkSize || rest32 > MaxMessage-size32 {
			return 0, nil, errMalformed
		}
		size, rest := int(size32), int(rest32)
		if t == tagPing {
			if size+rest != 0 {
				return 0, nil, errMalformed
			}
			continue
		}
		p := &a.partial[t.kind().lane()]
		continued := p.rest > 0
		if continued && (p.tag != t || p.rest != size+rest) {
			return 0, nil, errMalformed
		}
		data := extend(p.data, size, rest)
		if _, err := io.ReadFull(a.r, data[len(p.data):]); err != nil {
			return 0, nil, err
		}
		if continued || rest > 0 {
			a.onChunk()
		}
		if rest == 0 {
			p.data, p.rest = nil, 0
			return t, data, nil
		}
		p.tag, p.data, p.rest = t, data, rest
	}
}

// extend lengthens b by size. It makes room for the rest that the sender has
// announced only in proportion to the chunks so far.
func extend(b []byte, size, rest int) []byte {
	const growth = 7
	n := len(b) + size
	if n <= cap(b) {
		return b[:n]
	}
	grown := make([]byte, n, n+min(rest, growth*n))
	copy(grown, b)
	return grown
}
