package exec

import (
	"quolist/engine/command"
	"quolist/engine/keyspace"
)

// find returns the key's entry for reading, or nil if it is absent or expired.
func (c *Context) find(key []byte) *keyspace.Entry { return c.Keys.Find(c.DB, key, c.Now) }

// valueOf returns the value in e, or nil if e is.
func valueOf[V keyspace.Value](e *keyspace.Entry) (v V, err error) {
	if e == nil {
		return v, nil
	}
	v, ok := e.Value().(V)
	if !ok {
		return v, command.ErrWrongType
	}
	return v, nil
}

// read returns the key's value, which must not be changed, or nil.
func read[V keyspace.Value](c *Context, key []byte) (V, error) { return valueOf[V](c.find(key)) }

// write returns the key's value, or nil. After changing it, call changed.
func write[V keyspace.Value](c *Context, key []byte) (V, *keyspace.Entry, error) {
	e := c.Keys.Edit(c.DB, key, c.Now)
	v, err := valueOf[V](e)
	return v, e, err
}

// create is write, but gives an absent key an empty value of type t. Unless it
// fails, changed must follow.
func create[V keyspace.Value](c *Context, key []byte, t keyspace.Type) (V, *keyspace.Entry, error) {
	e := c.Keys.Edit(c.DB, key, c.Now)
	if e == nil {
		e = c.Keys.Create(c.DB, key, t)
	}
	v, err := valueOf[V](e)
	return v, e, err
}

// changed completes a change to the value in e, and removes an emptied container.
func (c *Context) changed(key []byte, e *keyspace.Entry) {
	c.Keys.Settle(c.DB, key, e)
	c.notify(c.DB, key)
}

// put replaces whatever the key holds. An expireAt of 0 is never.
func (c *Context) put(key []byte, v keyspace.Value, expireAt int64) {
	c.Keys.Put(c.DB, key, v, expireAt)
	c.notify(c.DB, key)
}

// replace gives the key the value of another key's entry.
func (c *Context) replace(db int, key []byte, from *keyspace.Entry, expireAt int64) {
	if c.Keys.Find(db, key, c.Now) != nil {
		c.cleared(db, key)
	}
	c.Keys.Share(db, key, from, expireAt)
	c.notify(db, key)
}

// remove deletes the key, if it is there.
func (c *Context) remove(key []byte) {
	if c.Keys.Delete(c.DB, key) {
		c.notify(c.DB, key)
	}
}

// expire sets the expiry time of a key that exists. A time of 0 is never; any
// other that is not in the future removes the key.
func (c *Context) expire(key []byte, at int64) {
	if at != 0 && at <= c.Now {
		c.remove(key)
		return
	}
	c.Keys.SetExpiry(c.DB, key, at)
	c.notify(c.DB, key)
}

func (c *Context) notify(db int, key []byte) {
	if c.Observer != nil {
		c.Observer.Changed(db, key)
	}
}

func (c *Context) cleared(db int, key []byte) {
	if c.Observer != nil {
		c.Observer.Cleared(db, key)
	}
}

func (c *Context) popped(key []byte, from End, elements [][]byte) {
	if c.Observer != nil {
		c.Observer.Popped(c.DB, key, from, elements)
	}
}

// span turns an inclusive range of positions, negative ones counting from the
// end, into the range [from, to) of a sequence of n elements.
func span(start, stop int64, n int) (from, to int) {
	length := int64(n)
	if start < 0 {
		start = max(start+length, 0)
	}
	if stop < 0 {
		stop += length
	}
	if start > stop || start >= length {
		return 0, 0
	}
	return int(start), int(min(stop, length-1)) + 1
}
