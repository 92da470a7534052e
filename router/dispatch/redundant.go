package dispatch

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// Sidekiq, RQ and Resque add a queue's name to a set before each push, and it is
// nearly always there. An SADD that adds nothing is a read, which needs no disk and
// so holds the push behind it up for much less time.

var saddSpec, smismemberName = command.Named("sadd"), []byte("smismember")

const addedNothing = ":0\r\n"

// redundant remembers, by their hashes, SADDs that added nothing when last run. A
// wrong entry costs a read and nothing else.
type redundant [256]atomic.Uint64

// addToSet runs the first pending command, an SADD that is encoded in ops.
func (c *Client) addToSet(shard slot.Shard, ops []byte) error {
	d, hash := c.dispatcher, maphash.Bytes(hintSeed, ops)
	known := &d.redundant[hash%uint64(len(d.redundant))]
	if known.Load() == hash {
		_, op := c.pipeline.parse(c.pipeline.head)
		op.Args[0] = smismemberName
		n := c.await(d.read(c, shard, op.Append(nil)))
		if n.Kind != wire.Done && n.Kind != wire.NeedsLog {
			return c.conclude(n)
		}
		for _, members := range wire.Replies(n.Data) {
			if members[0] == '*' && !bytes.Contains(members, []byte(addedNothing)) {
				c.replies = append(c.replies, []byte(addedNothing))
				return nil
			}
		}
		known.Store(0)
	}
	err := c.conclude(c.await(d.run(c, shard, wire.Run, 0, ops)))
	if err == nil && string(c.replies[0]) == addedNothing {
		known.Store(hash)
	}
	return err
}
