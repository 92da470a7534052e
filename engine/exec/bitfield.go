package exec

import (
	"bytes"
	"math"

	"quolist/engine/collection"
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/number"
)

const (
	errBitfieldType command.Error = "ERR Invalid bitfield type. Use something like i16 u8. " +
		"Note that u64 is not supported but i64 is."
	errBitOffset        command.Error = "ERR bit offset is not an integer or out of range"
	errOverflowType     command.Error = "ERR Invalid OVERFLOW type specified"
	errBitfieldReadOnly command.Error = "ERR BITFIELD_RO only supports the GET subcommand"
)

func init() { register(map[string]handler{"bitfield": bitfield, "bitfield_ro": bitfield}) }

type bitVerb uint8

const (
	bitGet bitVerb = iota
	bitSet
	bitIncrement
)

// overflowMode says what becomes of a result that does not fit its field.
type overflowMode uint8

const (
	overflowWrap overflowMode = iota
	overflowSaturate
	overflowFail
)

func parseOverflowMode(arg []byte) (overflowMode, error) {
	switch {
	case command.Equal(arg, "wrap"):
		return overflowWrap, nil
	case command.Equal(arg, "sat"):
		return overflowSaturate, nil
	case command.Equal(arg, "fail"):
		return overflowFail, nil
	}
	return 0, errOverflowType
}

// bitOp is one step of a BITFIELD. Bits count from the top of the first byte.
type bitOp struct {
	verb          bitVerb
	overflow      overflowMode
	signed        bool
	width, offset int64
	operand       int64
}

// parse reads the arguments that follow the verb.
func (op *bitOp) parse(args [][]byte) (err error) {
	digits, signed := bytes.CutPrefix(args[0], []byte("i"))
	widest := int64(64)
	if !signed {
		if !bytes.HasPrefix(digits, []byte("u")) {
			return errBitfieldType
		}
		digits, widest = digits[1:], 63
	}
	op.signed = signed
	if op.width, err = command.ParseInt(digits); err != nil || op.width < 1 || op.width > widest {
		return errBitfieldType
	}
	digits, indexed := bytes.CutPrefix(args[1], []byte("#"))
	unit := int64(1)
	if indexed {
		unit = op.width
	}
	n, err := command.ParseInt(digits)
	if err != nil || n < 0 || n > (8*collection.MaxStringLen-1)/unit {
		return errBitOffset
	}
	op.offset = n * unit
	if op.verb != bitGet {
		op.operand, err = command.ParseInt(args[2])
	}
	return err
}

func parseBitOps(args [][]byte) (ops []bitOp, err error) {
	var mode overflowMode
	for len(args) > 0 {
		op, used := bitOp{overflow: mode}, 4
		switch {
		case command.Equal(args[0], "overflow") && len(args) > 1:
			if mode, err = parseOverflowMode(args[1]); err != nil {
				return nil, err
			}
			args = args[2:]
			continue
		case command.Equal(args[0], "get") && len(args) > 2:
			used = 3
		case command.Equal(args[0], "set") && len(args) > 3:
			op.verb = bitSet
		case command.Equal(args[0], "incrby") && len(args) > 3:
			op.verb = bitIncrement
		default:
			return nil, command.ErrSyntax
		}
		if err := op.parse(args[1:]); err != nil {
			return nil, err
		}
		ops, args = append(ops, op), args[used:]
	}
	return ops, nil
}

// bytes returns the range of the string that holds the field.
func (op *bitOp) bytes() (from, to int) {
	return int(op.offset / 8), int((op.offset + op.width + 7) / 8)
}

// wrap keeps the low bits of n that fit the field.
func (op *bitOp) wrap(n int64) int64 {
	spare := 64 - op.width
	if op.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

// result returns what a write makes of the field's old value, unless it fails.
func (op *bitOp) result(old int64) (n int64, ok bool) {
	n, high, exact := op.operand, op.operand > 0, true
	if op.verb == bitIncrement {
		n, exact = number.Add(old, n)
	} else if !op.signed {
		high = true // a negative value is read as a huge one
	}
	switch {
	case exact && op.wrap(n) == n, op.overflow == overflowWrap:
		return op.wrap(n), true
	case op.overflow == overflowFail:
		return 0, false
	}
	least, most := int64(0), int64(math.MaxInt64)>>max(63-op.width, 0)
	if op.signed {
		least = math.MinInt64 >> (64 - op.width)
		most = ^least
	}
	if high {
		return most, true
	}
	return least, true
}

// run applies op to s, replies, and reports whether s changed.
func (op *bitOp) run(c *Context, s *collection.String) bool {
	var buf [9]byte
	from, to := op.bytes()
	window, first := s.AppendRange(buf[:0], from, to), op.offset%8
	var old int64
	for bit := first; bit < first+op.width; bit++ {
		old = old<<1 | int64(window[bit/8]>>(7-bit%8)&1)
	}
	old = op.wrap(old)
	if op.verb == bitGet {
		c.Out.Int(old)
		return false
	}
	n, ok := op.result(old)
	switch {
	case !ok:
		c.Out.Null()
		return false
	case op.verb == bitSet:
		c.Out.Int(old)
	default:
		c.Out.Int(n)
	}
	for bit, flips := first+op.width-1, old^n; bit >= first; bit, flips = bit-1, flips>>1 {
		window[bit/8] ^= byte(flips&1) << (7 - bit%8)
	}
	s.Write(from, window)
	return n != old
}

func bitfield(c *Context, args [][]byte) error {
	ops, err := parseBitOps(args[2:])
	if err != nil {
		return err
	}
	length := 0 // that the writes need, even those that will fail
	for _, op := range ops {
		if _, to := op.bytes(); op.verb != bitGet {
			length = max(length, to)
		}
	}
	var s *collection.String
	var e *keyspace.Entry
	switch {
	case length == 0:
		s, err = view(c, args[1], noString)
	case !c.spec.Is(command.Write):
		err = errBitfieldReadOnly
	case length > collection.MaxStringLen:
		err = errStringTooLong
	default:
		s, e, err = create[*collection.String](c, args[1], keyspace.String)
	}
	if err != nil {
		return err
	}
	changed := length > s.Len()
	if changed {
		s.Write(length, nil)
	}
	c.Out.Array(len(ops))
	for _, op := range ops {
		changed = op.run(c, s) || changed
	}
	if changed {
		c.changed(args[1], e)
	}
	return nil
}
