package dispatch

import (
	"testing"

	"quolist/engine/wire"
	"quolist/test/proc"
)

// startHeldUp returns a BLPOP that its shard has had for too long without running it.
func startHeldUp(t *testing.T) waitingClient {
	c := startPopping(t)
	d := c.dispatcher
	d.mu.Lock()
	run := d.active[1]
	run.sent = true
	for range downTicks {
		d.time(run)
	}
	d.mu.Unlock()
	c.awaitRequest(1, wire.GiveUp, 1)
	return c
}

func TestRunThatStaysHeldIsRefused(t *testing.T) {
	t.Parallel()
	c := startHeldUp(t)
	c.hear(1, wire.Event{Kind: wire.Cancelled, ID: 1})
	if got, want := <-c.reply, "-"+errKeyHeld.Error()+"\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunThatParksAsItIsGivenUpWaitsOn(t *testing.T) {
	t.Parallel()
	c := startHeldUp(t)
	c.hear(1, wire.Event{Kind: wire.Parked, ID: 1, N: oldTicket})
	proc.Until(t, "the client to be blocked", c.Blocked)
	c.Unblock(false)
	c.answer(1, wire.Cancel, 1, wire.Event{Kind: wire.Cancelled})
	if got := <-c.reply; got != "*-1\r\n" {
		t.Errorf("got %q, want a null", got)
	}
}
