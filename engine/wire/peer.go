package wire

import "quolist/engine/slot"

// Kinds of link message. Each is an Envelope, with the body named here.
const (
	// Node to everyone: it leads the shard in this reign, or has stopped.
	KindLeading  = 16
	KindResigned = 17

	// Router to leader.
	KindAttach = 18 // Attach
	KindBatch  = 19 // Batch
	KindReads  = 20 // Reads
	KindTxns   = 21 // Txns
	KindEnd    = 22 // SessionRef

	// Leader to router.
	KindStream  = 23 // Stream; the first one accepts the Attach
	KindAnswers = 24 // Events that answer KindReads
	KindExpired = 25 // no body: the session is gone

	// Coordinator to leader, as calls.
	KindStep   = 26 // Step, answered by StepResult
	KindStage  = 27 // Stage, answered by StepResult
	KindTrial  = 28 // Trial, answered by TrialResult
	KindExport = 29 // Export, answered by ExportResult
	KindImport = 30 // Import, answered by StepResult

	// Leader to coordinator, as a call with no Envelope.
	KindReclaim = 31 // Reclaim, answered by ReclaimResult
)

// Envelope addresses a message.
type Envelope struct {
	Shard slot.Shard
	Reign uint64
	// Attempt numbers a router's attachments to the shard. Both ends ignore
	// messages of any but the latest.
	Attempt uint64
	Body    []byte
}

// Code implements Message.
func (e *Envelope) Code(c *Coder) {
	Number(c, &e.Shard)
	Number(c, &e.Reign)
	Number(c, &e.Attempt)
	c.Rest(&e.Body)
}

// Wrap encodes the envelope of a message and the message's head, which may be nil.
// A sender may add the rest of the message as a further part, to save a copy.
func (e Envelope) Wrap(head Message) []byte {
	c := Encoder(make([]byte, 0, 48))
	if e.Code(&c); head != nil {
		head.Code(&c)
	}
	return c.Buffer()
}

// Reads carries requests, all Run, that skip the log.
type Reads struct {
	// Term is that of the sender's own replica of the shard, taken after the requests
	// arrived, or 0. It can stand for that replica's confirmation of the leader.
	Term     uint64
	Requests []byte
}

// Code implements Message.
func (r *Reads) Code(c *Coder) {
	Number(c, &r.Term)
	c.Rest(&r.Requests)
}

// Stream continues a session's events where the last message stopped, or where
// Attach.Received said.
type Stream struct {
	Applied uint64 // the newest batch that the shard has applied
	Events  []byte
}

// Code implements Message.
func (s *Stream) Code(c *Coder) {
	Number(c, &s.Applied)
	c.Rest(&s.Events)
}
