package keyspace

import (
	"encoding/binary"
	"slices"

	"github.com/tidwall/btree"
)

const (
	// A page is split when it outgrows pageSize, and joins the one before it when
	// it shrinks below leastPage.
	pageSize  = 2 << 10
	leastPage = pageSize / 8

	recordHeader = 8
	sizeBits     = 16
)

// A record is a key with its value: a word with the key's position above the
// record's size, the key as a field, and the value's only piece.
type record []byte

// appendRecord starts a record, which finish completes once the piece is appended.
func appendRecord(dst []byte, it item) record {
	return AppendField(binary.LittleEndian.AppendUint64(dst, it.order<<sizeBits), it.key)
}

func (r record) finish() record {
	binary.LittleEndian.PutUint16(r, uint16(len(r)))
	return r
}

func firstRecord(records []byte) record { return records[:binary.LittleEndian.Uint16(records)] }

func (r record) order() uint64 { return binary.LittleEndian.Uint64(r) >> sizeBits }

func (r record) fields() (key, piece []byte) {
	key, piece, _ = CutField(r[recordHeader:])
	return key, piece
}

// item returns an item to search for. It borrows the record's memory.
func (r record) item() item {
	key, _ := r.fields()
	return item{order: r.order(), key: borrow(key)}
}

// bytes is what a record counts for, with its share of the page's room and index.
func (r record) bytes() int64 { return int64(len(r) + len(r)/6) }

// A page is the records of a range of positions, in order. Like an Entry, it may be
// changed only by the keyspace whose mark it bears.
type page struct {
	records []byte
	mark    uint64
}

// seek returns where the record of a key is or belongs, and the record if it is there.
func (p *page) seek(it item) (off int, found record) {
	for off < len(p.records) {
		r := firstRecord(p.records[off:])
		if r.order() > it.order {
			break
		}
		if r.order() == it.order {
			if key := r.item().key; key == it.key {
				return off, r
			} else if key > it.key {
				break
			}
		}
		off += len(r)
	}
	return off, nil
}

// middle returns the first offset past half of the page at which the position
// changes, or 0.
func (p *page) middle() int {
	var previous uint64
	for off := 0; off < len(p.records); {
		r := firstRecord(p.records[off:])
		if off >= len(p.records)/2 && r.order() != previous {
			return off
		}
		off, previous = off+len(r), r.order()
	}
	return 0
}

// roomFor returns an empty buffer for size bytes of records and a few more.
func roomFor(size int) []byte { return slices.Grow([]byte(nil), size+size/16) }

// pages is an ordered set of records. They hold no pointers and have no allocations
// of their own, so the collector has next to nothing to do for them. A record that
// it returns is valid until the next change.
type pages struct {
	index btree.Map[uint64, *page] // by least position; that of the first is 0
	count int
}

func (s *pages) clone() pages { return pages{*s.index.Copy(), s.count} }

// at returns the page for a position and the least position in its range.
func (s *pages) at(order uint64) (start uint64, found *page) {
	s.index.Descend(order, func(least uint64, p *page) bool {
		start, found = least, p
		return false
	})
	return start, found
}

// find returns a key's record, or nil.
func (s *pages) find(it item) (r record) {
	if s.count > 0 {
		_, p := s.at(it.order)
		_, r = p.seek(it)
	}
	return r
}

// add stores a copy of a record whose key is absent.
func (s *pages) add(r record, mark uint64) {
	start, p := s.at(r.order())
	if p == nil {
		p = new(page)
	}
	off, _ := p.seek(r.item())
	s.splice(start, p, off, off, r, mark)
	s.count++
}

// remove deletes a key's record, and returns what it counted for or 0 if there is none.
func (s *pages) remove(it item, mark uint64) int64 {
	if s.count == 0 {
		return 0
	}
	start, p := s.at(it.order)
	off, r := p.seek(it)
	if r == nil {
		return 0
	}
	s.count--
	if p = s.splice(start, p, off, off+len(r), nil, mark); len(p.records) < leastPage && start > 0 {
		s.index.Delete(start)
		start, before := s.at(start)
		s.splice(start, before, len(before.records), len(before.records), p.records, mark)
	}
	return r.bytes()
}

// splice replaces the bytes [from, to) of the page at start, and returns the page
// that is there afterwards.
func (s *pages) splice(start uint64, p *page, from, to int, with []byte, mark uint64) *page {
	old := p.records
	size := len(old) - (to - from) + len(with)
	if p.mark == mark && size <= cap(old) && size >= cap(old)*2/3 {
		p.records = slices.Replace(old, from, to, with...)
	} else {
		if p.mark != mark {
			p = &page{mark: mark}
			s.index.Set(start, p)
		}
		p.records = append(append(append(roomFor(size), old[:from]...), with...), old[to:]...)
	}
	if size > pageSize {
		if off := p.middle(); off > 0 {
			first, second := p.records[:off], p.records[off:]
			p.records = append(roomFor(len(first)), first...)
			s.index.Set(record(second).order(), &page{append(roomFor(len(second)), second...), mark})
		}
	}
	return p
}

// ascend visits the records from a position on, and reports whether visit
// accepted them all.
func (s *pages) ascend(from uint64, visit func(record) bool) (completed bool) {
	start, _ := s.at(from)
	completed = true
	s.index.Ascend(start, func(_ uint64, p *page) bool {
		for rest := p.records; len(rest) > 0 && completed; {
			r := firstRecord(rest)
			rest, completed = rest[len(r):], r.order() < from || visit(r)
		}
		return completed
	})
	return completed
}
