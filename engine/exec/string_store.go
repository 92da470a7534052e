package exec

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"quolist/engine/collection"
	"quolist/engine/command"
)

const (
	errDigestLength  command.Error = "ERR must be exactly 16 hexadecimal characters"
	errConditionType command.Error = "ERR Key should be of string type if conditions are specified"
	errCondition     command.Error = "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"
)

func init() {
	register(map[string]handler{
		"set": setString, "setnx": msetnx, "getset": getset, "mset": mset, "msetnx": msetnx,
		"setex": secondsFromNow.setex, "psetex": millisecondsFromNow.setex,
		"getex": getex, "delex": delex, "digest": digest,
	})
}

// storeString replaces whatever the key holds. An expireAt of 0 is never.
func (c *Context) storeString(key, value []byte, expireAt int64) {
	if expireAt != 0 && expireAt < c.Now {
		c.remove(key)
		return
	}
	if s, e, _ := write[*collection.String](c, key); s != nil && e.ExpireAt() == expireAt {
		s.Set(value)
		c.changed(key, e)
		return
	}
	c.put(key, collection.NewString(value), expireAt)
}

// comparison is one of IFEQ, IFNE, IFDEQ and IFDNE. The zero value is none.
type comparison struct{ given, negated, digest bool }

func parseComparison(word []byte) comparison {
	switch {
	case command.Equal(word, "ifeq"):
		return comparison{given: true}
	case command.Equal(word, "ifne"):
		return comparison{given: true, negated: true}
	case command.Equal(word, "ifdeq"):
		return comparison{given: true, digest: true}
	case command.Equal(word, "ifdne"):
		return comparison{given: true, negated: true, digest: true}
	}
	return comparison{}
}

// holds compares s, which is nil for an absent key, with operand.
func (how comparison) holds(s *collection.String, operand []byte) (bool, error) {
	switch {
	case s == nil:
		return how.negated, nil
	case !how.digest:
		return (s.Len() == len(operand) && bytes.Equal(s.Value(), operand)) != how.negated, nil
	}
	sum := digestOf(s)
	if len(operand) != len(sum) {
		return false, errDigestLength
	}
	return command.Equal(operand, sum) != how.negated, nil
}

func digestOf(s *collection.String) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, xxh3.Hash(s.Value())))
}

// expiryOption is what SET or GETEX is told about the key's expiry time.
type expiryOption struct {
	scale  timeScale // zero if no time is given
	amount []byte
	word   bool // the command's own word was given instead: KEEPTTL or PERSIST
}

// take reads the first of options, and returns how many it used. An option may
// be repeated, but not combined with another.
func (o *expiryOption) take(options [][]byte, word string) (used int, err error) {
	var scale timeScale
	switch name := options[0]; {
	case command.Equal(name, word) && o.scale == timeScale{}:
		o.word = true
		return 1, nil
	case command.Equal(name, "ex"):
		scale = secondsFromNow
	case command.Equal(name, "px"):
		scale = millisecondsFromNow
	case command.Equal(name, "exat"):
		scale = unixSeconds
	case command.Equal(name, "pxat"):
		scale = unixMilliseconds
	default:
		return 0, command.ErrSyntax
	}
	if len(options) < 2 || o.word || o.scale != (timeScale{}) && o.scale != scale {
		return 0, command.ErrSyntax
	}
	o.scale, o.amount = scale, options[1]
	return 2, nil
}

// instant returns the time given, or 0.
func (o *expiryOption) instant(c *Context) (int64, error) {
	if o.scale == (timeScale{}) {
		return 0, nil
	}
	n, err := command.ParseInt(o.amount)
	if err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, c.invalidExpiry()
	}
	return o.scale.instant(c, n)
}

type setOptions struct {
	nx, xx, get bool
	how         comparison
	operand     []byte
	expiry      expiryOption
}

