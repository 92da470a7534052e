package resp

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
)

func everyType(resp3 bool) []byte {
	w := Writer{RESP3: resp3}
	w.Push(9)
	w.OK()
	w.Error("ERR a\r\n\xff")
	w.Null()
	w.NullArray()
	w.Double(1.5)
	w.Verbatim("hi")
	w.Bulks([][]byte{{}})
	w.Set(0)
	w.Map(1)
	w.BulkString("k")
	w.Int(-7)
	return w.Buf
}

func TestWriter(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*9|+OK|-ERR a  \xff|$-1|*-1|$3|1.5|$2|hi|*1|$0||*0|*2|$1|k|:-7|",
		true:  ">9|+OK|-ERR a  \xff|_|_|,1.5|=6|txt:hi|*1|$0||~0|%1|$1|k|:-7|",
	} {
		if got := strings.ReplaceAll(string(everyType(resp3)), "\r\n", "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAppendDouble(t *testing.T) {
	for f, want := range map[float64]string{
		0: "0", -3: "-3", 0.1: "0.1", 1e18: "1000000000000000000", 1e19: "1e+19", 1.5e300: "1.5e+300",
		1e-6: "0.000001", 1e-7: "1e-7", 0.00123456789: "0.00123456789", 1700000000.123456: "1700000000.123456",
		math.Inf(-1): "-inf",
	} {
		if got := AppendDouble(nil, f); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParse(t *testing.T) {
	for _, resp3 := range []bool{false, true} {
		reply := everyType(resp3)
		v, rest, err := Parse(append(bytes.Clone(reply), "next"...))
		if err != nil || string(rest) != "next" || !bytes.Equal(v.Raw, reply) || len(v.Elems) != 9 {
			t.Fatalf("got %+v, %q, %v", v, rest, err)
		}
		if e := v.Elems; e[2].Kind != '_' || e[3].Kind != '_' || string(e[4].Str) != "1.5" || e[8].Elems[1].Int != -7 {
			t.Errorf("got %+v", e)
		}
		for n := range reply {
			if _, _, err := Parse(reply[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%q: got %v, want an unexpected end", reply[:n], err)
			}
		}
	}
	for _, bad := range []string{"\r\n", "?\r\n", ":x\r\n", "$-2\r\n", "$1\r\nabc", strings.Repeat("*1\r\n", 2*maxDepth)} {
		if _, _, err := Parse([]byte(bad)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%.20q: got %v, want ErrMalformed", bad, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyType(true))
	f.Add([]byte("%9223372036854775807\r\n"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if v, rest, err := Parse(b); err == nil && string(v.Raw)+string(rest) != string(b) {
			t.Errorf("split into %q and %q", v.Raw, rest)
		}
	})
}
