// Package exec runs data commands on a keyspace.
//
// Invariant: equal keyspaces and Contexts give equal replies and leave equal
// keyspaces. Time and randomness come only from the Context. A command that
// fails or would block changes nothing, nor does any command without the Write
// flag: an expired key only looks absent until it is replaced or swept.
//
// The package knows nothing of waiters, sessions or other shards. It tells an
// Observer what those need to know.
package exec

import (
	"errors"
	"strings"

	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/resp"
	"quolist/engine/slot"
)

// Context is what a command runs in. Reusing one avoids allocation.
type Context struct {
	Keys  *keyspace.Keyspace
	DB    int
	Now   int64  // Unix milliseconds
	Clock int64  // the shard's, in microseconds: for reclaims, delays and IDs
	Seed  uint64 // the only source of randomness

	// Owned holds the shard's slots, or is nil for all. SCAN stops at the first
	// slot that is not owned and returns that slot's cursor.
	Owned *slot.Set

	// Out receives the reply.
	Out resp.Writer

	// MayBlock is false in transactions and scripts, where a blocking command
	// that finds nothing replies with a null.
	MayBlock bool

	// Observer and Meter may be nil.
	Observer Observer
	Meter    Meter

	// Retry is set with WouldBlock if the command to park differs from the one
	// sent. It may alias the arguments.
	Retry [][]byte

	spec  *command.Spec // the running command
	taken elements
}

// Observer learns of changes as they happen. Its arguments are valid only
// during the call, and it must not change the keyspace.
type Observer interface {
	// Changed follows every change to a key, exactly when Redis would fail a WATCH.
	// Changes to schedules and policies come with the number of their hidden database.
	Changed(db int, key []byte)

	// Cleared says that DEL or UNLINK named the key, even an absent one, or that
	// another key's value overwrote one that it had.
	Cleared(db int, key []byte)

	// Flushing precedes the emptying of a database.
	Flushing(db int)

	// Popped gives what a plain pop, not a move, took, in the order taken. For a
	// sorted set, scores and members alternate, as do tags and elements
	// for a tagged End.
	Popped(db int, key []byte, from End, elements [][]byte)
}

// End says where elements were popped from.
type End uint8

// The ends of a list, a sorted set, and the ends of a list that has records.
const (
	Left End = iota
	Right
	Scored
	TaggedLeft
	TaggedRight
)

// Outcome says whether a command ran.
type Outcome uint8

// The outcomes of Run.
const (
	Done       Outcome = iota // one reply was written
	WouldBlock                // nothing was written or changed
)

// handler runs one command. It either writes the reply, or writes nothing and
// returns errWouldBlock or an error whose text is the reply.
type handler func(c *Context, args [][]byte) error

var errWouldBlock = errors.New("would block")

// handlers is indexed by command ID. Each file registers its own from init.
var handlers = make([]handler, len(command.All()))

func register(byName map[string]handler) {
	for name, h := range byName {
		handlers[command.Named(name).ID] = h
	}
}

// Run executes a command whose arity has been checked. It does not keep args,
// and leaves the memory limit to the caller.
func Run(c *Context, s *command.Spec, args [][]byte) Outcome {
	c.spec, c.Retry = s, nil
	run := handlers[s.ID]
	if run == nil {
		c.Out.Error("ERR '" + strings.ToUpper(s.Name) + "' cannot run on a shard")
		return Done
	}
	if s.Is(command.Write) {
		c.Keys.Tidy()
	}
	err := run(c, args)
	if err == nil {
		return Done
	}
	if errors.Is(err, errWouldBlock) {
		return WouldBlock
	}
	c.Out.Error(err.Error())
	return Done
}

// block ends a command that found nothing to take.
func (c *Context) block() error {
	if c.parks() {
		return errWouldBlock
	}
	c.Out.NullArray()
	return nil
}

func (c *Context) parks() bool { return c.MayBlock && c.spec.Is(command.Blocking) }

// Available counts the elements at key if it has the type that s pops or reads.
func Available(c *Context, s *command.Spec, key []byte) int {
	wanted := keyspace.List
	switch s.Group {
	case "sorted-set":
		wanted = keyspace.SortedSet
	case "stream":
		wanted = keyspace.Stream
	}
	if e := c.find(key); e != nil && e.Value().Type() == wanted {
		return e.Value().Len()
	}
	return 0
}
