package cluster

import (
	"errors"
	"fmt"
	"iter"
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
		if set.Has(s) {
			ranges = ranges.With(s)
		}
	}
	return ranges
}

// ParseRanges reads the text form of at least one slot.
func ParseRanges(text string) (ranges Ranges, err error) {
	if err = ranges.UnmarshalText([]byte(text)); err == nil && len(ranges) == 0 {
		err = errors.New("no slots are named")
	}
	return ranges, err
}

// With appends a slot that is higher than any in ranges.
func (ranges Ranges) With(s slot.Slot) Ranges {
	if last := len(ranges) - 1; last >= 0 && ranges[last].Last == s-1 {
		ranges[last].Last = s
		return ranges
	}
	return append(ranges, Range{s, s})
}

// All yields each slot.
func (ranges Ranges) All() iter.Seq[slot.Slot] {
	return func(yield func(slot.Slot) bool) {
		for _, r := range ranges {
			for s := r.First; s <= r.Last; s++ {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// Len counts the slots.
func (ranges Ranges) Len() (n int) {
	for _, r := range ranges {
		n += int(r.Last-r.First) + 1
	}
	return n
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
