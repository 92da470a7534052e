package slot

import "testing"

// The expected slots are a Redis 8 server's answers to CLUSTER KEYSLOT.
func TestOf(t *testing.T) {
	for key, want := range map[string]Slot{
		"":                             0,
		"a":                            15495,
		"ab":                           13567,
		"abc":                          7638,
		"abcd":                         10294,
		"abcde":                        16097,
		"123456789":                    12739,
		"queue:default:of:some:length": 13077,
		"{a}b":                         15495,
		"x{abcde}{y}":                  16097,
		"{}a":                          10875,
		"{{a}}":                        10276,
		"a{b":                          13340,
		"a}b{c}":                       7365,
		"ünïcödé":                      9841,
	} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("Of(%q) = %d, want %d", key, got, want)
		}
	}
}
