package command

import "strconv"

// KeyRange says which arguments are keys. The zero value says none is.
type KeyRange struct {
	First, Last, Step int  // a negative Last counts from the end
	NumKeys           int  // instead: the position of a count that the keys follow
	Streams           bool // instead: the first half of what follows STREAMS
}

var (
	oneKey  = KeyRange{First: 1, Last: 1, Step: 1}
	twoKeys = KeyRange{First: 1, Last: 2, Step: 1}
	allKeys = KeyRange{First: 1, Last: -1, Step: 1}
)

// Movable reports whether finding the keys takes more than First, Last and Step.
func (r KeyRange) Movable() bool { return r.NumKeys != 0 || r.Streams }

// locate finds the keys at first, first+step, ... before end. There are none
// if args are malformed.
func (s *Spec) locate(args [][]byte) (first, end, step int) {
	switch r := &s.Keys; {
	case r.NumKeys != 0:
		first = r.NumKeys + 1
		behind := max(-s.Arity-first-1, 0) // arguments that must follow the keys
		if n, err := ParseInt(args[r.NumKeys]); err == nil && n > 0 && n <= int64(len(args)-first-behind) {
			return first, first + int(n), 1
		}
	case r.Streams:
		if first, _ = streamOptions(args); first != 0 && (len(args)-first)%2 == 0 {
			return first, (first + len(args)) / 2, 1
		}
	case r.Last > 0:
		return r.First, r.Last + 1, r.Step
	case r.Last < 0:
		if end = len(args) + r.Last + 1; (end-r.First)%r.Step == 0 {
			return r.First, end, r.Step
		}
	}
	return 0, 0, 1
}

// streamOptions returns the positions of XREAD's first key and of its BLOCK
// value, each 0 if there is none.
func streamOptions(args [][]byte) (firstKey, block int) {
	for i := 1; i+1 < len(args); i += 2 {
		switch {
		case Equal(args[i], "streams"):
			return i + 1, block
		case Equal(args[i], "block"):
			block = i + 1
		}
	}
	return 0, 0
}

// KeyIndexes appends the positions of the keys in args to dst. A command too
// malformed to tell has none; running it gives the error.
func (s *Spec) KeyIndexes(dst []int, args [][]byte) []int {
	first, end, step := s.locate(args)
	for i := first; i < end; i += step {
		dst = append(dst, i)
	}
	return dst
}

// Narrow returns the same command with only the keys at the positions in keep,
// each with the value or stream ID that belongs to it. The result shares its
// arguments with args.
func (s *Spec) Narrow(args [][]byte, keep []int) [][]byte {
	first, end, step := s.locate(args)
	narrow := append(make([][]byte, 0, len(args)-(end-first)+len(keep)*step), args[:first]...)
	if s.Keys.NumKeys != 0 && first != 0 {
		narrow[s.Keys.NumKeys] = strconv.AppendInt(nil, int64(len(keep)), 10)
	}
	for _, i := range keep {
		narrow = append(narrow, args[i:i+step]...)
	}
	if !s.Keys.Streams || first == 0 {
		return append(narrow, args[end:]...)
	}
	for _, i := range keep {
		narrow = append(narrow, args[i+end-first])
	}
	return narrow
}
