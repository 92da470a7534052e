package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// Severity says which promises a process's clients lose during an outage. Each
// level includes those before it.
type Severity uint8

// The severities.
const (
	// Unlinked: a link to a leader may be down, so its waiters may be passed over.
	Unlinked Severity = iota
	// Away: it is frozen, briefly. Its clients stall but see no error.
	Away
	// CutOff: it reaches no majority, or is shutting down. Its clients may see
	// errors and lose their connections.
	CutOff
	// Lost: it dies, or stays away until its sessions end, so pops that it has
	// delivered but not confirmed may be put back.
	Lost
)

// SessionTime is the least that a router's session outlives its link.
const SessionTime = 5 * time.Second

// confirmTime is the longest that a router with a majority may take to confirm
// a pop. It is the time that a failover may take without being an error.
const confirmTime = 2500 * time.Millisecond

// Outage is a time during which some promises do not hold for one process.
type Outage struct {
	Member   string
	Severity Severity
	From, To time.Duration
}

func (o Outage) String() string {
	return fmt.Sprintf("%.6f-%.6f OUTAGE %s %s", o.From.Seconds(), o.To.Seconds(), o.Member,
		[...]string{"unlinked", "away", "cut off", "lost"}[o.Severity])
}

// Excuse records an outage.
func (h *History) Excuse(o Outage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.outages = append(h.outages, o)
	slices.SortStableFunc(h.outages, func(a, b Outage) int { return cmp.Compare(a.From, b.From) })
}

// During returns the member's earliest outage of at least the given severity that
// overlaps an interval.
func (h *History) During(member string, least Severity, from, to time.Duration) (Outage, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, o := range h.outages {
		if o.Member == member && o.Severity >= least && o.From <= to && from <= o.To {
			return o, true
		}
	}
	return Outage{}, false
}

// MayReturn reports whether what an answered pop took may be put back all the
// same, and from when. That needs its router to be lost before confirming it.
// A router confirms a pop no later than it sends the connection's next write to
// that key, so an answer to such a write rules a put-back out.
func (h *History) MayReturn(op *Op) (from time.Duration, ok bool) {
	key, _ := op.Popped()
	if key == "" {
		return 0, false
	}
	// A confirmation is a write, so it waits for as long as there is no majority.
	confirmed := op.Return + confirmTime
	if cut, ok := h.During(op.Via, CutOff, op.Return, confirmed); ok {
		confirmed = max(confirmed, cut.To)
	}
	outage, ok := h.During(op.Via, Lost, op.Call, confirmed)
	for later := op.next; ok && later != nil && later.Return < outage.From; later = later.next {
		ok = !later.wrote(key)
	}
	return max(outage.From, op.Call), ok
}

// MayHaveMissed reports whether a blocking pop may have been served without its
// router ever learning of it, because the session ended first.
func (h *History) MayHaveMissed(op *Op) bool {
	_, blocks := op.Timeout()
	_, lost := h.During(op.Via, Lost, op.Call, op.Return)
	return lost && blocks && op.PopKeys() != nil && op.Return-op.Call > SessionTime
}

// wrote reports whether the operation certainly went to the key's shard by
// itself and through its log.
func (op *Op) wrote(key string) bool {
	if op.Outcome != Done || op.Pipelined {
		return false
	}
	popped, _ := op.Popped()
	return popped == key ||
		slices.Contains([]string{"LPUSH", "RPUSH", "LPOP", "RPOP", "ZADD", "ZPOPMIN"}, op.Name()) && op.Commands[0][1] == key
}

// Check reports operations that failed although their router had a majority,
// that were never answered, or that timed out early. No workload asks for an
// error reply, so each of those is reported too.
func (h *History) Check() (violations []error) {
	for _, op := range h.Ops() {
		from := op.Call
		if op.Outcome == Unanswered {
			from = op.since
		}
		_, excused := h.During(op.Via, CutOff, from, op.Return)
		switch timeout, blocks := op.Timeout(); {
		case errors.Is(op.Err, os.ErrDeadlineExceeded):
			violations = append(violations, fmt.Errorf("no answer: %s", op))
		case op.Outcome != Done && !excused:
			violations = append(violations, fmt.Errorf("failed with a majority in reach: %s", op))
		case op.Outcome != Done:
		case op.Reply.IsError():
			violations = append(violations, fmt.Errorf("unexpected error: %s", op))
		case blocks && op.Reply.Null && (timeout == 0 || op.Return-op.Call < timeout):
			violations = append(violations, fmt.Errorf("timed out early: %s", op))
		}
	}
	return violations
}

// Stalls returns, for each kind of fault, the longest that a client of a
// process with a majority waited for a command that does not park.
func (h *History) Stalls() map[string]time.Duration {
	stalls := map[string]time.Duration{}
	for _, op := range h.Ops() {
		_, blocks := op.Timeout()
		if _, away := h.During(op.Via, Away, op.Call, op.Return); !blocks && !away {
			fault := h.FaultAt(op.Return)
			stalls[fault] = max(stalls[fault], op.Return-op.Call)
		}
	}
	return stalls
}
