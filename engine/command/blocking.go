package command

import (
	"math"
	"time"

	"quolist/engine/number"
)

const (
	errTimeoutFloat    Error = "ERR timeout is not a float or out of range"
	errTimeoutNegative Error = "ERR timeout is negative"
	errTimeoutRange    Error = "ERR timeout is out of range"
)

// longestWait stands for every longer timeout, so that deadlines cannot overflow.
const longestWait = 100 * 365 * 24 * time.Hour

// ParseTimeout reads a timeout in seconds and rounds it up to milliseconds.
// Zero means for ever.
func ParseTimeout(arg []byte) (time.Duration, error) {
	seconds, ok := parseSeconds(arg)
	switch ms := math.Ceil(seconds * 1000); {
	case !ok:
		return 0, errTimeoutFloat
	case ms < 0:
		return 0, errTimeoutNegative
	case ms >= math.MaxInt64:
		return 0, errTimeoutRange
	default:
		return milliseconds(int64(ms)), nil
	}
}

// parseSeconds tries the cheapest parser first.
func parseSeconds(arg []byte) (float64, bool) {
	if n, err := ParseInt(arg); err == nil {
		return float64(n), true
	}
	if f, ok := number.Float(arg); ok {
		return f, true
	}
	if _, ok := number.ParseLong(arg); !ok {
		return 0, false
	}
	f, _ := number.LooseFloat(arg)
	if f == 0 { // too small for a double, but not for ever
		f = math.Copysign(math.SmallestNonzeroFloat64, f)
	}
	return f, true
}

func milliseconds(ms int64) time.Duration {
	return time.Duration(min(ms, longestWait.Milliseconds())) * time.Millisecond
}

// Timeout returns how long a well-formed command may stay parked, 0 meaning
// for ever, and whether it may park at all.
func (s *Spec) Timeout(args [][]byte) (d time.Duration, blocks bool) {
	if s.TimeoutAt != 0 {
		d, err := ParseTimeout(s.timeoutArg(args))
		return d, err == nil
	}
	if s.Keys.Streams {
		if _, block := streamOptions(args); block != 0 {
			ms, err := ParseAtLeast(args[block], 0, errTimeoutNegative)
			return milliseconds(ms), err == nil
		}
	}
	return 0, false
}

// checkTimeout validates the command's timeout, if it has one.
func (s *Spec) checkTimeout(args [][]byte) error {
	if s.TimeoutAt == 0 {
		return nil
	}
	_, err := ParseTimeout(s.timeoutArg(args))
	return err
}

func (s *Spec) timeoutArg(args [][]byte) []byte {
	if s.TimeoutAt < 0 {
		return args[len(args)+s.TimeoutAt]
	}
	return args[s.TimeoutAt]
}

// Demand returns how many elements a well-formed blocking command needs before
// it can run, and how many it would take.
func (s *Spec) Demand(args [][]byte) (least, most int) {
	switch {
	case s.Keys.Streams:
		return 0, 0
	case s.Span == SpanMove:
		if m, err := ParseMove(s, args); err == nil {
			return int(m.Least()), int(m.Count)
		}
	case s.Keys.NumKeys != 0:
		if p, err := ParseMultiPop(s, args); err == nil {
			return 1, int(p.Count)
		}
	}
	return 1, 1
}
