// Package span composes a command whose keys lie on several shards out of
// commands that each touch one. It holds no logic of the commands themselves:
// that stays in package exec, on the shards.
//
// Callers guarantee that all the keys are held, so nothing changes between the
// parts, and that the parts take effect together or not at all.
package span

import (
	"slices"

	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/slot"
)

// Call is a command for one shard.
type Call struct {
	Shard slot.Shard
	DB    int
	RESP3 bool
	Args  [][]byte
}

// Cluster is the held keys, as one transaction sees them. An error from any
// method abandons the transaction.
type Cluster interface {
	Owner(key []byte) slot.Shard
	SlotOwner(s slot.Slot) slot.Shard
	// Shards lists the shards that own slots.
	Shards() []slot.Shard
	// Do runs calls, all reads or all writes, and returns their replies. Calls to
	// different shards go out together.
	Do(calls ...Call) ([]resp.Value, error)
	// Post is Do for a write whose reply is known or of no interest.
	Post(call Call) error
	// Stage is Post for a _load that is too large for a plan: it is logged on the
	// shard at once.
	Stage(call Call) error
	// Unique returns a name that nothing else in the hidden database has.
	Unique() []byte
}

// Command is a command with the state of its connection.
type Command struct {
	Spec  *command.Spec
	Args  [][]byte
	DB    int
	RESP3 bool
}

// On returns the call that runs the whole command on a shard.
func (c Command) On(shard slot.Shard) Call { return Call{shard, c.DB, c.RESP3, c.Args} }

// Part is the keys of a command that one shard owns.
type Part struct {
	Shard slot.Shard
	Keys  []int // positions in the arguments
}

// Parts groups a command's keys by shard, in the order of each group's first key.
func Parts(owner func(key []byte) slot.Shard, args [][]byte, keys []int) []Part {
	var parts []Part
	for _, k := range keys {
		shard := owner(args[k])
		i := slices.IndexFunc(parts, func(p Part) bool { return p.Shard == shard })
		if i < 0 {
			i, parts = len(parts), append(parts, Part{Shard: shard})
		}
		parts[i].Keys = append(parts[i].Keys, k)
	}
	return parts
}

// Home returns the one shard on which a command can run whole, if there is one.
// keys are the positions of its keys.
func Home(owner func(slot.Slot) slot.Shard, spec *command.Spec, args [][]byte, keys []int) (slot.Shard, bool) {
	switch {
	case spec.Is(command.Script | command.AllShards):
		return 0, false
	case spec.Is(command.System):
		return slot.Control, true
	case spec == scanSpec:
		return owner(command.ScanSlot(args)), true
	case len(keys) == 0: // malformed: any shard can say how
		return owner(0), true
	}
	home := owner(slot.Of(args[keys[0]]))
	for _, k := range keys[1:] {
		if owner(slot.Of(args[k])) != home {
			return 0, false
		}
	}
	return home, true
}

var scanSpec = command.Named("scan")

// Run executes any command but a script, without blocking, and writes its reply.
func Run(x Cluster, cmd Command, out *resp.Writer) error {
	keys := cmd.Spec.KeyIndexes(nil, cmd.Args)
	if home, whole := Home(x.SlotOwner, cmd.Spec, cmd.Args, keys); whole {
		return relay(x, cmd.On(home), out)
	}
	switch cmd.Spec.Span {
	case command.SpanPop:
		call, _, err := ChoosePop(x, cmd)
		if err != nil {
			return err
		}
		return relay(x, call, out)
	case command.SpanMove:
		move := &Move{Command: cmd}
		err := Moves(x, []*Move{move})
		out.Buf = append(out.Buf, move.Reply...)
		return err
	case command.SpanRename:
		return rename(x, cmd, out)
	case command.SpanCopy:
		return copyKey(x, cmd, out)
	case command.SpanMSetNX:
		return setIfNoneExists(x, cmd, keys, out)
	case command.SpanXRead:
		return readStreams(x, cmd, keys, out)
	default:
		return merge(x, cmd, keys, out)
	}
}

func relay(x Cluster, call Call, out *resp.Writer) error {
	replies, err := x.Do(call)
	if err == nil {
		out.Buf = append(out.Buf, replies[0].Raw...)
	}
	return err
}

// about builds a call to the owner of key.
func about(x Cluster, db int, name string, key []byte, args ...[]byte) Call {
	return Call{Shard: x.Owner(key), DB: db, Args: append([][]byte{[]byte(name), key}, args...)}
}

// relayError writes the first error among replies, and reports whether there was one.
func relayError(replies []resp.Value, out *resp.Writer) bool {
	i := slices.IndexFunc(replies, func(v resp.Value) bool { return v.Kind == '-' })
	if i >= 0 {
		out.Buf = append(out.Buf, replies[i].Raw...)
	}
	return i >= 0
}
