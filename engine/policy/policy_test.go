package policy

import (
	"bytes"
	"strconv"
	"testing"
)

func with(t *testing.T, s *Set, pattern string) (*Set, error) {
	p, err := Parse(bytes.Fields([]byte(pattern + " MAX-LENGTH 1")))
	if err != nil {
		t.Fatal(err)
	}
	return s.With(p)
}

func TestTheMostSpecificPatternWins(t *testing.T) {
	// All match the key. Each must win once those before it are gone.
	patterns := []string{`jobs:1`, `jobs\:1`, `jobs:1*`, `*jobs:1*`, `jobs:?`, `jobs:[0-9]`, `jobs:*`, `*:1`, `j*1`, `??????`, `*`}
	var s *Set
	for i := range patterns {
		s, _ = with(t, s, patterns[i*7%len(patterns)])
	}
	for _, want := range append(patterns, "") {
		if got := s.For([]byte("jobs:1")).Pattern; string(got) != want {
			t.Fatalf("%q wins, want %q", got, want)
		}
		s = s.Without([]byte(want))
	}
}

func TestAFullSetTakesOnlyReplacements(t *testing.T) {
	var s *Set
	for i := range maxPolicies {
		s, _ = with(t, s, strconv.Itoa(i))
	}
	if _, err := with(t, s, "new"); err == nil {
		t.Error("a policy past the limit was accepted")
	}
	if _, err := with(t, s, "7"); err != nil {
		t.Error(err)
	}
}
