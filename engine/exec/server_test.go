package exec_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
)

// server runs commands on a keyspace of its own, with a manual clock.
type server struct{ ctx *exec.Context }

func newServer() *server {
	return &server{&exec.Context{Keys: keyspace.New(), Now: 1_000_000}}
}

// parked stands for the reply of a command that would block.
const parked = "+parked\r\n"

// run returns the encoded reply, which is valid until the next call.
func (s *server) run(args [][]byte) []byte {
	s.ctx.Out.Buf = s.ctx.Out.Buf[:0]
	if spec, err := command.LookupInternal(args); err != nil {
		s.ctx.Out.Error(err.Error())
	} else if exec.Run(s.ctx, spec, args) == exec.WouldBlock {
		s.ctx.Out.Raw([]byte(parked))
	}
	return s.ctx.Out.Buf
}

func (s *server) do(line string) string { return string(s.run(bytes.Fields([]byte(line)))) }

// call returns the parsed reply.
func (s *server) call(t testing.TB, args ...string) resp.Value {
	t.Helper()
	raw := make([][]byte, len(args))
	for i, arg := range args {
		raw[i] = []byte(arg)
	}
	v, rest, err := resp.Parse(bytes.Clone(s.run(raw)))
	if err != nil || len(rest) > 0 {
		t.Fatalf("%.40q gave %.80q, which is not one reply: %v", args, s.ctx.Out.Buf, err)
	}
	return v
}

// encoded returns the canonical form of the server's data.
func (s *server) encoded(t testing.TB) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := s.ctx.Keys.Encode(&buf); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

// render shows a RESP2 reply on one line.
func render(v resp.Value) string {
	switch v.Kind {
	case '_':
		if v.Raw[0] == '*' {
			return "nil-array"
		}
		return "nil"
	case ':':
		return strconv.FormatInt(v.Int, 10)
	case '$':
		return strconv.Quote(string(v.Str))
	case '*':
		elements := make([]string, len(v.Elems))
		for i, element := range v.Elems {
			elements[i] = render(element)
		}
		return "[" + strings.Join(elements, " ") + "]"
	}
	return string(v.Str)
}

// recorder is an Observer that describes what it is told.
type recorder struct{ events []string }

func (r *recorder) note(format string, args ...any) {
	r.events = append(r.events, fmt.Sprintf(format, args...))
}

func (r *recorder) Changed(db int, key []byte) { r.note("changed %d %s", db, key) }
func (r *recorder) Cleared(db int, key []byte) { r.note("cleared %d %s", db, key) }
func (r *recorder) Flushing(db int)            { r.note("flushing %d", db) }

func (r *recorder) Popped(db int, key []byte, from exec.End, elements [][]byte) {
	r.note("popped %d %s %s %s", db, key, endNames[from], elements)
}

var endNames = []string{exec.Left: "left", exec.Right: "right", exec.Scored: "scored"}
