// Package command is the table of commands and the parsing of their arguments.
//
// One row per command drives arity checks, routing, COMMAND and the command
// reference. Each table file registers its own rows at start-up; the table
// never changes afterwards. Nothing here touches data, so the router, the
// engine and the cross-shard code all read a command in the same way.
package command

import "strings"

//go:generate go test -run TestReference . -rewrite

// Flags says how a command is to be treated.
type Flags uint32

// The flags of a command.
const (
	Write     Flags = 1 << iota // changes data; goes through the log
	Blocking                    // may park; XREAD does so only with BLOCK
	Grows                       // refused at the memory limit
	Appends                     // only adds elements, so need not wait for offers
	Local                       // the router answers by itself
	AllShards                   // touches the whole keyspace
	System                      // runs in the control group's engine
	Script                      // runs a Lua script
	Internal                    // unknown to clients, scripts and COMMAND
	NoScript                    // refused inside a script
	NoMulti                     // refused inside MULTI
	Admin                       // administers the server
	NoAuth                      // allowed before authentication
	Fast                        // takes constant or logarithmic time
)

// Span says how a command is composed when its keys lie on several shards.
type Span uint8

// The ways to compose a command.
const (
	SpanNone   Span = iota
	SpanSum         // add the shards' integers: DEL, EXISTS, DBSIZE
	SpanOK          // every shard says OK: MSET, FLUSHDB
	SpanConcat      // join the shards' arrays: KEYS
	SpanGather      // one element for each key, in key order: MGET
	SpanMSetNX      // write all keys if none exists
	SpanPop         // pop from the first key that has elements
	SpanMove        // the LMOVE family
	SpanRename      // RENAME and RENAMENX
	SpanCopy        // COPY
	SpanXRead       // XREAD
	SpanEach        // every shard does the same to its own copy: QPOLICY SET
)

// Spec is one row of the table.
type Spec struct {
	ID        int    // index in All; differs between builds, so is never stored
	Name      string // lower case; "client|list" for a subcommand
	Arity     int    // counts the name; -n means at least n
	Flags     Flags
	Keys      KeyRange
	TimeoutAt int // position of a timeout in seconds; -1 is the last, 0 none
	Span      Span

	Group   string
	Syntax  string // the arguments after the name
	Summary string

	Parent      *Spec // of a subcommand
	Subcommands []*Spec
}

// Is reports whether the command has any of the flags in f.
func (s *Spec) Is(f Flags) bool { return s.Flags&f != 0 }

// container reports whether the command does nothing without a subcommand.
func (s *Spec) container() bool { return s.Subcommands != nil && s.Arity < -1 }

// readsData reports whether the command looks at keys and changes none.
func (s *Spec) readsData() bool {
	return !s.Is(Write|Local) && (s.Keys != KeyRange{} || s.Is(AllShards) || s.Name == "scan")
}

// trait is a word that COMMAND INFO lists when it applies.
type trait struct {
	applies bool
	name    string
}

func applying(traits []trait) []string {
	var names []string
	for _, t := range traits {
		if t.applies {
			names = append(names, t.name)
		}
	}
	return names
}

// FlagNames returns the flags as COMMAND INFO spells them.
func (s *Spec) FlagNames() []string {
	return applying([]trait{
		{s.Is(Write) && !s.Is(System|Script), "write"},
		{s.readsData(), "readonly"},
		{s.Is(Grows), "denyoom"},
		{s.Is(Admin), "admin"},
		{s.Group == "pubsub", "pubsub"},
		{s.Is(NoScript), "noscript"},
		{s.Is(Blocking), "blocking"},
		{s.Is(Fast), "fast"},
		{s.Is(NoAuth), "no_auth"},
		{s.Is(NoMulti), "no_multi"},
		{s.Keys.Movable(), "movablekeys"},
	})
}

// Categories returns the command's ACL categories, each with its "@".
func (s *Spec) Categories() []string {
	if s.container() {
		return []string{"@slow"}
	}
	waits := s.Name == "wait" || s.Name == "waitaof"
	return applying([]trait{
		{s.Group == "generic" || s.Is(AllShards), "@keyspace"},
		{s.readsData() && !s.Is(Script), "@read"},
		{s.Is(Write) && !s.Is(System|Script), "@write"},
		{s.Group == "set", "@set"},
		{s.Group == "sorted-set", "@sortedset"},
		{s.Group == "list" || s.Group == "queue", "@list"},
		{s.Group == "hash", "@hash"},
		{s.Group == "string", "@string"},
		{s.Group == "bitmap", "@bitmap"},
		{s.Group == "stream", "@stream"},
		{s.Group == "pubsub" && s.Name != "pubsub|help", "@pubsub"},
		{s.Is(Admin) || s.Name == "role", "@admin"},
		{s.Is(Fast), "@fast"},
		{!s.Is(Fast), "@slow"},
		{s.Is(Blocking) || waits, "@blocking"},
		{s.Is(Admin) || s.Is(AllShards) && !s.Is(Fast) || s.Name == "role" || s.Name == "info", "@dangerous"},
		{s.Group == "connection" || waits || strings.HasPrefix(s.Name, "command"), "@connection"},
		{s.Group == "transactions", "@transaction"},
		{s.Group == "scripting", "@scripting"},
	})
}

// Usage returns the command as a client would type it, with its arguments.
func (s *Spec) Usage() string {
	return strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(s.Name, "|", " ")) + " " + s.Syntax)
}
