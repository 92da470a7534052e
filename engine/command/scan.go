package command

import (
	"bytes"

	"quolist/engine/number"
	"quolist/engine/slot"
)

const errCursor Error = "ERR invalid cursor"

// ParseCursor reads the cursor of SCAN or one of its relatives.
func ParseCursor(arg []byte) (uint64, error) {
	cursor, ok := number.LooseUint(arg)
	if !ok {
		return 0, errCursor
	}
	return cursor, nil
}

// ScanSlot returns the slot at which a SCAN goes on. A cursor is a slot above
// the 32 bits of a hash. Any shard can answer one that is not.
func ScanSlot(args [][]byte) slot.Slot {
	cursor, _ := ParseCursor(args[1])
	return slot.Slot(min(cursor>>32, slot.Count-1))
}

// Scan holds the options of SCAN or one of its relatives.
type Scan struct {
	Pattern  []byte
	Count    int
	Type     []byte // nil for every type
	NoValues bool
}

var everything = []byte("*")

// ParseScan reads the options that follow a cursor. Beside MATCH and COUNT it
// takes the one named by extra: "type", "novalues" or "".
func ParseScan(options [][]byte, extra string) (Scan, error) {
	s := Scan{Pattern: everything, Count: 10}
	for len(options) > 0 {
		name, used := options[0], 2
		switch {
		case Equal(name, "novalues"):
			if extra != "novalues" {
				return s, Error("ERR NOVALUES option can only be used in HSCAN")
			}
			s.NoValues, used = true, 1
		case len(options) < 2:
			return s, ErrSyntax
		case Equal(name, "match"):
			s.Pattern = options[1]
		case Equal(name, "type") && extra == "type":
			s.Type = append([]byte{}, options[1]...)
		case Equal(name, "count"):
			n, err := ParseInt(options[1])
			if err != nil {
				return s, err
			}
			if n < 1 {
				return s, ErrSyntax
			}
			s.Count = int(n)
		default:
			return s, ErrSyntax
		}
		options = options[used:]
	}
	return s, nil
}

// Matches reports whether name passes the MATCH option. Unlike Match, it lets
// a lone star pass the empty name.
func (s Scan) Matches(name []byte) bool {
	return bytes.Equal(s.Pattern, everything) || Match(s.Pattern, name)
}
