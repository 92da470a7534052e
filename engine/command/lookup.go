package command

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	longestName = 32  // no row's name is longer
	quoteLimit  = 128 // how much of a client's input an error repeats
)

var (
	table  []*Spec
	byName = map[string]*Spec{}
)

// register adds a group's rows to the table. A subcommand follows its parent.
func register(group string, rows []Spec) {
	for i := range rows {
		s := &rows[i]
		if byName[s.Name] != nil || len(s.Name) > longestName {
			panic("command: repeated or overlong name " + s.Name)
		}
		s.ID, s.Group = len(table), group
		if parent, _, ok := strings.Cut(s.Name, "|"); ok {
			s.Parent = Named(parent)
			s.Parent.Subcommands = append(s.Parent.Subcommands, s)
		}
		table = append(table, s)
		byName[s.Name] = s
	}
}

// All returns every row in ID order, subcommands and internal commands too.
// The caller must not change them.
func All() []*Spec { return table }

// Named returns the row with exactly this name. It is meant for package-level
// variables, and panics if there is none.
func Named(name string) *Spec {
	s := byName[name]
	if s == nil {
		panic("command: no command named " + name)
	}
	return s
}

// Lookup finds the command or subcommand that a client's args name, in any
// case, and checks its arity. The error's text is the reply.
func Lookup(args [][]byte) (*Spec, error) { return lookup(args, Internal) }

// Matches reports whether s, which may be nil, is a command without subcommands
// that args are a call of. A pipeline mostly repeats one command, and this costs
// less than a lookup.
func (s *Spec) Matches(args [][]byte) bool {
	return s != nil && s.Subcommands == nil && s.Parent == nil && s.takes(len(args)) && Equal(args[0], s.Name)
}

func (s *Spec) takes(args int) bool { return args == s.Arity || s.Arity < 0 && args >= -s.Arity }

// LookupInternal is Lookup with the internal commands included.
func LookupInternal(args [][]byte) (*Spec, error) { return lookup(args, 0) }

func lookup(args [][]byte, hidden Flags) (*Spec, error) {
	if len(args) == 0 {
		return nil, Error("ERR unknown command ''")
	}
	var buf [longestName]byte
	name := appendLower(buf[:0], args[0])
	s := byName[string(name)]
	if s == nil || s.Parent != nil || s.Is(hidden) {
		return nil, unknown(args)
	}
	if s.Subcommands != nil && len(args) > 1 {
		sub := byName[string(appendLower(append(name, '|'), args[1]))]
		if sub == nil {
			return nil, Error(fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.",
				Quote(args[1], quoteLimit), strings.ToUpper(s.Name)))
		}
		s = sub
	}
	if !s.takes(len(args)) {
		return nil, ArityError(s.Name)
	}
	return s, nil
}

// appendLower appends word in lower case, or nothing if no name is that long.
func appendLower(dst, word []byte) []byte {
	if len(dst)+len(word) > longestName {
		return dst
	}
	for _, b := range word {
		dst = append(dst, lower(b))
	}
	return dst
}

func unknown(args [][]byte) error {
	text := fmt.Sprintf("ERR unknown command '%s'", Quote(args[0], quoteLimit))
	if unsupported(string(appendLower(nil, args[0]))) {
		// The usual opening stays: clients that probe for a feature look for it.
		return Error(text + ": this Redis command is not supported by quolist")
	}
	if len(args) == 1 {
		return Error(text)
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) >= quoteLimit {
			break
		}
		quoted = fmt.Appendf(quoted, "'%s' ", Quote(arg, quoteLimit-len(quoted)))
	}
	return Error(text + ", with args beginning with: " + string(quoted))
}

// Quote returns the part of arg that Redis repeats in an error: at most limit
// bytes, ending before any NUL.
func Quote(arg []byte, limit int) string {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return string(arg)
}
