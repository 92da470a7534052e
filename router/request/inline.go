package request

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const (
	// A bare word ends only at one of separators, but any of spaces is skipped
	// between words and may follow a closing quote.
	separators = " \t\r\n"
	spaces     = separators + "\v\f"

	escapeLetters = "nrtba"
	escapedBytes  = "\n\r\t\b\a"
)

// inline parses a line of words, as typed into telnet.
func (p *Parser) inline(in []byte) (size int, err error) {
	end, err := p.find(in, '\n', errInlineSize)
	if err != nil || end == len(in) {
		return 0, err
	}
	p.args = p.args[:0]
	for line := in[:end]; ; {
		if line = bytes.TrimLeft(line, spaces); len(line) == 0 {
			return end + 1, nil
		}
		var word []byte
		if word, line, err = cutWord(line); err != nil {
			return 0, err
		}
		p.args = append(p.args, word)
	}
}

// cutWord splits off a bare prefix and the quoted string that may end it.
// Unquoting never lengthens a word, so it is done in place.
func cutWord(line []byte) (word, rest []byte, err error) {
	i := bytes.IndexAny(line, separators+`"'`)
	if i < 0 {
		return line, nil, nil
	}
	word, quote, rest := line[:i], line[i], line[i+1:]
	if quote != '"' && quote != '\'' {
		return word, rest, nil
	}
	for len(rest) > 0 && rest[0] != quote {
		c, size := unescape(rest, quote)
		word, rest = append(word, c), rest[size:]
	}
	if len(rest) == 0 || len(rest) > 1 && strings.IndexByte(spaces, rest[1]) < 0 {
		return nil, nil, errQuotes
	}
	return word, rest[1:], nil
}

// unescape decodes the first character of quoted text.
func unescape(text []byte, quote byte) (c byte, size int) {
	if text[0] != '\\' || len(text) == 1 || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return escapedBytes[i], 2
	}
	return text[1], 2
}
