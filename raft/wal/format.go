package wal

import (
	"encoding/binary"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/vfs"
)

// A segment is a run of frames, one for each commit, and then leftovers. All
// integers are little-endian.
//
//	frame:  salt u64, number u64, version u32, length u32, payload CRC u32, header CRC u32, payload
//	record: CRC u32, length u32, kind u8, body
//	head:   group u32, index u64, term u64, appended-at i64, data length u32, type u8
//
// A payload is a run of records. A record's body is a head, data and
// extensions; an entry that does not fit its frame goes on in kindPiece records.
// The frame's checksums serve replay. The record's, seeded by the salt and its
// offset, lets one entry be read and verified without the rest of its frame.
const (
	version = 1

	frameHeaderSize  = 32
	recordHeaderSize = 9
	headSize         = 33

	// maxFrame bounds the write buffer and the time that one commit takes.
	maxFrame = 2<<20 - vfs.Block
	// minRoom is the space without which no record is begun and a segment is
	// full. Any record but an entry fits in it, so only entries are split.
	minRoom = 2 << 10
	// maxSetting bounds the key and value of a stable-store setting together.
	maxSetting = 1 << 10
)

var le = binary.LittleEndian

type kind uint8

const (
	kindEntry kind = iota + 1
	kindPiece      // more of the last entry; it has no head
	kindCut        // deletes the group's entries from Index on
	kindSet        // sets the key in Data to the value in Extensions
	kindCopy       // an entry written again; it counts only from the next kindSwap
	kindSwap       // replaces the group's entries with the copies from Index on

	unfinished kind = 0x80 // flag: a kindPiece follows
)

// isEntry reports whether records of this kind hold entries, and so may be split.
func (k kind) isEntry() bool { return k == kindEntry || k == kindCopy }

// op is one change to a group.
type op struct {
	kind  kind
	group uint32
	hraft.Log
}

func (o *op) size() int { return headSize + len(o.Data) + len(o.Extensions) }

// encode fills dst with the op's body from offset from on.
func (o *op) encode(dst []byte, from int) {
	var head [headSize]byte
	le.PutUint32(head[0:], o.group)
	le.PutUint64(head[4:], o.Index)
	le.PutUint64(head[12:], o.Term)
	if !o.AppendedAt.IsZero() {
		le.PutUint64(head[20:], uint64(o.AppendedAt.UnixNano()))
	}
	le.PutUint32(head[28:], uint32(len(o.Data)))
	head[32] = byte(o.Type)
	for _, part := range [...][]byte{head[:], o.Data, o.Extensions} {
		skip := min(from, len(part))
		from -= skip
		dst = dst[copy(dst, part[skip:]):]
	}
}

// decodeOp reads a body, which the result aliases. Of an unfinished record it
// reads only the head.
func decodeOp(k kind, body []byte) (o op, ok bool) {
	if len(body) < headSize {
		return o, false
	}
	o.kind, o.group = k&^unfinished, le.Uint32(body)
	o.Index, o.Term, o.Type = le.Uint64(body[4:]), le.Uint64(body[12:]), hraft.LogType(body[32])
	if at := int64(le.Uint64(body[20:])); at != 0 {
		o.AppendedAt = time.Unix(0, at)
	}
	if k&unfinished != 0 {
		return o, o.kind.isEntry()
	}
	n, rest := int(le.Uint32(body[28:])), body[headSize:]
	if n > len(rest) {
		return o, false
	}
	if n > 0 {
		o.Data = rest[:n:n]
	}
	if n < len(rest) {
		o.Extensions = rest[n:]
	}
	return o, true
}

func recordChecksum(record []byte, salt uint64, off int) uint32 {
	return vfs.Checksum(uint32(salt)^uint32(off), record[4:])
}

// finishRecord writes the header of a record whose body is in place.
func finishRecord(record []byte, k kind, salt uint64, off int) {
	le.PutUint32(record[4:], uint32(len(record)-recordHeaderSize))
	record[8] = byte(k)
	le.PutUint32(record, recordChecksum(record, salt, off))
}

// splitRecord returns the first record in b, without verifying it.
func splitRecord(b []byte) (k kind, body []byte, ok bool) {
	if len(b) < recordHeaderSize || int(le.Uint32(b[4:])) > len(b)-recordHeaderSize {
		return 0, nil, false
	}
	return kind(b[8]), b[recordHeaderSize:][:le.Uint32(b[4:])], true
}

// finishFrame writes the header of a frame whose payload is in place.
func finishFrame(frame []byte, salt, number uint64) {
	le.PutUint64(frame[0:], salt)
	le.PutUint64(frame[8:], number)
	le.PutUint32(frame[16:], version)
	le.PutUint32(frame[20:], uint32(len(frame)-frameHeaderSize))
	le.PutUint32(frame[24:], vfs.Checksum(0, frame[frameHeaderSize:]))
	le.PutUint32(frame[28:], vfs.Checksum(0, frame[:28]))
}

// frameNumber reads the frame header at the start of b, if there is an intact
// one with this salt.
func frameNumber(b []byte, salt uint64) (number uint64, ok bool) {
	if len(b) < frameHeaderSize || le.Uint64(b) != salt || le.Uint32(b[16:]) != version ||
		le.Uint32(b[28:]) != vfs.Checksum(0, b[:28]) {
		return 0, false
	}
	return le.Uint64(b[8:]), true
}

// framePayload returns the payload of the frame at the start of b, if that
// frame is whole and is the one expected.
func framePayload(b []byte, salt, number uint64) (payload []byte, ok bool) {
	if n, ok := frameNumber(b, salt); !ok || n != number || int(le.Uint32(b[20:])) > len(b)-frameHeaderSize {
		return nil, false
	}
	payload = b[frameHeaderSize:][:le.Uint32(b[20:])]
	return payload, vfs.Checksum(0, payload) == le.Uint32(b[24:])
}

func alignDown(n int) int { return n &^ (vfs.Block - 1) }
func alignUp(n int) int   { return alignDown(n + vfs.Block - 1) }
