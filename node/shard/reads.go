package shard

import (
	"quolist/engine/wire"
	"quolist/node/fault"
	"quolist/raft/link"
)

// onReads answers reads from the leader's memory, once a majority has confirmed
// that no newer leader can have acknowledged anything. Only a leader replies to
// writes, and only after applying them, so its state has all that a client has
// seen.
func (g *reign) onReads(conn *link.Conn, env wire.Envelope) {
	g.mu.Lock()
	a := g.sender(conn, env)
	g.mu.Unlock()
	var reads wire.Reads
	if a == nil || wire.Decode(env.Body, &reads) != nil {
		return
	}
	if group := g.replica.group; group.Vouched(g.Reign, conn.Peer(), reads.Term) {
		go g.answer(a, reads.Requests, true)
	} else {
		group.Confirm(func(leading bool) { g.answer(a, reads.Requests, leading) })
	}
}

func (g *reign) answer(a *attachment, requests []byte, leading bool) {
	r := g.replica
	var events []byte
	r.mu.Lock()
	defer r.mu.Unlock()
	now := fault.Now().UnixMilli()
	for c := wire.Decoder(requests); c.More(); {
		var req wire.Request
		if req.Code(&c); !leading {
			req.Ops = nil // answered NeedsLog
		}
		var later func() []byte
		if events, later = r.engine.Read(events, req, now); later != nil {
			go func() { g.sendAnswers(a, later()) }()
		}
	}
	g.sendAnswers(a, events)
}

func (g *reign) sendAnswers(a *attachment, events []byte) {
	if len(events) > 0 {
		g.send(a, wire.KindAnswers, nil, events)
	}
}
