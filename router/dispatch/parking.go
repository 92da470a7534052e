package dispatch

import (
	"bytes"
	"slices"
	"time"

	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// parking is one blocking command's wait. It lasts through failovers, expired
// sessions and moved slots, and so do the deadline and the tickets.
type parking struct {
	started  time.Time
	lastPark time.Time
	// tickets are its places in line, by the position of a key of each post.
	tickets map[int]uint64
	posts   []post
	// ids are what the stream IDs among the arguments, by position, meant when it first
	// parked. By the next time, "$" could mean more.
	ids map[int][]byte
	// interrupted is set by CLIENT UNBLOCK.
	interrupted, asError bool
}

// post is the command's place on one shard.
type post struct {
	id     uint64
	keys   []int // the positions of the keys it waits on; nil for all
	parked bool
	open   bool
}

func (w *parking) parkedSince(t time.Time) bool { return w.lastPark.After(t) }

// begun reports whether the command has, or has had, a place on any shard.
func (w *parking) begun() bool { return w.tickets != nil || len(w.posts) > 0 }

// find returns the position of the post with the given id, or -1.
func (w *parking) find(id uint64) int {
	return slices.IndexFunc(w.posts, func(p post) bool { return p.id == id })
}

// unposted returns those of the keys that no post waits on.
func (w *parking) unposted(keys []int) []int {
	if len(w.posts) == 0 {
		return keys
	}
	posted := map[int]bool{}
	for _, p := range w.posts {
		for _, k := range p.keys {
			posted[k] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(k int) bool { return posted[k] })
}

// ticket returns the best place that any of the keys has had.
func (w *parking) ticket(keys []int) (best uint64) {
	for k, ticket := range w.tickets {
		if (k < 0 || keys == nil || slices.Contains(keys, k)) && (best == 0 || ticket < best) {
			best = ticket
		}
	}
	return best
}

// park sends one post.
func (c *Client) park(w *parking, shard slot.Shard, verb wire.Verb, keys []int, ops []byte) {
	id := c.dispatcher.run(c, shard, verb, w.ticket(keys), ops)
	w.posts = append(w.posts, post{id: id, keys: keys, open: true})
}

// leave gives up every place except that of the post with the given id.
func (c *Client) leave(w *parking, except uint64) {
	w.posts = slices.DeleteFunc(w.posts, func(p post) bool {
		if p.open && p.id != except {
			c.dispatcher.abandon(p.id, true)
		}
		return p.id != except
	})
	c.releaseDisplaced(w)
}

// endWait leaves no trace of the wait of the command that Next has run.
func (c *Client) endWait() {
	if w := &c.parking; !w.started.IsZero() {
		c.leave(w, 0)
		c.blocked.Store(false)
		*w = parking{}
	}
}

func (c *Client) deadline(w *parking) time.Time {
	spec, op := c.pipeline.parse(c.pipeline.head)
	if timeout, _ := spec.Timeout(op.Args); w.interrupted {
		return w.started
	} else if timeout > 0 {
		return w.started.Add(timeout)
	}
	return time.Time{}
}

// wait returns the first event that is more than a post having parked. A timeout
// goes through each shard's log, and gives timedOut only if no post was served
// first; its Flag then says whether any key was seen with elements.
func (c *Client) wait(w *parking) notice {
	var deadline time.Time
	settled, cancelling, stirred := false, false, false
	for {
		var n notice
		if cancelling || slices.ContainsFunc(w.posts, func(p post) bool { return !p.parked }) {
			n = c.receive()
		} else {
			if !settled {
				settled, deadline = true, c.deadline(w)
				c.blocked.Store(true)
				c.releaseDisplaced(w)
			}
			n = c.receiveParked(deadline)
		}
		i := w.find(n.ID)
		switch {
		case n.Kind == hungUp:
			return n
		case n.Kind == timedOut || n.Kind == unblocked && settled:
			c.discard(n)
			for _, p := range w.posts {
				if !cancelling {
					c.dispatcher.follow(p.id, wire.Cancel)
				}
			}
			cancelling = true
		case i < 0:
			c.discard(n)
		case n.Kind == wire.Parked:
			w.record(&w.posts[i], n.N)
			c.recordIDs(w, &w.posts[i], n.Data)
		case n.Kind == wire.Offered:
			if !cancelling {
				return n
			}
		default:
			w.posts[i].open = false
			if !cancelling {
				return n
			}
			if n.Kind != wire.Cancelled {
				c.leave(w, 0) // the others are being cancelled
				return n
			}
			if stirred = stirred || n.Flag; !slices.ContainsFunc(w.posts, func(p post) bool { return p.open }) {
				return notice{Event: wire.Event{Kind: timedOut, Flag: stirred}}
			}
		}
	}
}

func (w *parking) record(p *post, ticket uint64) {
	if w.tickets == nil {
		w.tickets = map[int]uint64{}
	}
	p.parked, w.lastPark = true, time.Now()
	if p.keys == nil {
		w.tickets[-1] = ticket
	}
	for _, k := range p.keys {
		w.tickets[k] = ticket
	}
}

// recordIDs notes the stream IDs of the op that a post has parked as, if it has any.
func (c *Client) recordIDs(w *parking, p *post, parked []byte) {
	var op wire.Op
	if _, _, err := op.Parse(parked); err != nil {
		return
	}
	if w.ids == nil {
		w.ids = map[int][]byte{}
	}
	all := c.across().keys
	keys := p.keys
	if keys == nil {
		keys = all
	}
	for i, k := range keys {
		w.ids[k+len(all)] = bytes.Clone(op.Args[len(op.Args)-len(keys)+i])
	}
}

// finishWait takes the event that ended the wait. If that only sends one post
// elsewhere, the others stay open, or a later waiter could be served in the
// meantime. endWait withdraws them.
func (c *Client) finishWait(w *parking, n notice) error {
	w.posts = slices.DeleteFunc(w.posts, func(p post) bool { return !p.open })
	if n.Kind != timedOut {
		return c.conclude(n)
	}
	p := &c.pipeline
	out := resp.Writer{RESP3: p.items[p.head].flags&wire.RESP3 != 0}
	if w.asError {
		out.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	} else {
		out.NullArray()
	}
	c.replies = append(c.replies, out.Buf)
	return nil
}

// blockOn runs ops on one shard, where the first may park. It parks only if all
// its keys are empty at that instant, so a timeout's null is always true.
func (c *Client) blockOn(shard slot.Shard, ops []byte, w *parking) error {
	if w.ids != nil {
		ops = new(c.across().op).Append(nil)
	}
	c.park(w, shard, wire.Run, nil, ops)
	return c.finishWait(w, c.wait(w))
}
