package raft

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
)

// Messages of every round are sequences of varints. The rest are JSON.
const (
	kindAppend link.Kind = iota + 1
	kindAppendReply
	kindTermCheck
	kindTermReply
	kindVote
	kindPreVote
	kindPoll
	kindNominate
	kindInstall
)

var errMalformed = errors.New("malformed Raft message")

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// decoder reads a message. After a failure it returns zeros.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) upTo(limit uint64) uint64 {
	n, size := binary.Uvarint(d.rest)
	if d.failed || size <= 0 || n > limit {
		d.failed = true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// number leaves room to add to an index or a term.
func (d *decoder) number() uint64 { return d.upTo(math.MaxInt64) }
func (d *decoder) group() GroupID { return GroupID(d.upTo(math.MaxUint32)) }

func (d *decoder) bytes() []byte {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.failed = true
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) finish() error {
	if d.failed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

// appendRequest is AppendEntries. The leader is whoever sent it.
type appendRequest struct {
	group    GroupID
	call     uint64 // 0 if no reply is wanted
	term     uint64
	previous position
	commit   uint64
	entries  []*hraft.Log
}

// last returns where a log that accepts the request is known to match.
func (a *appendRequest) last() position {
	if len(a.entries) == 0 {
		return a.previous
	}
	e := a.entries[len(a.entries)-1]
	return position{e.Term, e.Index}
}

// encode returns the message in parts, which share the entries' data.
func (a *appendRequest) encode() [][]byte {
	b := appendNumbers(make([]byte, 0, 32+12*len(a.entries)),
		uint64(a.group), a.call, a.term, a.previous.Term, a.previous.Index, a.commit, uint64(len(a.entries)))
	parts := append(make([][]byte, 0, 1+2*len(a.entries)), b)
	for _, e := range a.entries {
		b = appendNumbers(b[len(b):], e.Term, uint64(e.Type), uint64(len(e.Data)))
		parts = append(parts, b, e.Data)
	}
	return parts
}

// decodeAppend refuses whatever hashicorp/raft would panic on. The entries'
// data aliases b.
func decodeAppend(b []byte) (appendRequest, error) {
	d := decoder{rest: b}
	a := appendRequest{group: d.group(), call: d.number(), term: d.number()}
	a.previous = position{Term: d.number(), Index: d.number()}
	a.commit = d.number()
	entries := make([]hraft.Log, d.upTo(maxAppendEntries))
	a.entries = make([]*hraft.Log, len(entries))
	for i := range entries {
		e := &entries[i]
		e.Index = a.previous.Index + 1 + uint64(i)
		e.Term, e.Type, e.Data = d.upTo(a.term), hraft.LogType(d.upTo(math.MaxUint8)), d.bytes()
		if !wellFormed(e) {
			return a, errMalformed
		}
		a.entries[i] = e
	}
	return a, d.finish()
}

func wellFormed(e *hraft.Log) (ok bool) {
	if e.Type != hraft.LogConfiguration {
		return e.Type == hraft.LogCommand || e.Type == hraft.LogNoop
	}
	defer func() { ok = recover() == nil }() // its decoder's only way to refuse
	hraft.DecodeConfiguration(e.Data)
	return true
}

type verdict uint64

const (
	accepted    verdict = iota
	rejected            // the term is stale, or the logs do not match there
	unavailable         // the replica is not running or has too much to do
)

type appendReply struct {
	group     GroupID
	call      uint64
	verdict   verdict
	term      uint64
	lastIndex uint64
}

func (r appendReply) encode() []byte {
	return appendNumbers(make([]byte, 0, 24), uint64(r.group), r.call, uint64(r.verdict), r.term, r.lastIndex)
}

func decodeAppendReply(b []byte) (appendReply, error) {
	d := decoder{rest: b}
	r := appendReply{d.group(), d.number(), verdict(d.upTo(uint64(unavailable))), d.number(), d.number()}
	return r, d.finish()
}

// termCheck asks for a replica's term, and carries the answer back.
type termCheck struct {
	group      GroupID
	call, term uint64
}

func (t termCheck) encode() []byte {
	return appendNumbers(make([]byte, 0, 16), uint64(t.group), t.call, t.term)
}

func decodeTermCheck(b []byte) (termCheck, error) {
	d := decoder{rest: b}
	t := termCheck{d.group(), d.number(), d.number()}
	return t, d.finish()
}

// refuse ends a link on which a malformed message came.
func (h *Host) refuse(conn *link.Conn, err error) {
	h.log.Warn("closing a link", "peer", conn.Peer(), "reason", err)
	conn.Close()
}

// envelope addresses a JSON request to a group.
type envelope[Request any] struct {
	Group GroupID
	Body  Request
}

// serve answers one kind of JSON request for every running group.
func serve[Request, Response any](h *Host, k link.Kind, answer func(*core, link.ID, Request) (Response, error)) {
	h.mesh.Serve(k, func(from link.ID, b []byte) ([]byte, error) {
		var request envelope[Request]
		if err := json.Unmarshal(b, &request); err != nil {
			return nil, err
		}
		c := h.running(request.Group)
		if c == nil {
			return nil, ErrStopped
		}
		response, err := answer(c, from, request.Body)
		if err != nil {
			return nil, err
		}
		return json.Marshal(response)
	})
}

// ask sends a JSON request to another replica of c's group.
func ask[Response any](ctx context.Context, c *core, to link.ID, k link.Kind, request any) (response Response, err error) {
	b, err := json.Marshal(envelope[any]{c.group.id, request})
	if err != nil {
		return response, err
	}
	if b, err = c.host.mesh.Call(ctx, to, k, b); err != nil {
		return response, err
	}
	err = json.Unmarshal(b, &response)
	return response, err
}
