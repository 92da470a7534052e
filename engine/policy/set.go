package policy

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"quolist/engine/command"
)

const (
	maxPolicies = 1024

	errTooMany command.Error = "ERR there are 1024 policies already: use patterns that cover more keys"
)

// Set is a cluster's policies. A nil Set is empty.
type Set struct {
	rules    []rule // the most specific first
	shortest int64  // the least MaxLength
}

// rule is a policy with the shape of its pattern.
type rule struct {
	*Policy
	literals, stars, singles int    // singles are ? and [sets]
	prefix                   []byte // what every matching key starts with
}

func newRule(p *Policy) rule {
	r := rule{Policy: p}
	for i := 0; i < len(p.Pattern); i++ {
		switch p.Pattern[i] {
		case '*':
			r.stars++
		case '?':
			r.singles++
		case '[':
			r.singles++
			for i++; i < len(p.Pattern) && p.Pattern[i] != ']'; i++ {
				if p.Pattern[i] == '\\' {
					i++
				}
			}
		case '\\':
			i++
			r.literals++
		default:
			r.literals++
		}
	}
	if r.prefix = p.Pattern; bytes.ContainsAny(p.Pattern, `*?[\`) {
		r.prefix = p.Pattern[:bytes.IndexAny(p.Pattern, `*?[\`)]
	}
	return r
}

// compare orders rules by how specific they are. A key's exact name comes before
// any other pattern that matches it, since none has more literals.
func (r rule) compare(other rule) int {
	return cmp.Or(
		cmp.Compare(other.literals, r.literals), cmp.Compare(other.singles, r.singles),
		cmp.Compare(r.stars, other.stars), bytes.Compare(r.Pattern, other.Pattern),
	)
}

func newSet(rules []rule) *Set {
	if len(rules) == 0 {
		return nil
	}
	s := &Set{rules: rules, shortest: math.MaxInt64}
	for _, r := range rules {
		s.shortest = min(s.shortest, cmp.Or(r.MaxLength, math.MaxInt64))
	}
	return s
}

// others returns a copy of the rules, without the one for pattern.
func (s *Set) others(pattern []byte) []rule {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.rules), func(r rule) bool { return bytes.Equal(r.Pattern, pattern) })
}

// With returns the set with p in place of any policy for the same pattern.
func (s *Set) With(p *Policy) (*Set, error) {
	rules, added := s.others(p.Pattern), newRule(p)
	if len(rules) >= maxPolicies {
		return nil, errTooMany
	}
	at, _ := slices.BinarySearchFunc(rules, added, rule.compare)
	return newSet(slices.Insert(rules, at, added)), nil
}

// Without returns the set with no policy for pattern.
func (s *Set) Without(pattern []byte) *Set { return newSet(s.others(pattern)) }

// Len counts the policies.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.rules)
}

// At returns a policy by its rank in [0, Len), the most specific first.
func (s *Set) At(rank int) *Policy { return s.rules[rank].Policy }

// Get returns the policy that has exactly this pattern, or nil.
func (s *Set) Get(pattern []byte) *Policy {
	for rank := range s.Len() {
		if p := s.At(rank); bytes.Equal(p.Pattern, pattern) {
			return p
		}
	}
	return nil
}

var none Policy

// For returns the policy that governs a key: one with no options if none matches.
func (s *Set) For(key []byte) *Policy {
	for rank := range s.Len() {
		if r := &s.rules[rank]; bytes.HasPrefix(key, r.prefix) && command.Match(r.Pattern, key) {
			return r.Policy
		}
	}
	return &none
}

// Caps reports whether any policy forbids a list of this length. If none does, a
// push need not look for its own.
func (s *Set) Caps(length int64) bool { return s != nil && length > s.shortest }
