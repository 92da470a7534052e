package exec

import (
	"math"

	"quolist/engine/command"
)

const (
	errExpireNX   command.Error = "ERR NX and XX, GT or LT options at the same time are not compatible"
	errExpireGTLT command.Error = "ERR GT and LT options at the same time are not compatible"
)

// timeScale says how a command counts time.
type timeScale struct {
	unit     int64 // in milliseconds
	absolute bool  // from the epoch rather than from now
}

var (
	secondsFromNow      = timeScale{unit: 1000}
	millisecondsFromNow = timeScale{unit: 1}
	unixSeconds         = timeScale{unit: 1000, absolute: true}
	unixMilliseconds    = timeScale{unit: 1, absolute: true}
)

func init() {
	register(map[string]handler{
		"expire": secondsFromNow.set, "pexpire": millisecondsFromNow.set,
		"expireat": unixSeconds.set, "pexpireat": unixMilliseconds.set,
		"ttl": secondsFromNow.get, "pttl": millisecondsFromNow.get,
		"expiretime": unixSeconds.get, "pexpiretime": unixMilliseconds.get,
		"persist": persist,
	})
}

func (s timeScale) origin(c *Context) int64 {
	if s.absolute {
		return 0
	}
	return c.Now
}

// instant converts n to Unix milliseconds.
func (s timeScale) instant(c *Context, n int64) (int64, error) {
	if n < math.MinInt64/s.unit || n > (math.MaxInt64-s.origin(c))/s.unit {
		return 0, c.invalidExpiry()
	}
	return s.origin(c) + n*s.unit, nil
}

func (c *Context) invalidExpiry() error {
	return command.Error("ERR invalid expire time in '" + c.spec.Name + "' command")
}

// expireCondition holds the options of EXPIRE.
type expireCondition struct{ nx, xx, gt, lt bool }

func parseExpireCondition(options [][]byte) (when expireCondition, err error) {
	for _, option := range options {
		switch {
		case command.Equal(option, "nx"):
			when.nx = true
		case command.Equal(option, "xx"):
			when.xx = true
		case command.Equal(option, "gt"):
			when.gt = true
		case command.Equal(option, "lt"):
			when.lt = true
		default:
			return when, command.Error("ERR Unsupported option " + command.Quote(option, len(option)))
		}
	}
	switch {
	case when.nx && (when.xx || when.gt || when.lt):
		return when, errExpireNX
	case when.gt && when.lt:
		return when, errExpireGTLT
	}
	return when, nil
}

// allows takes a current time of 0, none, as later than any other.
func (when expireCondition) allows(current, next int64) bool {
	if current == 0 {
		return !when.xx && !when.gt
	}
	return !when.nx && (!when.gt || next > current) && (!when.lt || next < current)
}

func (s timeScale) set(c *Context, args [][]byte) error {
	when, err := parseExpireCondition(args[3:])
	if err != nil {
		return err
	}
	n, err := command.ParseInt(args[2])
	if err != nil {
		return err
	}
	at, err := s.instant(c, n)
	if err != nil {
		return err
	}
	e := c.find(args[1])
	sets := e != nil && when.allows(e.ExpireAt(), at)
	if sets && at == 0 { // here the epoch, not never
		c.remove(args[1])
	} else if sets {
		c.expire(args[1], at)
	}
	c.Out.Flag(sets)
	return nil
}

func (s timeScale) get(c *Context, args [][]byte) error {
	switch e := c.find(args[1]); {
	case e == nil:
		c.Out.Int(-2)
	case e.ExpireAt() == 0:
		c.Out.Int(-1)
	default:
		ms := e.ExpireAt() - s.origin(c)
		c.Out.Int(ms/s.unit + ms%s.unit*2/s.unit) // to the nearest, without overflow
	}
	return nil
}

func persist(c *Context, args [][]byte) error {
	e := c.find(args[1])
	expiring := e != nil && e.ExpireAt() != 0
	if expiring {
		c.expire(args[1], 0)
	}
	c.Out.Flag(expiring)
	return nil
}
