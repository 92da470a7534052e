package collection

import (
	"bytes"
	"slices"
	"sync/atomic"

	"quolist/engine/bulk"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// MaxStringLen is the length of the longest String, as in Redis.
const MaxStringLen = 512 << 20

const (
	pageSize    = 8 << 10
	stringBytes = 48
)

// String is a byte string. One longer than a page is a tree of pages, so a
// write after a Clone copies the pages that it touches rather than the whole.
type String struct {
	flat   []byte
	paged  *pages // nil up to pageSize bytes
	shared atomic.Bool
}

type pages struct {
	tree tree[page]
	len  int
}

// page holds the bytes from number*pageSize on. Bytes that no page holds are
// zero.
type page struct {
	number     int
	generation uint64 // the tree's, when data was allocated
	data       *[pageSize]byte
}

func (p page) less(q page) bool { return p.number < q.number }

// NewString returns a String that holds a copy of b.
func NewString(b []byte) *String {
	s := new(String)
	s.Write(0, b)
	return s
}

// Len returns the length in bytes.
func (s *String) Len() int {
	if s.paged != nil {
		return s.paged.len
	}
	return len(s.flat)
}

// Bytes estimates the memory held. Unwritten pages count, because a replica
// restored from a snapshot holds them.
func (s *String) Bytes() int64 {
	if s.paged != nil {
		return stringBytes + treeBytes + int64((s.paged.len+pageSize-1)/pageSize)*(pageSize+slotBytes)
	}
	return stringBytes + allocated(s.flat)
}

// Encoding returns the name of the form in which Redis's SET stores the value.
func (s *String) Encoding() string {
	const maxEmbedded = 44
	if s.Len() > maxEmbedded {
		return "raw"
	}
	if _, err := command.ParseInt(s.flat); err == nil {
		return "int"
	}
	return "embstr"
}

// Type implements keyspace.Value.
func (*String) Type() keyspace.Type { return keyspace.String }

// Clone returns an independent copy.
func (s *String) Clone() keyspace.Value {
	other := &String{flat: s.flat}
	if s.paged != nil {
		other.paged = &pages{len: s.paged.len}
		s.paged.tree.shareWith(&other.paged.tree)
		return other
	}
	s.shared.Store(true)
	other.shared.Store(true)
	return other
}

// Value returns the whole string. It allocates only for a long one.
func (s *String) Value() []byte {
	if s.paged != nil {
		return s.AppendRange(nil, 0, s.paged.len)
	}
	return s.flat
}

// AppendRange appends the bytes in [from, to) to dst. Those past the end read
// as zero.
func (s *String) AppendRange(dst []byte, from, to int) []byte {
	start := len(dst)
	dst = bulk.Grow(dst, to-from)[:start+to-from]
	out := dst[start:]
	if s.paged == nil {
		clear(out[copy(out, s.flat[min(from, len(s.flat)):]):])
		return dst
	}
	for at := from; at < to; at += pageSize - at%pageSize {
		part := out[at-from : min(at+pageSize-at%pageSize, to)-from]
		if p, ok := s.paged.tree.get(page{number: at / pageSize}); ok {
			copy(part, p.data[at%pageSize:])
		} else {
			clear(part)
		}
	}
	return dst
}

// Set replaces the contents with b, in place where it can.
func (s *String) Set(b []byte) {
	if s.shared.Load() || len(b) < cap(s.flat)/4 {
		s.flat = nil
	}
	s.flat, s.paged = s.flat[:0], nil
	s.Write(0, b)
}

// Write stores b at offset, first padding the string with zeros to there.
// The result must not be longer than MaxStringLen.
func (s *String) Write(offset int, b []byte) {
	end := offset + len(b)
	if s.paged == nil && end <= pageSize {
		if s.shared.Load() {
			s.flat = bytes.Clone(s.flat)
			s.shared.Store(false)
		}
		if old := len(s.flat); end > old {
			s.flat = slices.Grow(s.flat, end-old)[:end]
			clear(s.flat[old:])
		}
		copy(s.flat[offset:], b)
		return
	}
	if s.paged == nil {
		s.paged = new(pages)
		s.paged.write(0, s.flat)
		s.flat = nil
	}
	s.paged.write(offset, b)
}

func (ps *pages) write(offset int, b []byte) {
	ps.len = max(ps.len, offset+len(b))
	items := ps.tree.edit()
	for len(b) > 0 {
		number := offset / pageSize
		p, ok := items.Get(page{number: number})
		if !ok || p.generation != ps.tree.generation {
			own := page{number: number, generation: ps.tree.generation, data: new([pageSize]byte)}
			if ok {
				*own.data = *p.data
			}
			items.Set(own)
			p = own
		}
		n := copy(p.data[offset%pageSize:], b)
		offset, b = offset+n, b[n:]
	}
}

// Dump implements keyspace.Value.
func (s *String) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	from := position(cursor, s.Len())
	if limit = max(limit, 1); limit < s.Len()-from {
		return s.AppendRange(dst, from, from+limit), cursorAt(from + limit)
	}
	return s.AppendRange(dst, from, s.Len()), nil
}

// Load implements keyspace.Value.
func (s *String) Load(payload []byte) error {
	if len(payload) > MaxStringLen-s.Len() {
		return keyspace.ErrCorrupt
	}
	s.Write(s.Len(), payload)
	return nil
}
