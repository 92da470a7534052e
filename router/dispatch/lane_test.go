package dispatch

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/raft/link/linktest"
	"quolist/raft/wakeup"
)

// patientSocket is a client that never hangs up while the test lasts.
type patientSocket struct {
	ctx   context.Context
	woken wakeup.Signal
}

func (s patientSocket) Wait(time.Time) (gone bool) { return !s.woken.Wait(s.ctx) }
func (s patientSocket) Wake()                      { s.woken.Raise() }
func (patientSocket) Deliver(Message)              {}

// expiringLeader gives out this ticket, and serves its holder with this reply.
const (
	oldTicket = 7
	served    = "+served\r\n"
)

// expiringLeader plays the only shard. It parks a run of the first session and then
// expires that session. In later ones it answers a run at once.
func expiringLeader(t *testing.T, mesh *link.Mesh) {
	handle := func(kind link.Kind, handler func(body []byte, send func(link.Kind, wire.Message))) {
		mesh.Handle(kind, func(conn *link.Conn, payload []byte) {
			var env wire.Envelope
			if err := wire.Decode(payload, &env); err != nil {
				t.Error(err)
			}
			body := env.Body
			env.Body = nil
			handler(body, func(kind link.Kind, m wire.Message) { conn.Send(kind, env.Wrap(m)) })
		})
	}
	handle(wire.KindAttach, func(_ []byte, send func(link.Kind, wire.Message)) { send(wire.KindStream, &wire.Stream{}) })
	handle(wire.KindBatch, func(body []byte, send func(link.Kind, wire.Message)) {
		var batch wire.Batch
		var run wire.Request
		if wire.Decode(body, &batch) != nil || wire.Decode(batch.Requests, &run) != nil || run.Verb != wire.Run {
			return
		}
		answer := func(event wire.Event) {
			send(wire.KindStream, &wire.Stream{Applied: batch.Number, Events: wire.Encode(&event)})
		}
		if batch.Generation == 0 {
			answer(wire.Event{Kind: wire.Parked, ID: run.ID, N: oldTicket})
			send(wire.KindExpired, nil)
			return
		}
		if run.N != oldTicket {
			t.Errorf("the waiter came back with ticket %d", run.N)
		}
		answer(wire.Event{Kind: wire.Done, ID: run.ID, Data: wire.AppendReply(nil, 0, []byte(served))})
	})
}

// The lost session may have served the waiter. A pop is then put back, but a move
// stays, so running it again would move a second element.
func TestOnlyPopsParkAgainWhenTheirSessionExpires(t *testing.T) {
	for line, want := range map[string]string{
		"BLPOP a 0":               served,
		"BLMOVE a b LEFT RIGHT 0": "-UNCERTAIN ",
		"BRPOPLPUSH a b 0":        "-UNCERTAIN ",
	} {
		t.Run(line, func(t *testing.T) {
			log, view := slog.New(slog.DiscardHandler), new(cluster.View)
			view.Publish(&cluster.Map{Shards: []cluster.Shard{{ID: slot.Control}, {ID: 1, Slots: cluster.Ranges{{Last: slot.Count - 1}}}}})
			mesh := linktest.NewNetwork(t, "self").NewMesh(link.Config{Self: "self", Log: log})
			d := New(Config{Mesh: mesh, View: view, Log: log})
			t.Cleanup(func() { d.Close(t.Context()) })
			expiringLeader(t, mesh)
			mesh.Start()
			mesh.Conn("self").Send(wire.KindLeading, wire.Encode(&wire.Envelope{Shard: 1, Reign: 1}))

			args := bytes.Fields([]byte(line))
			spec, err := command.Lookup(args)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			defer cancel()
			c := d.NewClient(patientSocket{ctx, wakeup.NewSignal()})
			c.Add(spec, args, 0, false)
			if replies, _ := c.Next(); len(replies) != 1 || !strings.HasPrefix(string(replies[0]), want) {
				t.Errorf("got %q, want %q", replies, want)
			}
		})
	}
}
