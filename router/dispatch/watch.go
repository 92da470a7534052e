package dispatch

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

var (
	watchSpec   = command.Named("_watch")
	watchedSpec = command.Named("_watched")
	unwatchSpec = command.Named("_unwatch")
)

// watch is a WATCH of one key, recorded on the key's shard.
type watch struct {
	db      uint8
	key, id []byte
}

func (w watch) op(spec *command.Spec) wire.Op {
	return wire.Op{DB: w.db, Args: [][]byte{[]byte(spec.Name), w.key, w.id}}
}

// Watch makes the next transaction fail if one of the keys changes before it.
// Nothing may be pending.
func (c *Client) Watch(db int, keys [][]byte) error {
	// A key that is watched twice simply has two watches.
	for _, key := range keys {
		w := watch{uint8(db), bytes.Clone(key), strconv.AppendUint(nil, rand.Uint64(), 10)}
		c.watches = append(c.watches, w)
		c.Add(watchSpec, w.op(watchSpec).Args, db, false)
	}
	var err error
	for c.Pending() > 0 {
		replies, _ := c.Next()
		if i := slices.IndexFunc(replies, func(reply []byte) bool { return reply[0] == '-' }); i >= 0 && err == nil {
			err = errors.New(string(bytes.TrimSpace(replies[i][1:])))
		}
		c.Written(len(replies))
	}
	return err
}

// Unwatch forgets the watches that no transaction has taken.
func (c *Client) Unwatch() {
	c.forget(c.watches)
	c.watches = nil
}

func (c *Client) forget(watches []watch) {
	d := c.dispatcher
	m := d.config.View.Load()
	if len(watches) == 0 || m == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range watches {
		// On a shard that is down the watch lasts until its key changes or the
		// session ends, rather than requests piling up here.
		if shard := m.Owner(slot.Of(w.key)); !d.lane(shard).down() {
			op := w.op(unwatchSpec)
			d.tell(shard, op.Append(nil))
		}
	}
}
