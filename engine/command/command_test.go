package command

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"quolist/engine/slot"
)

func parse(t *testing.T, line string) (*Spec, [][]byte) {
	t.Helper()
	args := bytes.Fields([]byte(line))
	s, err := Lookup(args)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return s, args
}

func TestLookup(t *testing.T) {
	for line, want := range map[string]string{
		"rPuSh k v":           "rpush",
		"OBJECT Encoding k":   "object|encoding",
		"RPUSH k":             "ERR wrong number of arguments for 'rpush' command",
		"OBJECT":              "ERR wrong number of arguments for 'object' command",
		"OBJECT ENCODING":     "ERR wrong number of arguments for 'object|encoding' command",
		"OBJECT what":         "ERR unknown subcommand 'what'. Try OBJECT HELP.",
		"object|encoding k k": "ERR unknown command 'object|encoding', with args beginning with: 'k' 'k' ",
		"_dump k 0":           "ERR unknown command '_dump', with args beginning with: 'k' '0' ",
		"PFADD k":             "ERR unknown command 'PFADD': this Redis command is not supported by quolist",
		"JSON.GET k":          "ERR unknown command 'JSON.GET': this Redis command is not supported by quolist",
	} {
		s, err := Lookup(bytes.Fields([]byte(line)))
		if err != nil && err.Error() != want || err == nil && s.Name != want {
			t.Errorf("%s: got %v, %v; want %s", line, s, err, want)
		}
	}
}

func TestKeyIndexes(t *testing.T) {
	for line, want := range map[string][]int{
		"LPUSH a x":                            {1},
		"BLPOP a b 0":                          {1, 2},
		"BLMOVEM a b LEFT LEFT 0":              {1, 2},
		"MSET a 1 b 2":                         {1, 3},
		"MSET a 1 b":                           nil,
		"BLMPOP 0 2 a b LEFT":                  {3, 4},
		"LMPOP 9223372036854775807 a LEFT":     nil,
		"LMPOP -1 a LEFT":                      nil,
		"EVAL s 1 a arg":                       {3},
		"EVAL s 0":                             nil,
		"MEMORY USAGE a":                       {2},
		"XREAD COUNT 1 STREAMS streams b 0 $":  {4, 5},
		"XREAD COUNT streams STREAMS a b 0":    nil,
		"XREAD BLOCK 0 COUNT 1 COUNT 1 STREAM": nil,
	} {
		s, args := parse(t, line)
		if got := s.KeyIndexes(nil, args); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		line string
		keep []int
		want string
	}{
		{"DEL a b c", []int{1, 3}, "DEL a c"},
		{"BRPOP a b 1.5", []int{2}, "BRPOP b 1.5"},
		{"MSET a 1 b 2", []int{3}, "MSET b 2"},
		{"BLMPOP 0 3 a b c LEFT COUNT 2", []int{3, 5}, "BLMPOP 0 2 a c LEFT COUNT 2"},
		{"XREAD BLOCK 5 STREAMS a b c 1 2 3", []int{5, 6}, "XREAD BLOCK 5 STREAMS b c 2 3"},
		{"FLUSHDB ASYNC", nil, "FLUSHDB ASYNC"},
	} {
		s, args := parse(t, c.line)
		got := bytes.Join(s.Narrow(args, c.keep), []byte(" "))
		if original := bytes.Join(args, []byte(" ")); string(got) != c.want || string(original) != c.line {
			t.Errorf("%s: got %q, leaving %q; want %q", c.line, got, original, c.want)
		}
	}
}

func TestTimeoutAndDemand(t *testing.T) {
	for _, c := range []struct {
		line        string
		timeout     time.Duration
		blocks      bool
		least, most int
	}{
		{"BLPOP a 0", 0, true, 1, 1},
		{"BLPOP a 0.0001", time.Millisecond, true, 1, 1},
		{"BLPOP a 1e-400", time.Millisecond, true, 1, 1},
		{"BLPOP a 1e15", longestWait, true, 1, 1},
		{"BRPOPLPUSH a b 1.5", 1500 * time.Millisecond, true, 1, 1},
		{"BLMPOP 2 1 a LEFT COUNT 9223372036854775807", 2 * time.Second, true, 1, math.MaxInt64},
		{"BLMOVEM a b LEFT LEFT 1 COUNT 3 OBO", time.Second, true, 1, 3},
		{"BLMOVEM a b LEFT LEFT 1 EXACTLY 3 BULK", time.Second, true, 3, 3},
		{"XREAD BLOCK 20 STREAMS a $", 20 * time.Millisecond, true, 0, 0},
		{"XREAD STREAMS block 20", 0, false, 0, 0},
	} {
		s, args := parse(t, c.line)
		timeout, blocks := s.Timeout(args)
		if least, most := s.Demand(args); timeout != c.timeout || blocks != c.blocks || least != c.least || most != c.most {
			t.Errorf("got %v %v %d %d, want %v", timeout, blocks, least, most, c)
		}
	}
}

func TestScanSlot(t *testing.T) {
	for cursor, want := range map[any]slot.Slot{0: 0, 77<<32 | 5: 77, 1 << 62: slot.Count - 1, "junk": 0} {
		if _, args := parse(t, fmt.Sprint("SCAN ", cursor)); ScanSlot(args) != want {
			t.Errorf("cursor %v: got slot %d, want %d", cursor, ScanSlot(args), want)
		}
	}
}

// A matcher that backtracks to every star would never finish this.
func TestMatchManyStars(t *testing.T) {
	pattern, s := []byte(strings.Repeat("a*", 200)+"b"), strings.Repeat("a", 5000)
	if Match(pattern, []byte(s)) || !Match(pattern, []byte(s+"b")) {
		t.Error("only the string that ends in b should match")
	}
}