func parseSetOptions(options [][]byte) (o setOptions, err error) {
	for len(options) > 0 && err == nil {
		used := 1
		switch how := parseComparison(options[0]); {
		case command.Equal(options[0], "nx") && !o.xx:
			o.nx = true
		case command.Equal(options[0], "xx") && !o.nx:
			o.xx = true
		case command.Equal(options[0], "get"):
			o.get = true
		case how.given && len(options) > 1 && !o.nx && !o.xx && (!o.how.given || o.how == how):
			o.how, o.operand, used = how, options[1], 2
		default:
			used, err = o.expiry.take(options, "keepttl")
		}
		options = options[used:]
	}
	return o, err
}

func setString(c *Context, args [][]byte) error {
	o, err := parseSetOptions(args[3:])
	if err != nil {
		return err
	}
	return c.setWith(args[1], args[2], &o)
}

func getset(c *Context, args [][]byte) error {
	return c.setWith(args[1], args[2], &setOptions{get: true})
}

func (s timeScale) setex(c *Context, args [][]byte) error {
	return c.setWith(args[1], args[3], &setOptions{expiry: expiryOption{scale: s, amount: args[2]}})
}

func (c *Context) setWith(key, value []byte, o *setOptions) error {
	expireAt, err := o.expiry.instant(c)
	if err != nil {
		return err
	}
	e := c.find(key)
	stores := e == nil && !o.xx || e != nil && !o.nx
	old, err := valueOf[*collection.String](e)
	if err != nil && (o.get || stores && o.how.given) {
		return err
	}
	if stores && o.how.given {
		if stores, err = o.how.holds(old, o.operand); err != nil {
			return err
		}
	}
	switch {
	case o.get:
		c.replyString(old)
	case stores:
		c.Out.OK()
	default:
		c.Out.Null()
	}
	if o.expiry.word && e != nil {
		expireAt = e.ExpireAt()
	}
	if stores {
		c.storeString(key, value, expireAt)
	}
	return nil
}

func (c *Context) storeStrings(pairs [][]byte) {
	for i := 0; i < len(pairs); i += 2 {
		c.storeString(pairs[i], pairs[i+1], 0)
	}
}

func mset(c *Context, args [][]byte) error {
	if len(args)%2 == 0 {
		return command.ArityError(c.spec.Name)
	}
	c.storeStrings(args[1:])
	c.Out.OK()
	return nil
}

func msetnx(c *Context, args [][]byte) error {
	if len(args)%2 == 0 {
		return command.ArityError(c.spec.Name)
	}
	free := true
	for i := 1; free && i < len(args); i += 2 {
		free = c.find(args[i]) == nil
	}
	if free {
		c.storeStrings(args[1:])
	}
	c.Out.Flag(free)
	return nil
}

func getex(c *Context, args [][]byte) error {
	var o expiryOption
	for options := args[2:]; len(options) > 0; {
		used, err := o.take(options, "persist")
		if err != nil {
			return err
		}
		options = options[used:]
	}
	e := c.find(args[1])
	if e == nil {
		c.Out.Null()
		return nil
	}
	s, err := valueOf[*collection.String](e)
	if err != nil {
		return err
	}
	expireAt, err := o.instant(c)
	if err != nil {
		return err
	}
	c.replyString(s)
	if expireAt != 0 || o.word && e.ExpireAt() != 0 {
		c.expire(args[1], expireAt)
	}
	return nil
}

func delex(c *Context, args [][]byte) error {
	if len(args) == 2 {
		return del(c, args)
	}
	if len(args) != 4 {
		return command.ArityError(c.spec.Name)
	}
	s, err := read[*collection.String](c, args[1])
	how := parseComparison(args[2])
	switch {
	case err != nil:
		return errConditionType
	case s == nil:
		c.Out.Int(0)
		return nil
	case !how.given:
		return errCondition
	}
	removes, err := how.holds(s, args[3])
	if err != nil {
		return err
	}
	if removes {
		c.remove(args[1])
	}
	c.Out.Flag(removes)
	return nil
}

func digest(c *Context, args [][]byte) error {
	s, err := read[*collection.String](c, args[1])
	switch {
	case err != nil:
		return err
	case s == nil:
		c.Out.Null()
	default:
		c.Out.BulkString(digestOf(s))
	}
	return nil
}
