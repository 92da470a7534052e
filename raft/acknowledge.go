package raft

import (
	"slices"
	"sync"

	hraft "github.com/hashicorp/raft"

	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// onAppend hands a leader's request to hashicorp/raft, and the wait for its
// outcome to the acker.
func (h *Host) onAppend(conn *link.Conn, payload []byte) {
	a, err := decodeAppend(payload)
	if err != nil {
		h.refuse(conn, err)
		return
	}
	d := debt{conn: conn, core: h.running(a.group), reply: appendReply{group: a.group, call: a.call, verdict: unavailable}}
	if d.core != nil {
		d.responses = d.core.offer(conn.Peer(), a)
	}
	switch {
	case a.call == 0:
	case d.responses == nil:
		conn.Send(kindAppendReply, d.reply.encode())
	default:
		h.acker.add(d)
	}
}

// offer queues an append for hashicorp/raft, or returns nil if there is no room.
func (c *core) offer(leader link.ID, a appendRequest) chan hraft.RPCResponse {
	c.sawTerm(a.term)
	if a.call == 0 && len(c.inbox) > inboxSize/2 {
		return nil
	}
	// What a snapshot covers is committed and so matches, but hashicorp/raft
	// would look for it in the log, reject the append, and be sent the snapshot.
	if base := c.group.base.Load(); a.previous.Index <= base {
		a.entries = a.entries[min(base-a.previous.Index, uint64(len(a.entries))):]
		a.previous = position{}
	}
	responses := make(chan hraft.RPCResponse, 1)
	request := &hraft.AppendEntriesRequest{
		RPCHeader:         header(leader),
		Term:              a.term,
		PrevLogEntry:      a.previous.Index,
		PrevLogTerm:       a.previous.Term,
		Entries:           a.entries,
		LeaderCommitIndex: a.commit,
	}
	select {
	case c.inbox <- hraft.RPC{Command: request, RespChan: responses}:
		return responses
	default:
		return nil
	}
}

// debt is an append that has yet to be answered.
type debt struct {
	conn      *link.Conn
	core      *core
	responses chan hraft.RPCResponse
	reply     appendReply
}

// resolve fills in the reply, which may be sent once the core's log is durable.
func (d *debt) resolve(r hraft.RPCResponse) {
	response, err := responseOf[hraft.AppendEntriesResponse](d.core, r)
	if err != nil {
		return
	}
	d.reply.verdict, d.reply.term, d.reply.lastIndex = rejected, response.Term, response.LastLog
	if response.Success {
		d.reply.verdict = accepted
	}
}

// acker answers a burst of appends, for any groups and from any leaders,
// after one sync and with one write to each leader.
type acker struct {
	host  *Host
	due   wakeup.Signal
	pulse *pulse

	mu    sync.Mutex
	debts []debt
}

func newAcker(h *Host) *acker { return &acker{host: h, due: wakeup.NewSignal(), pulse: newPulse()} }

func (a *acker) add(d debt) {
	a.mu.Lock()
	a.debts = append(a.debts, d)
	a.mu.Unlock()
	a.due.Raise()
}

// take exchanges the waiting debts for a spent slice.
func (a *acker) take(spent []debt) []debt {
	clear(spent)
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.debts
	a.debts = spent[:0]
	return taken
}

func (a *acker) run() {
	var taken, resolved []debt
	for a.due.Wait(a.host.ctx) {
		// A leader has one append open for each group, so this loop ends.
		for taken = a.take(taken); len(taken) > 0; taken = a.take(taken) {
			for _, d := range taken {
				if response, ok := briefly(a.pulse, d.responses); ok {
					d.resolve(response)
					resolved = append(resolved, d)
				} else {
					go a.payLate(d)
				}
			}
		}
		a.pay(resolved)
		resolved = slices.Delete(resolved, 0, len(resolved))
	}
}

// payLate keeps a group whose loop is held up from holding up the others.
func (a *acker) payLate(d debt) {
	select {
	case response := <-d.responses:
		d.resolve(response)
	case <-d.core.ctx.Done():
	}
	a.pay([]debt{d})
}

func (a *acker) pay(debts []debt) {
	for _, d := range debts {
		// The first sync takes all that is buffered, so the rest are free.
		if _, mark := d.core.end(); d.reply.verdict == accepted && a.host.wal.Sync(mark) != nil {
			d.reply.verdict = unavailable
		}
		d.conn.Queue(kindAppendReply, d.reply.encode())
	}
	for _, d := range debts {
		d.conn.Flush()
	}
}
