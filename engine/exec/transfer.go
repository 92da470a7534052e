package exec

import (
	"quolist/engine/bulk"
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// A value goes to another shard as a series of payloads. Each is a header, then
// a piece of the value. The header is the value's type, then 1 on the first
// payload, which discards whatever an abandoned transfer left under that key.
// On the way, times of the shard's clock count from the moment of the dump.
const (
	payloadHeader = 2
	payloadSize   = 1 << 20
)

const errPayload command.Error = "ERR malformed payload"

func init() {
	register(map[string]handler{"_dump": dumpPiece, "_load": loadPiece, "_install": install})
}

func dumpPiece(c *Context, args [][]byte) error {
	e := c.find(args[1])
	if e == nil {
		c.Out.Null()
		return nil
	}
	header := append(bulk.Grow(nil, payloadHeader+int(min(e.Bytes(), payloadSize))), byte(e.Value().Type()), 0)
	if len(args[2]) == 0 {
		header[1] = 1
	}
	payload, next := e.Shifted(-c.Clock).Value().Dump(header, args[2], payloadSize)
	c.Out.Array(3)
	c.Out.Bulk(next)
	c.Out.Bulk(payload)
	c.Out.Int(e.ExpireAt())
	return nil
}

func loadPiece(c *Context, args [][]byte) error {
	key, payload := args[1], args[2]
	e := c.arriving(key, payload)
	if e == nil || e.Value().Load(payload[payloadHeader:]) != nil {
		c.Keys.Delete(keyspace.Scratch, key) // so that no part can be installed as the whole
		return errPayload
	}
	c.Keys.Settle(keyspace.Scratch, key, e)
	c.Out.OK()
	return nil
}

// arriving returns the entry that a payload adds to, or nil if its header fits none.
func (c *Context) arriving(key, payload []byte) *keyspace.Entry {
	if len(payload) < payloadHeader {
		return nil
	}
	t, first := keyspace.Type(payload[0]), payload[1] == 1
	if first && keyspace.NewValue(t) != nil {
		return c.Keys.Create(keyspace.Scratch, key, t)
	}
	if e := c.Keys.Edit(keyspace.Scratch, key, c.Now); e != nil && e.Value().Type() == t {
		return e
	}
	return nil
}

func install(c *Context, args [][]byte) error {
	expireAt, err := command.ParseAtLeast(args[2], 0, command.ErrPositive)
	if err != nil {
		return err
	}
	e := c.Keys.Find(keyspace.Scratch, args[3], c.Now)
	if e == nil {
		return command.ErrNoSuchKey
	}
	c.Keys.Delete(keyspace.Scratch, args[3])
	c.replace(c.DB, args[1], e.Shifted(c.Clock), expireAt)
	c.Out.OK()
	return nil
}
