package client

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Reply is one RESP2 or RESP3 value.
type Reply struct {
	Raw   string  // the exact bytes received
	Kind  byte    // the type byte
	Null  bool    // any of the three encodings of null
	Text  string  // the content of anything but an aggregate
	Int   int64   // the value of an integer
	Elems []Reply // the content of an aggregate; a map alternates keys and values
}

// IsError reports whether the server answered with an error.
func (r Reply) IsError() bool { return r.Kind == '-' || r.Kind == '!' }

// Strings returns the Text of each element.
func (r Reply) Strings() []string {
	texts := make([]string, len(r.Elems))
	for i, elem := range r.Elems {
		texts[i] = elem.Text
	}
	return texts
}

// String renders the reply for assertions: OK, 3, nil, "bulk", ["a" 1] or
// -ERR text. It hides the differences between RESP2 and RESP3 that Raw keeps.
func (r Reply) String() string {
	switch {
	case r.Null:
		return "nil"
	case r.IsError():
		return "-" + r.Text
	case r.Kind == '$' || r.Kind == '=':
		return strconv.Quote(r.Text)
	case r.Elems != nil:
		return fmt.Sprint(r.Elems)
	default:
		return r.Text
	}
}

func readReply(in *bufio.Reader) (Reply, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	if len(line) < 3 || !strings.HasSuffix(line, "\r\n") {
		return Reply{}, fmt.Errorf("malformed reply line %q", line)
	}
	r := Reply{Raw: line, Kind: line[0]}
	header := line[1 : len(line)-2]
	switch r.Kind {
	case '+', '-', ',', '#', '(':
		r.Text = header
		return r, nil
	case '_':
		r.Null = true
		return r, nil
	}

	n, err := strconv.ParseInt(header, 10, 64)
	switch {
	case err != nil:
		err = fmt.Errorf("malformed reply line %q", line)
	case r.Kind == ':':
		r.Text, r.Int = header, n
	case n == -1 && (r.Kind == '$' || r.Kind == '*'):
		r.Null = true
	case n < 0:
		err = fmt.Errorf("negative length in reply line %q", line)
	case r.Kind == '$' || r.Kind == '=' || r.Kind == '!':
		err = r.readBlob(in, n)
	case r.Kind == '*' || r.Kind == '~' || r.Kind == '>':
		err = r.readElems(in, n)
	case r.Kind == '%':
		err = r.readElems(in, 2*n)
	default:
		err = fmt.Errorf("unknown type in reply line %q", line)
	}
	return r, err
}

func (r *Reply) readBlob(in *bufio.Reader, n int64) error {
	blob := make([]byte, n+2)
	if _, err := io.ReadFull(in, blob); err != nil {
		return err
	}
	if string(blob[n:]) != "\r\n" {
		return fmt.Errorf("string of %d bytes ends in %q", n, blob[n:])
	}
	start := len(r.Raw)
	r.Raw += string(blob)
	r.Text = r.Raw[start : len(r.Raw)-2]
	return nil
}

func (r *Reply) readElems(in *bufio.Reader, n int64) error {
	var raw strings.Builder
	raw.WriteString(r.Raw)
	r.Elems = []Reply{}
	for range n {
		elem, err := readReply(in)
		if err != nil {
			return err
		}
		r.Elems = append(r.Elems, elem)
		raw.WriteString(elem.Raw)
	}
	r.Raw = raw.String()
	return nil
}
