package wire

import (
	"encoding/binary"
	"iter"
	"slices"

	"quolist/engine/bulk"
	"quolist/engine/command"
)

// OpFlags qualify one command.
type OpFlags uint8

// The flags of an Op.
const (
	// RESP3 asks for the reply in that protocol.
	RESP3 OpFlags = 1 << iota
	// Begin opens a transaction: the Joined ops behind it, _watched checks
	// first. It has no arguments. Its reply is OK if the transaction ran.
	Begin
	// Joined ops run with the one before, with no waiter served in between.
	Joined
	// Atomic ops belong to a transaction or script: they never block, and what
	// they pop is never put back.
	Atomic
	// Silent ops have no reply.
	Silent
	// Streak, on a push in a Run, makes each element a push of its own, with the next
	// index. The shard may leave out a reply but the last: that one is then the same
	// error as the next, or a length that is one less.
	Streak
	// Repeated, on a pop of one element from one list in a Run, makes it Times such
	// pops, each with the next index. The shard may leave out a reply but the last:
	// the next that it gives is then an array of the elements of all of them, or the
	// null or error that all of them get.
	Repeated
)

// Op is one command of a connection. Sequences of ops are simply concatenated.
type Op struct {
	Flags OpFlags
	DB    uint8
	Index uint32 // which of the sender's replies this op produces
	Args  [][]byte
	Times uint32 // only if Repeated

	spec *command.Spec // of the op that Parse read last
}

// Is reports whether the op has any of the flags.
func (op *Op) Is(f OpFlags) bool { return op.Flags&f != 0 }

// Append adds the op to a sequence.
func (op *Op) Append(ops []byte) []byte {
	ops = append(ops, byte(op.Flags), op.DB)
	ops = binary.AppendUvarint(ops, uint64(op.Index))
	if op.Is(Repeated) {
		ops = binary.AppendUvarint(ops, uint64(op.Times))
	}
	ops = binary.AppendUvarint(ops, uint64(len(op.Args)))
	for _, arg := range op.Args {
		ops = bulk.Append(binary.AppendUvarint(ops, uint64(len(arg))), arg)
	}
	return ops
}

const (
	// maxDB is the highest database number, the hidden ones included.
	maxDB = command.AllDatabases - 1
	// usualArguments is how many Parse makes room for on an op's word alone.
	usualArguments = 16
)

// Parse decodes the first op of a sequence, reusing op.Args, and returns the
// command it names (nil for Begin) and the ops behind it.
func (op *Op) Parse(ops []byte) (spec *command.Spec, rest []byte, err error) {
	if len(ops) < 2 || ops[1] > maxDB {
		return nil, nil, ErrMalformed
	}
	op.Flags, op.DB = OpFlags(ops[0]), ops[1]
	c := Decoder(ops[2:])
	op.Index = uint32(c.readUint())
	if op.Is(Repeated) {
		op.Times = uint32(c.readUint())
	}
	n := c.readUint()
	op.Args = slices.Grow(op.Args[:0], int(min(n, usualArguments)))
	for ; n > 0 && !c.failed; n-- {
		if b := c.buf; len(b) > 0 && b[0] < 0x80 && int(b[0]) < len(b) { // readBytes, for most arguments
			end := 1 + int(b[0])
			op.Args, c.buf = append(op.Args, b[1:end:end]), b[end:]
		} else {
			op.Args = append(op.Args, c.readBytes())
		}
	}
	if c.failed || op.Is(Begin) != (len(op.Args) == 0) {
		op.spec = nil
		return nil, nil, ErrMalformed
	}
	if op.Is(Begin) {
		op.spec = nil
	} else if !op.spec.Matches(op.Args) {
		op.spec, err = command.LookupInternal(op.Args)
	}
	if op.Is(Streak) && !Streaks(op.spec) || op.Is(Repeated) && PlainPop(op.spec, op.Args) == nil {
		return nil, nil, ErrMalformed
	}
	return op.spec, c.buf, err
}

var (
	lpushSpec, rpushSpec = command.Named("lpush"), command.Named("rpush")
	lpopSpec, rpopSpec   = command.Named("lpop"), command.Named("rpop")
	blpopSpec, brpopSpec = command.Named("blpop"), command.Named("brpop")
)

// PlainPop returns LPOP or RPOP if the command pops one element from that end of one
// list, and so may have the Repeated flag. Otherwise it returns nil.
func PlainPop(spec *command.Spec, args [][]byte) *command.Spec {
	switch {
	case len(args) == 2 && (spec == lpopSpec || spec == rpopSpec):
		return spec
	case len(args) != 3 || spec != blpopSpec && spec != brpopSpec:
		return nil
	}
	if _, valid := spec.Timeout(args); !valid {
		return nil
	}
	if spec == blpopSpec {
		return lpopSpec
	}
	return rpopSpec
}

// Streaks reports whether the command may have the Streak flag.
func Streaks(spec *command.Spec) bool { return spec == lpushSpec || spec == rpushSpec }

// Continues reports whether the first op of ops is joined to its predecessor.
func Continues(ops []byte) bool { return len(ops) > 0 && OpFlags(ops[0])&Joined != 0 }

// A sequence of replies is, for each, the op's index and the length of the RESP
// bytes that follow, both fixed-width so that a reply is encoded in place.
const replyHeader = 8

// OpenReply starts a reply to the op with the given index. The caller appends
// RESP bytes and then passes start to CloseReply.
func OpenReply(replies []byte, index uint32) (grown []byte, start int) {
	grown = binary.LittleEndian.AppendUint64(replies, uint64(index))
	return grown, len(grown)
}

// CloseReply ends the reply whose RESP bytes are replies[start:].
func CloseReply(replies []byte, start int) {
	binary.LittleEndian.PutUint32(replies[start-4:], uint32(len(replies)-start))
}

// DropReply removes the open reply that began at start.
func DropReply(replies []byte, start int) []byte { return replies[:start-replyHeader] }

// AppendReply adds a whole reply to a sequence.
func AppendReply(replies []byte, index uint32, reply []byte) []byte {
	replies, start := OpenReply(replies, index)
	replies = bulk.Append(replies, reply)
	CloseReply(replies, start)
	return replies
}

// Replies yields each reply of a sequence with its op's index.
func Replies(replies []byte) iter.Seq2[uint32, []byte] {
	return func(yield func(uint32, []byte) bool) {
		for len(replies) >= replyHeader {
			end := replyHeader + int(binary.LittleEndian.Uint32(replies[4:]))
			if end > len(replies) || !yield(binary.LittleEndian.Uint32(replies), replies[replyHeader:end:end]) {
				return
			}
			replies = replies[end:]
		}
	}
}
