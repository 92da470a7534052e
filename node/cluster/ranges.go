package cluster

import (
	"fmt"
	"strconv"
	"strings"

	"quolist/engine/slot"
)

// Range is the slots from First to Last, both included.
type Range struct{ First, Last slot.Slot }

// Ranges is a set of slots, written as "0-4095,5000".
type Ranges []Range

// RangesOf returns the shortest description of set.
func RangesOf(set slot.Set) Ranges {
	var ranges Ranges
	for s := range slot.Slot(slot.Count) {
		switch last := len(ranges) - 1; {
		case !set.Has(s):
		case last >= 0 && ranges[last].Last == s-1:
			ranges[last].Last = s
		default:
			ranges = append(ranges, Range{s, s})
		}
	}
	return ranges
}

func (ranges Ranges) String() string {
	parts := make([]string, len(ranges))
	for i, r := range ranges {
		parts[i] = strconv.Itoa(int(r.First))
		if r.Last != r.First {
			parts[i] += "-" + strconv.Itoa(int(r.Last))
		}
	}
	return strings.Join(parts, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (ranges Ranges) MarshalText() ([]byte, error) { return []byte(ranges.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (ranges *Ranges) UnmarshalText(text []byte) error {
	*ranges = nil
	if len(text) == 0 {
		return nil
	}
	for part := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 16)
		last, err2 := strconv.ParseUint(to, 10, 16)
		if err1 != nil || err2 != nil || first > last || last >= slot.Count {
			return fmt.Errorf("%q is not a slot or a range of slots within 0-%d", part, slot.Count-1)
		}
		*ranges = append(*ranges, Range{slot.Slot(first), slot.Slot(last)})
	}
	return nil
}
