package engine

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"quolist/engine/keyspace"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// A snapshot is its version byte, the length of the bookkeeping (everything but
// the keys), the bookkeeping, the keyspace, and the incoming one. Equal states give equal bytes.
const snapshotVersion = 1

// Snapshot captures the state, and returns a function that writes it out while
// the shard goes on. The keys are shared copy-on-write, not copied.
func (s *Shard) Snapshot() func(w io.Writer) error {
	books := wire.Encode((*bookkeeping)(s))
	keys, incoming := s.keys.Clone(), s.incoming.keys.Clone()
	return func(w io.Writer) error {
		head := binary.AppendUvarint([]byte{snapshotVersion}, uint64(len(books)))
		for _, part := range [][]byte{head, books} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		if err := keys.Encode(w); err != nil {
			return err
		}
		return incoming.Encode(w)
	}
}

// Restore reads a snapshot.
func Restore(r *bufio.Reader) (*Shard, error) {
	version, err := r.ReadByte()
	if err != nil {
		return nil, err
	}
	if version != snapshotVersion {
		return nil, fmt.Errorf("snapshot has version %d, but this build knows only %d: upgrade this node", version, snapshotVersion)
	}
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	var books bytes.Buffer // grows with what is really there
	if _, err := io.CopyN(&books, r, int64(size)); err != nil {
		return nil, err
	}
	s := New(slot.Set{})
	if err := wire.Decode(books.Bytes(), (*bookkeeping)(s)); err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	if s.keys, err = keyspace.Decode(r); err != nil {
		return nil, err
	}
	if s.incoming.keys, err = keyspace.Decode(r); err != nil {
		return nil, err
	}
	return s, nil
}
