package vfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
)

// TempSuffix ends the name under which WriteRecord prepares a file. A crash
// may leave one behind; the next WriteRecord replaces it.
const TempSuffix = ".tmp"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum continues the CRC-32C seed over b.
func Checksum(seed uint32, b []byte) uint32 { return crc32.Update(seed, castagnoli, b) }

// WriteRecord atomically and durably replaces a small file with magic, version,
// data and their checksum. After an error the file holds the old or the new
// record. Calls for one path must not overlap.
func WriteRecord(fs FS, path, magic string, version uint32, data []byte) error {
	b := append(binary.LittleEndian.AppendUint32([]byte(magic), version), data...)
	b = binary.LittleEndian.AppendUint32(b, Checksum(0, b))
	f, err := fs.Create(path + TempSuffix)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(b, 0); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(path+TempSuffix, path); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}

// ReadRecord returns the data that WriteRecord stored. Its error wraps
// os.ErrNotExist, ErrDamaged or ErrVersion where one of them is the cause.
func ReadRecord(fs FS, path, magic string, version uint32) ([]byte, error) {
	f, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	b, err := io.ReadAll(io.NewSectionReader(f, 0, size))
	if err != nil {
		return nil, err
	}
	end := len(b) - crc32.Size
	switch {
	case end < len(magic)+4 || Checksum(0, b[:end]) != binary.LittleEndian.Uint32(b[end:]):
		return nil, Damaged(path, "checksum mismatch")
	case !bytes.HasPrefix(b, []byte(magic)):
		return nil, Damaged(path, "not a %q file", magic)
	}
	if got := binary.LittleEndian.Uint32(b[len(magic):]); got != version {
		return nil, fmt.Errorf("%w: %s has version %d and this release reads version %d; run the release that wrote it",
			ErrVersion, path, got, version)
	}
	return b[len(magic)+4 : end], nil
}
