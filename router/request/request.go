// Package request cuts a client's byte stream into commands.
//
// It accepts what Redis accepts, arrays of bulk strings and inline lines, and
// refuses the rest with Redis's error texts.
//
// Invariant: the work done is linear in the bytes received, however they were
// split into reads, and nothing is allocated on the strength of a declared
// length. redcon promises neither and panics on some lengths, so it is given
// only whole frames whose every length has been checked here.
package request

import (
	"bytes"
	"slices"

	"github.com/tidwall/redcon"

	"quolist/engine/command"
)

// Limits bounds one command.
type Limits struct {
	Element   int // bytes in one argument
	Request   int // bytes in the whole encoded command
	Arguments int // arguments, counting the name
	Line      int // bytes in an inline command or a length line
}

// ProtocolError is input after which the stream cannot be followed. Its text
// is the client's last reply.
type ProtocolError string

func (e ProtocolError) Error() string { return "ERR Protocol error: " + string(e) }

const (
	errCount       ProtocolError = "invalid multibulk length"
	errCountLine   ProtocolError = "too big mbulk count string"
	errLength      ProtocolError = "invalid bulk length"
	errLengthLine  ProtocolError = "too big bulk count string"
	errInlineSize  ProtocolError = "too big inline request"
	errQuotes      ProtocolError = "unbalanced quotes in request"
	errRequestSize ProtocolError = "too big request"
)

const (
	// keptArguments is the longest argument list whose space survives Release.
	keptArguments = 128
	// shortLine is the size of a length line with five digits.
	shortLine = 8
)

// Parser holds the progress made on one connection's unfinished command.
type Parser struct {
	Limits *Limits

	// Offsets count from the command's first byte.
	checked  int // end of the array header and the whole elements after it
	searched int // no line ends between checked and here
	count    int // elements that the array header announced
	seen     int // whole elements before checked
	args     [][]byte
}

// Next parses the command at the start of in and returns its arguments and its
// size. A size of zero means that the command is unfinished: call again with
// the same bytes and more. Empty commands, which get no reply, have a size but
// no arguments.
//
// Next may overwrite the command's bytes. The arguments alias in and are valid
// until the next call. A Parser must not be used after an error.
func (p *Parser) Next(in []byte) (args [][]byte, size int, err error) {
	switch {
	case len(in) == 0:
		return nil, 0, nil
	case in[0] == '*':
		size, err = p.array(in)
	default:
		size, err = p.inline(in)
	}
	if err != nil || size == 0 {
		return nil, 0, err
	}
	p.checked, p.searched, p.count, p.seen = 0, 0, 0, 0
	return p.args, size, nil
}

// Release forgets the last command's arguments, so that the buffer they point
// into can be collected. Progress on an unfinished command is kept.
func (p *Parser) Release() {
	if cap(p.args) > keptArguments {
		p.args = nil
	}
	clear(p.args[:cap(p.args)])
}

func (p *Parser) array(in []byte) (size int, err error) {
	if p.checked == 0 {
		count, next, err := p.length(in, errCountLine, errCount)
		switch {
		case next == 0 || err != nil:
			return 0, err
		case count > int64(p.Limits.Arguments):
			return 0, errCount
		case count <= 0:
			p.args = p.args[:0]
			return next, nil
		}
		p.checked, p.count = next, int(count)
	}
	for ; p.seen < p.count; p.seen++ {
		end, err := p.element(in)
		if end == 0 {
			return 0, err
		}
		p.checked = end
	}
	_, p.args, _, _, err = redcon.ReadNextCommand(in[:p.checked], slices.Grow(p.args[:0], p.count))
	return p.checked, err
}

// element returns the end of the next bulk string, or zero if it is unfinished.
func (p *Parser) element(in []byte) (end int, err error) {
	length, next, err := p.length(in, errLengthLine, errLength)
	switch {
	case next == 0:
		return 0, err
	case in[p.checked] != '$':
		return 0, ProtocolError("expected '$', got '" + string(in[p.checked:p.checked+1]) + "'")
	case err != nil || length < 0 || length > int64(p.Limits.Element):
		return 0, errLength
	}
	end = next + int(length) + 2
	if end > p.Limits.Request {
		return 0, errRequestSize
	}
	if end > len(in) {
		return 0, nil
	}
	// Redis skips these two bytes unseen, but redcon insists on them.
	in[end-2], in[end-1] = '\r', '\n'
	return end, nil
}

// length returns the number after the type byte on the line that starts at
// p.checked, and where the next line starts: zero if this one is unfinished or
// too long.
func (p *Parser) length(in []byte, tooLong, invalid error) (n int64, next int, err error) {
	// Nearly every line is whole and has a few digits, the first of them not zero.
	if line := in[p.checked:]; len(line) >= shortLine && line[0] != '\r' && line[1]-'1' < 9 {
		i := 1
		for ; i < shortLine-2 && line[i]-'0' < 10; i++ {
			n = 10*n + int64(line[i]-'0')
		}
		if line[i] == '\r' && line[i+1] == '\n' {
			return n, p.checked + i + 2, nil
		}
	}
	end, err := p.find(in, '\r', tooLong)
	if err != nil || end+2 > len(in) {
		return 0, 0, err
	}
	in[end+1] = '\n' // as in element
	if n, err = command.ParseInt(in[min(p.checked+1, end):end]); err != nil {
		err = invalid
	}
	return n, end + 2, err
}

// find returns the position of the terminator of the line that starts at
// p.checked, or len(in) if it has not arrived.
func (p *Parser) find(in []byte, terminator byte, tooLong error) (int, error) {
	from := max(p.checked, p.searched)
	p.searched = len(in)
	if i := bytes.IndexByte(in[from:], terminator); i >= 0 {
		p.searched = from + i
	}
	if p.searched-p.checked > p.Limits.Line {
		return 0, tooLong
	}
	return p.searched, nil
}
