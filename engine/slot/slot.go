// Package slot maps keys to the 16384 hash slots and slots to shards.
package slot

import (
	"bytes"
	"math/bits"
	"slices"
)

// Count is the number of slots.
const Count = 16384

// Slot is a key's position in [0, Count).
type Slot uint16

// Shard names one Raft group. Data shards are numbered from 1.
type Shard uint32

// Control is the group that holds membership, orders cross-shard work and
// carries pub/sub. It owns no slots.
const Control Shard = 0

// DataShards lists data shards, each once.
type DataShards []Shard

// Add lists shard, unless it is there already or is Control.
func (d *DataShards) Add(shard Shard) {
	if shard != Control && !slices.Contains(*d, shard) {
		*d = append(*d, shard)
	}
}

// crcTables compute CRC-16/XMODEM, the checksum that Redis Cluster clients use,
// four bytes at a time. Table i has the checksums of a byte followed by i zeros.
var crcTables = func() (tables [4][256]uint16) {
	for b := range 256 {
		crc := uint16(b) << 8
		for i := range tables {
			for range 8 {
				crc = crc<<1 ^ 0x1021*(crc>>15)
			}
			tables[i][b] = crc
		}
	}
	return tables
}()

// Of returns the slot of key, hashing only its {tag} if it has a non-empty one.
func Of(key []byte) Slot {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if size := bytes.IndexByte(key[open+1:], '}'); size > 0 {
			key = key[open+1:][:size]
		}
	}
	var crc uint16
	t := &crcTables
	for ; len(key) >= 4; key = key[4:] {
		crc = t[3][byte(crc>>8)^key[0]] ^ t[2][byte(crc)^key[1]] ^ t[1][key[2]] ^ t[0][key[3]]
	}
	for _, b := range key {
		crc = crc<<8 ^ t[0][byte(crc>>8)^b]
	}
	return Slot(crc % Count)
}

// Set is a set of slots. The zero value is empty.
type Set [Count / 64]uint64

// Has reports whether the set contains s.
func (set *Set) Has(s Slot) bool { return set[s/64]&(1<<(s%64)) != 0 }

// Add puts s in the set.
func (set *Set) Add(s Slot) { set[s/64] |= 1 << (s % 64) }

// Remove takes s out of the set.
func (set *Set) Remove(s Slot) { set[s/64] &^= 1 << (s % 64) }

// Len counts the slots in the set.
func (set *Set) Len() int {
	n := 0
	for _, word := range set {
		n += bits.OnesCount64(word)
	}
	return n
}

// Founding returns the slots that shard starts with in a cluster founded with
// the given number of shards. The control group and later shards start empty.
func Founding(shard Shard, shards int) Set {
	var set Set
	if shard == Control || int(shard) > shards {
		return set
	}
	for s := (int(shard) - 1) * Count / shards; s < int(shard)*Count/shards; s++ {
		set.Add(Slot(s))
	}
	return set
}
