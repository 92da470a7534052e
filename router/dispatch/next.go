package dispatch

import (
	"errors"
	"slices"
	"time"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// rerouteEvery paces the retries of a command whose slot is changing hands.
const rerouteEvery = 10 * time.Millisecond

var (
	errMoved = errors.New("the slot has moved")
	errGone  = errors.New("the client is gone")
)

// Next runs some of the queued commands and returns their replies: at least one,
// unless the client went away while parked. Only the first pending command ever
// parks. The replies are valid until Written, which must be called once.
func (c *Client) Next() (replies [][]byte, gone bool) {
	p := &c.pipeline
	c.replies, c.base, c.refusal = c.replies[:0], uint64(p.head), nil
	if cap(c.replies) > keptItems {
		c.replies = nil
	}
	if m := c.dispatcher.config.View.Load(); m != p.m {
		p.reroute(m)
	}
	wait := &c.parking
	defer c.endWait()
	var giveUp time.Time
	for {
		end, err := p.head, errNoCluster
		if p.m != nil {
			end, err = c.attempt(wait)
		}
		if errors.Is(err, errMoved) {
			if giveUp.IsZero() || wait.parkedSince(giveUp.Add(-patience)) {
				giveUp = time.Now().Add(patience)
			}
			if end, err = p.head, c.reroute(giveUp); err == nil {
				continue
			}
		}
		if errors.Is(err, errGone) {
			return nil, true
		}
		if err != nil {
			c.fail(end, err)
		}
		p.advance(c.replies, end-p.head)
		return c.replies, false
	}
}

// reroute waits briefly for a newer slot map.
func (c *Client) reroute(giveUp time.Time) error {
	p, view := &c.pipeline, c.dispatcher.config.View
	if changed := view.Changed(); view.Load() == p.m {
		select {
		case <-changed:
		case <-time.After(rerouteEvery):
		}
	}
	switch m := view.Load(); {
	case m != p.m:
		p.reroute(m)
	case time.Now().Before(giveUp):
	default:
		return errSlotMoving
	}
	return nil
}

// attempt sends the next cut of the pipeline, which ends at end, and fills in
// the replies of as much as ran.
func (c *Client) attempt(wait *parking) (end int, err error) {
	p := &c.pipeline
	end, way := p.cut(c.dispatcher.isDown)
	first := p.items[p.head]
	blocking := first.spec != nil && first.spec.Is(command.Blocking)
	if blocking && wait.started.IsZero() {
		wait.started = time.Now()
	}
	// A wait that began on several shards keeps its separate places on one.
	scattered := blocking && wait.begun() && first.spec.Span != command.SpanMove &&
		(len(wait.posts) > 0 || len(wait.byTicket(c.across().keys)) > 1)
	if way.route == oneShard && !scattered {
		return end, c.runOn(way.home, end, wait)
	}
	alone := blocking && end == p.head+1 && first.spec.Span == command.SpanPop
	if !alone && !wait.begun() {
		if err := c.transact(end, 0); err != nil || len(c.replies) > 0 {
			return end, err
		}
	}
	// The first command has to wait, which it does by itself.
	switch end = p.head + 1; {
	case !blocking:
		return end, errUnplanned
	case first.route == oneShard && !scattered:
		return end, c.runOn(first.home, end, wait)
	case first.spec.Span == command.SpanPop:
		return end, c.popAcross(wait)
	case first.spec.Span == command.SpanMove:
		return end, c.moveAcross(wait)
	default:
		return end, c.readAcross(wait)
	}
}

var errUnplanned = errors.New("ERR the control group's leader does not know the command: upgrade it")

// runOn runs items [head, end) on their shard.
func (c *Client) runOn(shard slot.Shard, end int, wait *parking) error {
	p, d := &c.pipeline, c.dispatcher
	ops := p.bytes(p.head, end)
	if p.onlyReads(p.head, end) {
		if n := c.await(d.read(c, shard, ops)); n.Kind != wire.NeedsLog {
			return c.conclude(n)
		}
	}
	if end == p.head+1 && p.items[p.head].spec == saddSpec {
		return c.addToSet(shard, ops)
	}
	ops = p.joinStreaks(p.head, end)
	defer c.fillStreaks()
	if wait.started.IsZero() {
		return c.conclude(c.await(d.run(c, shard, wire.Run, 0, ops)))
	}
	return c.blockOn(shard, ops, wait)
}

// conclude takes the event that ended a run.
func (c *Client) conclude(n notice) error {
	switch {
	case n.Kind == wire.Done:
		c.take(n)
		return nil
	case reroutes(n.Kind):
		return errMoved
	case n.Kind == hungUp:
		return errGone
	default:
		return failure(n.Event)
	}
}

// take files an event's replies by their index.
func (c *Client) take(n notice) {
	for index, reply := range wire.Replies(n.Data) {
		at := int(uint64(index) - c.base)
		if at < 0 || at >= c.Pending() {
			continue
		}
		c.extendReplies(at + 1)
		c.replies[at] = reply
	}
	if n.Kind == wire.Done && n.Flag {
		c.receipts = append(c.receipts, notice{wire.Event{ID: n.ID}, n.lane})
	}
}

func (c *Client) extendReplies(n int) {
	for len(c.replies) < n {
		c.replies = append(c.replies, nil)
	}
}

// transact has the coordinator run items [head, end). It leaves no replies if
// the first has to wait.
func (c *Client) transact(end int, ticket uint64) error {
	p := &c.pipeline
	id := c.dispatcher.transact(c, p.shards(p.head, end), ticket, p.bytes(p.head, end))
	for {
		switch n := c.await(id); n.Kind {
		case wire.Done, wire.Planned:
			c.take(n)
			c.extendReplies(int(n.N))
		case complete:
			return nil
		default:
			c.Written(0)
			c.replies = c.replies[:0]
			return failure(n.Event)
		}
	}
}

// fail answers the items up to end with err, and refuses all behind them.
func (c *Client) fail(end int, err error) {
	p := &c.pipeline
	c.refusal = errBehind
	c.forget(p.watches())
	var out resp.Writer
	out.Error(err.Error())
	own := slices.Clip(out.Buf)
	out.Buf = nil
	out.Error(errBehind.Error())
	for i := p.head; i < len(p.items); i++ {
		switch {
		case p.items[i].flags&wire.Joined != 0:
			c.replies = append(c.replies, nil)
		case i < end || i == p.head:
			c.replies = append(c.replies, own)
		default:
			c.replies = append(c.replies, out.Buf)
		}
	}
}
