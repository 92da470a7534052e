package shard

import (
	"quolist/engine"
	"quolist/engine/wire"
	"quolist/node/fault"
	"quolist/raft/link"
)

// streamPiece caps one message of a session's events, however large a reply is.
const streamPiece = 64 << 20

// attachment ties a session to the link of its router, for one reign.
type attachment struct {
	conn     *link.Conn
	attempt  uint64
	session  wire.SessionRef
	accepted bool   // its Attach has been applied
	sent     uint64 // offset in the session's event stream
	batched  bool   // it has sent a batch
}

// send wraps head and body, which together are the message, for the router.
func (g *reign) send(a *attachment, kind link.Kind, head wire.Message, body []byte) {
	env := wire.Envelope{Shard: g.replica.id, Reign: g.Index, Attempt: a.attempt}
	a.conn.Send(kind, env.Wrap(head), body)
}

func (g *reign) onAttach(conn *link.Conn, env wire.Envelope) {
	var attach wire.Attach
	if wire.Decode(env.Body, &attach) != nil {
		return
	}
	a := &attachment{
		conn: conn, attempt: env.Attempt, sent: attach.Received,
		session: wire.SessionRef{Session: attach.Session, Generation: attach.Generation},
	}
	attach.Drop = g.dropsUnconfirmed()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forget(g.routers[conn])
	g.forget(g.sessions[attach.Session])
	g.routers[conn], g.sessions[attach.Session] = a, a
	delete(g.absent, attach.Session)
	g.enqueue(wire.ItemAttach, wire.Encode(&attach), func(result []byte) {
		if a.accepted = result != nil; !a.accepted && g.routers[conn] == a {
			g.dismiss(a)
		}
	})
}

func (g *reign) dropsUnconfirmed() bool {
	m := g.replica.server.config.View.Load()
	return m != nil && m.Settings.DropUnconfirmed
}

func (g *reign) forget(a *attachment) {
	if a != nil {
		delete(g.routers, a.conn)
		delete(g.sessions, a.session.Session)
	}
}

// dismiss tells a router that its session is gone.
func (g *reign) dismiss(a *attachment) {
	g.forget(a)
	g.send(a, wire.KindExpired, nil, nil)
}

// sender returns the attachment that a message came by, or nil if it is stale.
// The caller holds g.mu.
func (g *reign) sender(conn *link.Conn, env wire.Envelope) *attachment {
	if a := g.routers[conn]; a != nil && a.accepted && a.attempt == env.Attempt {
		return a
	}
	return nil
}

func (g *reign) onBatch(conn *link.Conn, env wire.Envelope) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.sender(conn, env); a != nil {
		a.batched = true
		g.enqueue(wire.ItemBatch, env.Body, nil)
	}
}

func (g *reign) onEnd(conn *link.Conn, env wire.Envelope) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.sender(conn, env); a != nil {
		g.enqueue(wire.ItemEnd, wire.Encode(&a.session), nil)
	}
}

func (g *reign) onTxns(conn *link.Conn, env wire.Envelope) {
	g.mu.Lock()
	a := g.sender(conn, env)
	g.mu.Unlock()
	if a != nil && g.coordinator != nil {
		g.coordinator.Submit(a.session.Generation, env.Body)
	}
}

// onLinkDown has the router's waiters passed over at once.
func (g *reign) onLinkDown(conn *link.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.routers[conn]; a != nil {
		if g.forget(a); conn.Relayed() {
			g.absent[a.session.Session] = -1 // a tick's grace: a direct link is probably taking over
		} else {
			g.enqueue(wire.ItemDetach, wire.Encode(&a.session), nil)
		}
	}
}

// publish sends the routers what the last entry had for them. The caller holds
// the replica's lock.
func (g *reign) publish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.replica.engine.Touched(func(state engine.SessionState, open bool) {
		a := g.sessions[state.ID]
		if a == nil || !a.accepted {
			return
		}
		from := a.sent - state.Base
		if !open || state.Generation != a.session.Generation || from > uint64(len(state.Events)) {
			g.dismiss(a)
			return
		}
		events := state.Events[from:]
		if a.sent += uint64(len(events)); a.batched && len(events) > 0 {
			fault.Point("applied-before-reply")
		}
		if !a.batched && fault.Removed("duplicate-check") {
			state.Applied = 0 // so the router resends what has run
		}
		for first := true; first || len(events) > 0; first = false {
			n := min(len(events), streamPiece)
			g.send(a, wire.KindStream, &wire.Stream{Applied: state.Applied}, events[:n])
			events = events[n:]
		}
	})
}
