package snapshot

import (
	"encoding/binary"
	"hash/crc32"

	"quolist/raft/vfs"
)

// A snapshot file is a header and then chunks, each followed by its CRC-32C.
// All chunks but the last hold chunkBytes, so the size in the current record
// fixes the whole layout.
const (
	version    = 1
	fileHeader = "quolist snapshot\n\x01\x00\x00\x00" // ends with the version
	chunkBytes = 128 << 10
)

func fileSize(content int64) int64 {
	chunks := (content + chunkBytes - 1) / chunkBytes
	return int64(len(fileHeader)) + content + chunks*crc32.Size
}

// chunkChecksum also covers the snapshot's ID and the chunk's offset, so that
// an intact chunk in the wrong place fails.
func chunkChecksum(id string, off int64, chunk []byte) uint32 {
	place := binary.LittleEndian.AppendUint64([]byte(id), uint64(off))
	return vfs.Checksum(vfs.Checksum(0, place), chunk)
}
