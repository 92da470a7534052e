package shard

import (
	"context"
	"math"
	"time"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/raft/link"
)

const (
	// heartbeat is how often the shard's clock is logged while anything waits for
	// it. What a leader has not logged is lost with it, and makes timers that late.
	heartbeat = 500 * time.Millisecond
	// recheck paces the looks at what is due but cannot be done yet.
	recheck = 10 * time.Millisecond
	// reclaimPatience bounds one request to the coordinator.
	reclaimPatience = 5 * time.Second
	// shunTime is how long reclaims leave a silent shard out.
	shunTime = 250 * time.Millisecond
)

// timekeeper sets reclaims and delayed elements going at their time. It remembers
// nothing that matters: what is due is in the replicated state until it is done.
type timekeeper struct {
	*reign
	calling bool // a request to the coordinator is out
	answers chan wire.ReclaimResult
	shunned map[slot.Shard]time.Time // until when
	control link.ID                  // who answered last; the request's goroutine owns it
}

// clock is what the shard's clock would read in an entry made now.
func (g *reign) clock() int64 { return g.startClock + time.Since(g.started).Microseconds() }

// noticeDue wakes the timekeeper if the last entry has set an earlier timer than it
// knows of. The caller holds the replica's lock.
func (g *reign) noticeDue() {
	if due, ok := g.replica.engine.NextDue(); ok && due < g.due {
		g.due = due
		g.earlier.Raise()
	}
}

func (g *reign) keepTime() {
	k := timekeeper{reign: g, answers: make(chan wire.ReclaimResult, 1), shunned: map[slot.Shard]time.Time{}}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		select {
		case <-alarm.C:
		case <-g.earlier:
		case result := <-k.answers:
			if k.calling = false; result.Silent != 0 {
				k.shunned[result.Silent] = time.Now().Add(shunTime)
			}
		case <-g.ctx.Done():
			return
		}
		alarm.Reset(k.turn())
	}
}

// turn starts what is due, and returns how long to sleep.
func (k *timekeeper) turn() time.Duration {
	r := k.replica
	var agenda engine.Agenda
	r.mu.Lock()
	started, clock := time.Now(), k.clock()
	unlogged := time.Duration(clock-r.engine.Clock()) * time.Microsecond
	due, waiting := r.engine.NextDue()
	if k.due = due; waiting && due <= clock {
		agenda = r.engine.Agenda(clock, k.reachable)
	}
	r.mu.Unlock()
	looked := time.Since(started)

	if len(agenda.Remote) > 0 {
		k.calling = true
		go func() { k.answers <- k.request(agenda.Remote) }()
	}
	switch {
	case !waiting:
		return math.MaxInt64
	case agenda.Local || unlogged >= heartbeat:
		_, _ = k.Propose(k.ctx, wire.ItemDue, nil) // it fails only as the reign ends
		return 0
	case due <= clock:
		return max(recheck, 10*looked)
	}
	return min(time.Duration(min(due-clock, heartbeat.Microseconds()))*time.Microsecond, heartbeat-unlogged)
}

func (k *timekeeper) reachable(target []byte) bool {
	m := k.replica.server.config.View.Load()
	return !k.calling && m != nil && time.Now().After(k.shunned[m.Owner(slot.Of(target))])
}

// request asks the control group's replicas in turn for the coordinator. Unless
// something was moved it then pauses, so that a request which fails is not hammered.
func (k *timekeeper) request(lists []wire.Overdue) (result wire.ReclaimResult) {
	config := k.replica.server.config
	ctx, cancel := context.WithTimeout(k.ctx, reclaimPatience)
	defer cancel()
	body := wire.Encode(&wire.Reclaim{Lists: lists})
	for _, node := range append([]link.ID{k.control}, config.View.Load().Shard(slot.Control).Replicas...) {
		if config.Mesh.Conn(node) == nil {
			continue
		}
		if reply, err := config.Mesh.Call(ctx, node, wire.KindReclaim, body); err == nil && wire.Decode(reply, &result) == nil {
			k.control = node
			break
		}
	}
	if result.Moved == 0 {
		time.Sleep(recheck)
	}
	return result
}

func (s *Server) serveReclaim(_ link.ID, request []byte) ([]byte, error) {
	var req wire.Reclaim
	if err := wire.Decode(request, &req); err != nil {
		return nil, err
	}
	c := s.Coordinator()
	if c == nil {
		return nil, ErrNotLeader
	}
	result, err := c.Reclaim(s.ctx, &req)
	return wire.Encode(&result), err
}
