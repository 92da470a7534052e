package number

import (
	"math"
	"testing"
)

func TestFloats(t *testing.T) {
	refused := math.NaN()
	for _, c := range []struct {
		text          string
		strict, loose float64
	}{
		{"1.5", 1.5, 1.5}, {"+.5", .5, .5}, {"5.", 5, 5}, {"0x10", 16, 16}, {"0x1p-2", .25, .25},
		{"-Infinity", math.Inf(-1), math.Inf(-1)}, {"0e999", 0, 0}, {"1e-310", 1e-310, 1e-310},
		{"1e400", refused, math.Inf(1)}, {"1e-400", refused, 0}, {"0xep-9999", refused, 0},
		{"", refused, 0}, {" 1", refused, 1}, {"1\x00x", refused, 1},
		{" ", refused, refused}, {"1 ", refused, refused}, {"1e", refused, refused},
		{"0x1_0", refused, refused}, {"nan", refused, refused},
	} {
		check := func(name string, parse func([]byte) (float64, bool), want float64) {
			if got, ok := parse([]byte(c.text)); ok == math.IsNaN(want) || ok && got != want {
				t.Errorf("%s(%q) = %v, %v; want %v", name, c.text, got, ok, want)
			}
		}
		check("Float", Float, c.strict)
		check("LooseFloat", LooseFloat, c.loose)
	}
}

func TestSum(t *testing.T) {
	const unreadable, infinite = "unreadable", "infinite"
	for _, c := range [][3]string{
		{"0.1", "0.2", "0.3"}, // 0.30000000000000004 in a double
		{"10.5", "0.1", "10.6"},
		{"1000", "0.1", "1000.09999999999999998"},
		{"5.0e3", "2.0e2", "5200"},
		{"18446744073709551614", "1", "18446744073709551615"},
		{"0x10", "010", "26"},
		{"0", "-1e-18", "0"},
		{"0e99999999999999999999", "1e-4940", "0"},
		{"1e4000", "-1e4000", "0"},
		{"1e4932", "1e4932", infinite},
		{"inf", "-inf", infinite},
		{"1", "1e4933", unreadable},
		{"1", "1e-5000", unreadable},
		{"1", "1e999999999", unreadable},
		{"1", "0b1", unreadable},
	} {
		got := unreadable
		a, okA := ParseLong([]byte(c[0]))
		b, okB := ParseLong([]byte(c[1]))
		if okA && okB {
			got = infinite
			if text, ok := Sum(a, b); ok {
				got = string(text)
			}
		}
		if got != c[2] {
			t.Errorf("%s + %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestAddRefusesOverflow(t *testing.T) {
	for _, c := range []struct {
		a, b int64
		ok   bool
	}{
		{math.MaxInt64, 0, true}, {math.MaxInt64, 1, false}, {math.MinInt64, -1, false},
		{0, math.MinInt64, true}, {math.MinInt64, math.MinInt64, false},
	} {
		if _, ok := Add(c.a, c.b); ok != c.ok {
			t.Errorf("Add(%d, %d): ok = %v", c.a, c.b, ok)
		}
	}
}
