package keyspace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// The encoding, in which numbers are uvarints and a field is a length and bytes:
//
//	version
//	for each database: its number of keys, and for each key in order:
//	    type, expiry time, field(key),
//	    for each piece of the value: field(piece), 1 if another follows or else 0
//
// Changing pieceSize changes the bytes, and so needs a new version.
const (
	formatVersion = 1
	pieceSize     = 64 << 10
)

// Encode writes the keyspace in pieces of bounded size. Equal contents give
// equal bytes.
func (k *Keyspace) Encode(w io.Writer) error {
	e := encoder{w: w, buf: []byte{formatVersion}}
	for db, d := range k.databases {
		keys, _ := k.Len(db)
		e.buf = binary.AppendUvarint(e.buf, uint64(keys))
		if d != nil {
			d.ascend(0, e.key)
		}
	}
	e.flush()
	return e.err
}

type encoder struct {
	w          io.Writer
	buf, piece []byte
	err        error
}

// key encodes one key and reports whether the writer is still good.
func (e *encoder) key(it item, r record) bool {
	if r != nil {
		_, piece := r.fields()
		e.header(List, 0, it.key)
		e.add(piece, true)
		return e.err == nil
	}
	v := it.entry.value
	e.header(v.Type(), it.entry.expireAt, it.key)
	for cursor, last := []byte(nil), false; !last && e.err == nil; {
		e.piece, cursor = v.Dump(e.piece[:0], cursor, pieceSize)
		last = len(cursor) == 0
		e.add(e.piece, last)
	}
	return e.err == nil
}

func (e *encoder) header(t Type, expireAt int64, key string) {
	e.buf = AppendField(binary.AppendUvarint(append(e.buf, byte(t)), uint64(expireAt)), key)
}

func (e *encoder) add(piece []byte, last bool) {
	more := byte(1)
	if last {
		more = 0
	}
	if e.buf = append(AppendField(e.buf, piece), more); len(e.buf) >= pieceSize {
		e.flush()
	}
}

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.w.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

// Decode reads what Encode wrote, and nothing beyond it. It allocates in
// proportion to the bytes that it has read, whatever lengths they claim.
func Decode(r *bufio.Reader) (*Keyspace, error) {
	d := decoder{r: r}
	if version := d.number(math.MaxUint64); d.err == nil && version != formatVersion {
		return nil, fmt.Errorf("keyspace has format version %d, but this build reads version %d", version, formatVersion)
	}
	k := New()
	for db := range k.databases {
		var previous item
		for n := d.number(math.MaxInt64); n > 0 && d.err == nil; n-- {
			it := d.key()
			if d.err == nil && previous.entry != nil && !previous.less(it) {
				d.err = fmt.Errorf("%w: keys out of order", ErrCorrupt)
			}
			if d.err == nil {
				it.entry.mark = k.mark
				if !k.pack(db, it) {
					k.insert(db, it)
				}
				previous = it
			}
		}
	}
	if errors.Is(d.err, io.EOF) {
		d.err = io.ErrUnexpectedEOF
	}
	if d.err != nil {
		return nil, fmt.Errorf("decode keyspace: %w", d.err)
	}
	return k, nil
}

// decoder keeps its first error, and reads zeros from then on.
type decoder struct {
	r   *bufio.Reader
	buf []byte
	err error
}

func (d *decoder) key() item {
	v := NewValue(Type(d.number(math.MaxUint8)))
	if v == nil && d.err == nil {
		d.err = fmt.Errorf("%w: unknown type of value", ErrCorrupt)
	}
	entry := &Entry{value: v, expireAt: int64(d.number(math.MaxInt64))}
	it := newItem(d.field(), entry)
	for more := true; more; more = d.number(1) == 1 {
		if piece := d.field(); d.err == nil {
			d.err = v.Load(piece)
		}
	}
	if d.err == nil && spent(v) {
		d.err = fmt.Errorf("%w: empty %s", ErrCorrupt, v.Type())
	}
	return it
}

func (d *decoder) number(most uint64) (n uint64) {
	if d.err == nil {
		n, d.err = binary.ReadUvarint(d.r)
	}
	if d.err == nil && n > most {
		d.err = fmt.Errorf("%w: %d where at most %d fits", ErrCorrupt, n, most)
	}
	if d.err != nil {
		return 0
	}
	return n
}

// field returns bytes that are valid until the next call.
func (d *decoder) field() []byte {
	d.buf = d.buf[:0]
	for n := int(d.number(math.MaxInt)); len(d.buf) < n && d.err == nil; {
		have := len(d.buf)
		step := min(n-have, max(have, pieceSize))
		d.buf = slices.Grow(d.buf, step)[:have+step]
		_, d.err = io.ReadFull(d.r, d.buf[have:])
	}
	return d.buf
}
