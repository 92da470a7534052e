package router

import (
	"maps"
	"slices"
	"sync"

	"quolist/engine/resp"
	"quolist/router/dispatch"
)

// messageOverhead is what a queued message costs beyond its strings.
const messageOverhead = 96

// pubsub is a connection's subscriptions and the messages that await it.
type pubsub struct {
	channels, patterns map[string]struct{}

	mu    sync.Mutex
	mail  []dispatch.Message
	bytes int
}

func (p *pubsub) count() int { return len(p.channels) + len(p.patterns) }

func (p *pubsub) names(pattern bool) map[string]struct{} {
	if pattern {
		return p.patterns
	}
	return p.channels
}

// post queues m unless the backlog is full.
func (p *pubsub) post(m dispatch.Message) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes > maxMailBytes {
		return false
	}
	p.mail = append(p.mail, m)
	p.bytes += len(m.Pattern) + len(m.Channel) + len(m.Payload) + messageOverhead
	return true
}

// collect empties the queue.
func (p *pubsub) collect() []dispatch.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	mail := p.mail
	p.mail, p.bytes = nil, 0
	return mail
}

// Deliver implements dispatch.Socket.
func (c *conn) Deliver(m dispatch.Message) {
	switch {
	case c.pubsub.post(m):
		c.sock.signal(mailed)
	case !c.sock.killed.Load():
		c.router.config.Log.Warn("closing a subscriber that does not keep up", "client", c.sock.conn.RemoteAddr())
		c.sock.kill()
	}
}

// subscribedMode reports whether most commands are forbidden, because RESP2
// could not tell their replies from messages.
func (c *conn) subscribedMode() bool { return !c.resp3 && c.pubsub.count() > 0 }

// writeMail passes the queued messages to the socket. What was passed to it
// before must end with a whole reply.
func (c *conn) writeMail() {
	scratch := borrowChunk()
	defer giveBack(scratch)
	for _, m := range c.pubsub.collect() {
		w := resp.Writer{Buf: scratch, RESP3: c.resp3}
		if _, ok := c.pubsub.patterns[string(m.Pattern)]; ok && m.ByPattern {
			w.Push(4)
			w.BulkString("pmessage")
			w.Bulk(m.Pattern)
		} else if _, ok := c.pubsub.channels[string(m.Channel)]; ok && !m.ByPattern {
			w.Push(3)
			w.BulkString("message")
		} else {
			continue
		}
		w.Bulk(m.Channel)
		w.Bulk(m.Payload)
		c.sock.write(w.Buf)
	}
}

func (c *conn) subscribe(args [][]byte)    { c.subscribeTo("subscribe", false, args[1:]) }
func (c *conn) psubscribe(args [][]byte)   { c.subscribeTo("psubscribe", true, args[1:]) }
func (c *conn) unsubscribe(args [][]byte)  { c.unsubscribeFrom("unsubscribe", false, args[1:]) }
func (c *conn) punsubscribe(args [][]byte) { c.unsubscribeFrom("punsubscribe", true, args[1:]) }

func (c *conn) subscribeTo(verb string, pattern bool, names [][]byte) {
	p := &c.pubsub
	if p.channels == nil {
		p.channels, p.patterns = make(map[string]struct{}), make(map[string]struct{})
	}
	c.usesShards = true
	added, fit := p.additions(pattern, names)
	if err := c.shards.Subscribe(pattern, added); err != nil {
		c.reply().Error(err.Error())
		return
	}
	for _, name := range names[:fit] {
		p.names(pattern)[string(name)] = struct{}{}
		c.confirm(verb, name, true)
	}
	if fit < len(names) {
		c.reply().Error("ERR too many subscriptions")
	}
}

// additions returns how many of names fit within the limit, and the new ones among those.
func (p *pubsub) additions(pattern bool, names [][]byte) (added []string, fit int) {
	seen := map[string]bool{}
	for i, arg := range names {
		name := string(arg)
		if _, has := p.names(pattern)[name]; has || seen[name] {
			continue
		}
		if p.count()+len(added) >= maxSubscriptions {
			return added, i
		}
		added, seen[name] = append(added, name), true
	}
	return added, len(names)
}

func (c *conn) unsubscribeFrom(verb string, pattern bool, names [][]byte) {
	subscribed := c.pubsub.names(pattern)
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(subscribed)) {
			names = append(names, []byte(name))
		}
	}
	if len(names) == 0 {
		c.confirm(verb, nil, false)
	}
	if !c.executing && c.pubsub.count() > 0 {
		// Messages that came before this command are still the client's.
		c.writeOwn(len(c.round.out.Buf))
		c.writeMail()
	}
	var left []string
	for _, name := range names {
		if _, ok := subscribed[string(name)]; ok {
			delete(subscribed, string(name))
			left = append(left, string(name))
		}
		c.confirm(verb, name, true)
	}
	c.shards.Unsubscribe(pattern, left) // the confirmations are not sent before it returns
}

// leaveAll ends every subscription, without confirmations.
func (c *conn) leaveAll() {
	for _, pattern := range []bool{false, true} {
		c.shards.Unsubscribe(pattern, slices.Collect(maps.Keys(c.pubsub.names(pattern))))
		clear(c.pubsub.names(pattern))
	}
}

func (c *conn) confirm(verb string, name []byte, named bool) {
	w := c.reply()
	w.Push(3)
	w.BulkString(verb)
	if named {
		w.Bulk(name)
	} else {
		w.Null()
	}
	w.Int(int64(c.pubsub.count()))
}
