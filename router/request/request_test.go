package request

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var small = Limits{Element: 20, Request: 60, Arguments: 8, Line: 40}

// parseAll feeds stream to a parser step bytes at a time and renders the outcome.
func parseAll(limits Limits, stream string, step int) string {
	p := Parser{Limits: &limits}
	in := []byte(stream)
	var out []string
	for start, end := 0, 0; end < len(in); {
		end = min(end+step, len(in))
		for {
			args, size, err := p.Next(in[start:end:end])
			if err != nil {
				return strings.Join(append(out, strings.TrimPrefix(err.Error(), "ERR Protocol error: ")), " ")
			}
			if size == 0 {
				break
			}
			out, start = append(out, fmt.Sprintf("%q", args)), start+size
			p.Release()
		}
	}
	return strings.Join(out, " ")
}

var examples = map[string]string{
	"*2\r\n$4\r\nECHO\r\n$4\r\n\r\n\x00$\r\nPING\n": `["ECHO" "\r\n\x00$"] ["PING"]`,
	"*1\r\n$0\r\n\r\n":                         `[""]`,
	"*0\r\n*-1\r\n\r\n \t\n":                   `[] [] [] []`,
	"*1\r?$4\r?PING??":                         `["PING"]`,
	"*2\r\n$1\r\na\r\n$1\r\nb\r":               ``,
	"$4\r\n":                                   `["$4"]`,
	`a"b c" '\'\n' "\x41\x4g\n\q" ""` + "\r\n": `["ab c" "'\\n" "Ax4g\nq" ""]`,

	"a \"b\r\n":                      "unbalanced quotes in request",
	"a 'b'c\r\n":                     "unbalanced quotes in request",
	"a \"b\\\n":                      "unbalanced quotes in request",
	"*x\r\n":                         "invalid multibulk length",
	"*\r\n":                          "invalid multibulk length",
	"*01\r\n":                        "invalid multibulk length",
	"*9\r\n":                         "invalid multibulk length",
	"a\n*1\r\n:1\r\n":                `["a"] expected '$', got ':'`,
	"*1\r\n\r\n":                     "expected '$', got '\r'",
	"*1\r\n$-2\r\n":                  "invalid bulk length",
	"*1\r\n$21\r\n":                  "invalid bulk length",
	"*1\r\n$9223372036854775807\r\n": "invalid bulk length",

	strings.Repeat("a", 41):             "too big inline request",
	"*" + strings.Repeat("1", 40):       "too big mbulk count string",
	"*1\r\n$" + strings.Repeat("1", 40): "too big bulk count string",
	"*3\r\n" + strings.Repeat("$20\r\n"+strings.Repeat("a", 20)+"\r\n", 2) + "$0\r\n": "too big request",
}

func TestExamplesHoweverSplit(t *testing.T) {
	for stream, want := range examples {
		for step := 1; step <= len(stream); step++ {
			if got := parseAll(small, stream, step); got != want {
				t.Fatalf("%q in pieces of %d: got %s, want %s", stream, step, got, want)
			}
		}
	}
}

func FuzzParser(f *testing.F) {
	for stream := range examples {
		f.Add(stream, uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream string, step uint8) {
		whole, pieces := parseAll(small, stream, len(stream)), parseAll(small, stream, int(step)+1)
		if whole != pieces {
			t.Fatalf("whole: %s\nin pieces: %s", whole, pieces)
		}
	})
}

// Starting over after each byte would take minutes on these.
func TestTrickledInputTakesLinearTime(t *testing.T) {
	const n = 200_000
	roomy := Limits{Element: 1 << 30, Request: 1 << 30, Arguments: n, Line: 1 << 30}
	for _, stream := range []string{
		"*" + strconv.Itoa(n) + "\r\n" + strings.Repeat("$1\r\na\r\n", n),
		strings.Repeat("a", 10*n) + "\n",
	} {
		start := time.Now()
		if got := parseAll(roomy, stream, 1); !strings.HasSuffix(got, `a"]`) {
			t.Errorf("got %.40s", got)
		}
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("%.20q took %v", stream, took)
		}
	}
}

func TestNothingIsAllocated(t *testing.T) {
	p := Parser{Limits: &Limits{Element: 1 << 30, Request: 1 << 30, Arguments: 1 << 30, Line: 100}}
	stream := []byte("*2\r\n$4\r\nLPOP\r\n$1\r\nq\r\nRPUSH q \"a\\x41\"\r\n*1000000000\r\n$1000000000\r\n")
	in := slices.Clone(stream)
	allocations := testing.AllocsPerRun(100, func() {
		copy(in, stream)
		p = Parser{Limits: p.Limits, args: p.args}
		for rest, size := in, 1; size > 0; rest = rest[size:] {
			_, size, _ = p.Next(rest)
		}
	})
	if allocations != 0 || !bytes.Equal(p.args[2], []byte("aA")) {
		t.Errorf("%v allocations, last command %q", allocations, p.args)
	}
}
