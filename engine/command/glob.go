package command

// Match reports whether s matches a glob in Redis's dialect: *, ?, [set],
// [^set], [a-z] and backslash escapes. As there, only the empty pattern matches
// the empty string.
//
// Every token but a star consumes one byte, so after a mismatch it is enough to
// let the latest star take one byte more. That bounds the work by the product
// of the two lengths.
func Match(pattern, s []byte) bool {
	if len(s) == 0 {
		return len(pattern) == 0
	}
	var afterStar, starEnd []byte
	for len(s) > 0 {
		if len(pattern) > 0 && pattern[0] == '*' {
			if pattern = pattern[1:]; len(pattern) == 0 {
				return true
			}
			afterStar, starEnd = pattern, s
		} else if rest, ok := matchToken(pattern, s[0]); ok {
			pattern, s = rest, s[1:]
		} else if afterStar != nil {
			starEnd = starEnd[1:]
			pattern, s = afterStar, starEnd
		} else {
			return false
		}
	}
	for len(pattern) > 0 && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return len(pattern) == 0
}

// matchToken matches b against the first token of pattern.
func matchToken(pattern []byte, b byte) (rest []byte, ok bool) {
	switch {
	case len(pattern) == 0:
		return nil, false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchSet(pattern[1:], b)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == b
	}
	return pattern[1:], pattern[0] == b
}

// matchSet matches b against a set, which ends at "]" or with the pattern.
func matchSet(set []byte, b byte) (rest []byte, ok bool) {
	negated := len(set) > 0 && set[0] == '^'
	if negated {
		set = set[1:]
	}
	for len(set) > 0 {
		switch {
		case set[0] == ']':
			return set[1:], ok != negated
		case set[0] == '\\' && len(set) > 1:
			ok, set = ok || set[1] == b, set[2:]
		case len(set) > 2 && set[1] == '-':
			from, to := int8(set[0]), int8(set[2]) // Redis's bytes are signed
			ok, set = ok || min(from, to) <= int8(b) && int8(b) <= max(from, to), set[3:]
		default:
			ok, set = ok || set[0] == b, set[1:]
		}
	}
	return nil, ok != negated
}
