// Package history records what clients asked and were told, and what was done
// to the cluster meanwhile. It says which promises applied to each operation.
//
// Times are read from the test's own monotonic clock. Nothing here asks the
// servers what they think happened.
package history

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"quolist/test/client"
)

// Never is a time after every other.
const Never = time.Duration(math.MaxInt64)

// Outcome is what a client knows of an operation's fate.
type Outcome uint8

// The outcomes.
const (
	Done       Outcome = iota // it ran, and Reply is its result
	Refused                   // CLUSTERDOWN, or never sent: it did not and will not run
	Uncertain                 // UNCERTAIN: it may run at any time, out of order
	Unanswered                // the connection ended: it may run at any time, in order
)

func (o Outcome) String() string {
	return [...]string{"done", "refused", "uncertain", "unanswered"}[o]
}

// Op is a Request and what became of it.
type Op struct {
	Request
	Client       int    // numbers the connection
	Via          string // the node or router that it was sent to
	Call, Return time.Duration
	Outcome      Outcome
	Reply        client.Reply
	Err          error // why there is no Reply
	Pipelined    bool  // it was sent together with others

	next *Op // on the same connection
	// since is when the connection was last known to stand. If it turns out to be
	// closed, that may have happened at any time from then on.
	since time.Duration
}

// Maybe reports whether the client cannot tell if the operation ran.
func (op *Op) Maybe() bool { return op.Outcome == Uncertain || op.Outcome == Unanswered }

func (op *Op) String() string {
	result := op.Reply.String()
	if op.Err != nil {
		result = fmt.Sprintf("%s: %v", op.Outcome, op.Err)
	}
	return fmt.Sprintf("%.6f-%.6f c%d@%s %s -> %.300s",
		op.Call.Seconds(), op.Return.Seconds(), op.Client, op.Via, op.Request, result)
}

// Event is something that was done to the cluster.
type Event struct {
	At    time.Duration
	Fault string // the kind of fault that it belongs to
	Text  string
}

// History is safe for concurrent use. Its Ops may be read once their clients
// have stopped.
type History struct {
	start time.Time

	mu      sync.Mutex
	clients int
	ops     []*Op
	events  []Event
	outages []Outage
}

// New starts a history's clock.
func New() *History { return &History{start: time.Now()} }

// Now returns the time since the start.
func (h *History) Now() time.Duration { return time.Since(h.start) }

// Note records a step of a fault.
func (h *History) Note(fault, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, Event{h.Now(), fault, text})
}

// FaultAt returns the kind of the last fault that began by the given time.
func (h *History) FaultAt(at time.Duration) (fault string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.events {
		if e.At <= at {
			fault = e.Fault
		}
	}
	return fault
}

// Ops returns every operation that has ended.
func (h *History) Ops() []*Op {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.ops)
}

// WriteTo writes operations, faults and outages as lines in order of time.
func (h *History) WriteTo(w io.Writer) (int64, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var lines []Event
	for _, e := range h.events {
		lines = append(lines, Event{At: e.At, Text: fmt.Sprintf("%.6f FAULT %s: %s", e.At.Seconds(), e.Fault, e.Text)})
	}
	for _, o := range h.outages {
		lines = append(lines, Event{At: o.From, Text: o.String()})
	}
	for _, op := range h.ops {
		lines = append(lines, Event{At: op.Call, Text: op.String()})
	}
	slices.SortStableFunc(lines, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	var text strings.Builder
	fmt.Fprintf(&text, "Seconds since %s\n", h.start.Format(time.RFC3339Nano))
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
	}
	n, err := io.WriteString(w, text.String())
	return int64(n), err
}
