// Package policy defines the rules that QPOLICY attaches to lists, and the record
// that an element carries under them.
//
// It touches no data, so the shards and the cross-shard code read both in the
// same way. A Set is immutable, and may be shared between goroutines.
package policy

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"quolist/engine/command"
	"quolist/engine/resp"
)

const (
	// MaxDuration bounds every time span, in milliseconds, to ten years.
	MaxDuration = 10 * 365 * 24 * 3600 * 1000

	maxNameLength   = 1024
	defaultIDWindow = 10 * 60 * 1000
	defaultIDLimit  = 1_000_000
)

const (
	errLongName   command.Error = "ERR a pattern or DEAD-LETTER key must have between 1 and 1024 bytes"
	errUnpaired   command.Error = "ERR MAX-DELIVERIES and DEAD-LETTER must be given together, so that nothing is discarded"
	errNoReclaims command.Error = "ERR MAX-DELIVERIES and DEAD-LETTER need RECLAIM-AFTER"
)

// Policy is the rules for the keys that match a pattern. An option that was not
// given is zero, and times are in milliseconds.
type Policy struct {
	Pattern       []byte
	ReclaimAfter  int64
	MaxDeliveries int64
	DeadLetter    []byte
	MaxLength     int64

	idWindow, idLimit int64
}

// IDWindow is for how many milliseconds QPUSH remembers an ID.
func (p *Policy) IDWindow() int64 { return cmp.Or(p.idWindow, defaultIDWindow) }

// IDLimit is the most IDs that QPUSH remembers for one key.
func (p *Policy) IDLimit() int64 { return cmp.Or(p.idLimit, defaultIDLimit) }

// option is one field of a Policy: a number up to most, or a key.
type option struct {
	name   string
	number *int64
	most   int64
	key    *[]byte
}

func (p *Policy) options() []option {
	return []option{
		{name: "reclaim-after", number: &p.ReclaimAfter, most: MaxDuration},
		{name: "max-deliveries", number: &p.MaxDeliveries, most: math.MaxInt32},
		{name: "dead-letter", key: &p.DeadLetter},
		{name: "max-length", number: &p.MaxLength, most: math.MaxInt64},
		{name: "id-window", number: &p.idWindow, most: MaxDuration},
		{name: "id-limit", number: &p.idLimit, most: math.MaxInt64},
	}
}

func (o option) given() bool {
	return o.key != nil && *o.key != nil || o.number != nil && *o.number != 0
}

func (o option) set(arg []byte) (err error) {
	if o.key != nil {
		*o.key, err = name(arg)
		return err
	}
	if *o.number, err = command.ParseIntIn(arg, 1, o.most); err != nil {
		return command.Error(fmt.Sprintf("ERR %s must be an integer between 1 and %d", strings.ToUpper(o.name), o.most))
	}
	return nil
}

func name(arg []byte) ([]byte, error) {
	if len(arg) == 0 || len(arg) > maxNameLength {
		return nil, errLongName
	}
	return []byte(string(arg)), nil
}

// Parse reads a pattern and its options, which it copies. The error's text is the reply.
func Parse(args [][]byte) (p *Policy, err error) {
	if len(args) < 3 || len(args)%2 == 0 {
		return nil, command.ErrSyntax
	}
	p = new(Policy)
	p.Pattern, err = name(args[0])
	for args = args[1:]; len(args) > 0 && err == nil; args = args[2:] {
		err = p.setOption(args[0], args[1])
	}
	switch {
	case err != nil:
		return nil, err
	case (p.MaxDeliveries == 0) != (p.DeadLetter == nil):
		return nil, errUnpaired
	case p.MaxDeliveries != 0 && p.ReclaimAfter == 0:
		return nil, errNoReclaims
	}
	return p, nil
}

func (p *Policy) setOption(name, value []byte) error {
	for _, o := range p.options() {
		if command.Equal(name, o.name) && !o.given() {
			return o.set(value)
		}
	}
	return command.ErrSyntax
}

// Args undoes Parse.
func (p *Policy) Args() [][]byte {
	args := [][]byte{p.Pattern}
	for _, o := range p.options() {
		switch {
		case !o.given():
		case o.key != nil:
			args = append(args, []byte(o.name), *o.key)
		default:
			args = append(args, []byte(o.name), strconv.AppendInt(nil, *o.number, 10))
		}
	}
	return args
}

// Reply writes the policy as a map of its pattern and the options given.
func (p *Policy) Reply(w *resp.Writer) {
	w.Map(1 + len(p.Args())/2)
	w.BulkString("pattern")
	w.Bulk(p.Pattern)
	for _, o := range p.options() {
		if !o.given() {
			continue
		}
		if w.BulkString(o.name); o.key != nil {
			w.Bulk(*o.key)
		} else {
			w.Int(*o.number)
		}
	}
}

// Full is the refusal of a command that would take a list past its MAX-LENGTH.
func Full(key []byte, maxLength int64) error {
	return command.Error(fmt.Sprintf("QFULL nothing was added: '%s' would exceed its MAX-LENGTH of %d", command.Quote(key, maxNameLength), maxLength))
}
