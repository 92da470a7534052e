package command

import (
	"math"
	"slices"

	"quolist/engine/resp"
)

// Databases is the number of databases that clients can select.
const Databases = 16

// AllDatabases includes the hidden ones, which package keyspace describes.
const AllDatabases = 2*Databases + 2

const (
	errCount   Error = "ERR count should be greater than 0"
	errNumKeys Error = "ERR numkeys should be greater than 0"
	errDBIndex Error = resp.ErrDBIndex
)

// ParseSide reads LEFT or RIGHT.
func ParseSide(arg []byte) (left bool, err error) {
	return parseEither(arg, "left", "right")
}

// Side undoes ParseSide.
func Side(left bool) []byte {
	if left {
		return []byte("LEFT")
	}
	return []byte("RIGHT")
}

func parseEither(arg []byte, yes, no string) (bool, error) {
	switch {
	case Equal(arg, yes):
		return true, nil
	case Equal(arg, no):
		return false, nil
	}
	return false, ErrSyntax
}

// MultiPop is a parsed LMPOP or BLMPOP.
type MultiPop struct {
	Keys  [][]byte
	Left  bool
	Count int64
}

// ParseMultiPop reads LMPOP or BLMPOP.
func ParseMultiPop(s *Spec, args [][]byte) (MultiPop, error) {
	n, err := ParseAtLeast(args[s.Keys.NumKeys], 1, errNumKeys)
	if err != nil {
		return MultiPop{}, err
	}
	rest := args[s.Keys.NumKeys+1:]
	if n >= int64(len(rest)) {
		return MultiPop{}, ErrSyntax
	}
	p := MultiPop{Keys: rest[:n], Count: 1}
	if p.Left, err = ParseSide(rest[n]); err != nil {
		return MultiPop{}, err
	}
	if rest = rest[n+1:]; len(rest) >= 2 && Equal(rest[0], "count") {
		if p.Count, err = ParseAtLeast(rest[1], 1, errCount); err != nil {
			return MultiPop{}, err
		}
		rest = rest[2:]
	}
	if len(rest) > 0 {
		return MultiPop{}, ErrSyntax
	}
	return p, s.checkTimeout(args)
}

// Move is a parsed command of the LMOVE family. Its elements are all popped
// before any is pushed, which matters when both lists are the same.
type Move struct {
	Source, Destination []byte
	FromLeft, ToLeft    bool
	Count               int64
	Exactly             bool // move Count elements or none
	Bulk                bool // the elements keep the order that they had in Source
	Many                bool // the reply is an array
}

// ParseMove reads LMOVE, LMOVEM, RPOPLPUSH or a blocking form of them.
func ParseMove(s *Spec, args [][]byte) (m Move, err error) {
	m = Move{Source: args[1], Destination: args[2], ToLeft: true, Count: 1, Many: s.Arity < 0}
	if len(args) >= 5 {
		if m.FromLeft, err = ParseSide(args[3]); err != nil {
			return m, err
		}
		if m.ToLeft, err = ParseSide(args[4]); err != nil {
			return m, err
		}
	}
	if err = s.checkTimeout(args); err == nil && m.Many {
		err = m.parseAmount(args[-s.Arity:])
	}
	return m, err
}

// parseAmount reads [COUNT|EXACTLY n OBO|BULK].
func (m *Move) parseAmount(args [][]byte) (err error) {
	if len(args) == 0 {
		return nil
	}
	if len(args) != 3 {
		return ErrSyntax
	}
	if m.Exactly, err = parseEither(args[0], "exactly", "count"); err != nil {
		return err
	}
	if m.Count, err = ParseAtLeast(args[1], 1, errCount); err != nil {
		return err
	}
	m.Bulk, err = parseEither(args[2], "bulk", "obo")
	return err
}

// Least returns how many elements Source must hold for any to move.
func (m Move) Least() int64 {
	if m.Exactly {
		return m.Count
	}
	return 1
}

// Reverses reports whether the element that is popped first is pushed last.
func (m Move) Reverses() bool { return m.Bulk && m.FromLeft == m.ToLeft }

// Arrange takes the elements in the order popped. It returns them as the
// arguments of one LPUSH or RPUSH to Destination, and in the order of the
// reply, which is the order that they then have there. Either may be taken itself.
func (m Move) Arrange(taken [][]byte) (push, reply [][]byte) {
	if len(taken) < 2 {
		return taken, taken
	}
	push, other := taken, slices.Clone(taken)
	slices.Reverse(other)
	if m.Reverses() {
		push, other = other, push
	}
	if m.ToLeft {
		return push, other
	}
	return push, push
}

// Reply writes the reply for the moved elements, or the null for none.
func (m Move) Reply(w *resp.Writer, reply [][]byte) {
	switch {
	case m.Many && len(reply) == 0:
		w.NullArray()
	case m.Many:
		w.Bulks(reply)
	case len(reply) == 0:
		w.Null()
	default:
		w.Bulk(reply[0])
	}
}

// Copy is a parsed COPY.
type Copy struct {
	Source, Destination []byte
	DB                  int // of Destination; -1 is the connection's
	Replace             bool
}

// ParseCopy reads COPY.
func ParseCopy(args [][]byte) (Copy, error) {
	c := Copy{Source: args[1], Destination: args[2], DB: -1}
	for i := 3; i < len(args); i++ {
		switch {
		case Equal(args[i], "replace"):
			c.Replace = true
		case Equal(args[i], "db") && i+1 < len(args):
			i++
			db, err := ParseIntIn(args[i], math.MinInt32, math.MaxInt32)
			if err != nil {
				return c, err
			}
			if db < 0 || db >= Databases {
				return c, errDBIndex
			}
			c.DB = int(db)
		default:
			return c, ErrSyntax
		}
	}
	return c, nil
}
