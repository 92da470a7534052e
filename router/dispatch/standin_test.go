package dispatch

import (
	"bytes"
	"log/slog"
	"slices"
	"testing"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/raft/link/linktest"
	"quolist/raft/wakeup"
	"quolist/test/proc"
)

const standInID = 1<<63 | 8

// waitingClient has a BLPOP parked on shard 1 as run 1. No shard has a leader, so
// requests stay in their lanes, and the test supplies the events.
type waitingClient struct {
	*Client
	t     *testing.T
	reply chan string
}

func mapWithOwner(owner slot.Shard) *cluster.Map {
	m := &cluster.Map{Version: uint64(owner), Shards: []cluster.Shard{{ID: slot.Control}, {ID: 1}, {ID: 2}}}
	m.Shards[owner].Slots = cluster.Ranges{{Last: slot.Count - 1}}
	return m
}

// startPopping returns before the BLPOP has parked.
func startPopping(t *testing.T) waitingClient {
	log, view := slog.New(slog.DiscardHandler), new(cluster.View)
	view.Publish(mapWithOwner(1))
	d := New(Config{Mesh: linktest.NewNetwork(t, "self").NewMesh(link.Config{Self: "self", Log: log}), View: view, Log: log})
	t.Cleanup(func() { d.Close(t.Context()) })
	c := waitingClient{d.NewClient(patientSocket{t.Context(), wakeup.NewSignal()}), t, make(chan string, 1)}
	c.Add(command.Named("blpop"), bytes.Fields([]byte("BLPOP q 0")), 0, false)
	go func() {
		replies, _ := c.Next()
		c.reply <- string(bytes.Join(replies, nil))
	}()
	c.awaitRequest(1, wire.Run, 1)
	return c
}

func startWaiting(t *testing.T) waitingClient {
	c := startPopping(t)
	c.hear(1, wire.Event{Kind: wire.Parked, ID: 1, N: oldTicket})
	proc.Until(t, "the client to be blocked", c.Blocked)
	c.dispatcher.config.View.Publish(mapWithOwner(2))
	return c
}

func (c waitingClient) awaitRequest(shard slot.Shard, verb wire.Verb, id uint64) {
	c.t.Helper()
	proc.Until(c.t, "a request", func() bool {
		c.dispatcher.mu.Lock()
		defer c.dispatcher.mu.Unlock()
		return slices.ContainsFunc(c.dispatcher.lane(shard).unsent, func(r request) bool { return r.Verb == verb && r.ID == id })
	})
}

func (c waitingClient) hear(shard slot.Shard, event wire.Event) {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	c.dispatcher.deliver(c.dispatcher.lane(shard), event)
}

func (c waitingClient) answer(shard slot.Shard, verb wire.Verb, id uint64, event wire.Event) {
	c.t.Helper()
	c.awaitRequest(shard, verb, id)
	event.ID = id
	c.hear(shard, event)
}

func TestStandInIsGivenUpIfTheOldShardStaysSilent(t *testing.T) {
	t.Parallel()
	c := startWaiting(t)
	c.hear(2, wire.Event{Kind: wire.StoodIn, ID: standInID, N: 1})
	c.awaitRequest(2, wire.Cancel, standInID)
	if !c.Blocked() {
		t.Error("the wait has ended")
	}
}

func TestUnblockIsNotLostInASlotMove(t *testing.T) {
	t.Parallel()
	c := startWaiting(t)
	c.hear(1, wire.Event{Kind: wire.Moved, ID: 1})
	c.awaitRequest(2, wire.Run, 2)
	if !c.Unblock(false) {
		t.Error("the client does not count as blocked")
	}
	c.hear(2, wire.Event{Kind: wire.Parked, ID: 2, N: oldTicket})
	c.answer(2, wire.Cancel, 2, wire.Event{Kind: wire.Cancelled})
	if got := <-c.reply; got != "*-1\r\n" {
		t.Errorf("got %q, want a null", got)
	}
}
