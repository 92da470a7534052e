package exec

import (
	"quolist/engine/command"
	"quolist/engine/keyspace"
	"quolist/engine/policy"
)

const errDelay command.Error = "ERR DELAY must be an integer between 0 and 315360000000"

// How many delayed elements one _mature pushes, and how many IDs it forgets.
const matureElements, matureIDs = 1000, 4000

func init() { register(map[string]handler{"qpush": qpush, "_mature": mature}) }

// schedule returns the key's delayed elements and IDs for reading, or nil.
func (c *Context) schedule(key []byte) *keyspace.ScheduleValue {
	if keys, _ := c.Keys.Len(keyspace.Schedules + c.DB); keys == 0 {
		return nil
	}
	s, _ := valueOf[*keyspace.ScheduleValue](c.Keys.Find(keyspace.Schedules+c.DB, key, 0))
	return s
}

// editSchedule lets change work on the key's schedule, which may be new.
func (c *Context) editSchedule(key []byte, change func(*keyspace.ScheduleValue)) {
	db := keyspace.Schedules + c.DB
	e := c.Keys.Edit(db, key, 0)
	if e == nil || e.Value().Type() != keyspace.Schedule {
		e = c.Keys.Create(db, key, keyspace.Schedule)
	}
	s, _ := e.Value().(*keyspace.ScheduleValue)
	change(s)
	c.Keys.Settle(db, key, e)
	c.notify(db, key)
}

// dropDelayed is DEL's part here. IDs stay, or a retry could add its elements again.
func (c *Context) dropDelayed(key []byte) {
	if c.schedule(key).Delayed() > 0 {
		c.editSchedule(key, (*keyspace.ScheduleValue).DropDelayed)
	}
}

// queuePush is a parsed QPUSH.
type queuePush struct {
	left     bool
	hasID    bool
	id       keyspace.ID
	delay    int64
	elements [][]byte
}

func parseQueuePush(args [][]byte) (q queuePush, err error) {
	if q.left, err = command.ParseSide(args[2]); err != nil {
		return q, err
	}
	hasDelay := false
	for args = args[3:]; len(args) >= 2; args = args[2:] {
		switch {
		case command.Equal(args[0], "elements"):
			q.elements = args[1:]
			return q, nil
		case command.Equal(args[0], "id") && !q.hasID:
			q.hasID, q.id = true, keyspace.IDOf(args[1])
		case command.Equal(args[0], "delay") && !hasDelay:
			hasDelay = true
			if q.delay, err = command.ParseIntIn(args[1], 0, policy.MaxDuration); err != nil {
				return q, errDelay
			}
		default:
			return q, command.ErrSyntax
		}
	}
	return q, command.ErrSyntax
}

// qpush never compares an ID's age with the clock: only _mature forgets it, and
// not while the key is held. So its reply is the same in a trial as for real.
func qpush(c *Context, args [][]byte) error {
	key := args[1]
	q, err := parseQueuePush(args)
	if err != nil {
		return err
	}
	if q.hasID && c.schedule(key).Knows(q.id) {
		c.count(key, Duplicate, 1)
		c.Out.Int(0)
		return nil
	}
	if _, err := read[*list](c, key); err != nil {
		return err
	}
	if err := c.checkRoom(key, int64(len(q.elements))); err != nil {
		return err
	}
	if q.hasID {
		c.editSchedule(key, func(s *keyspace.ScheduleValue) { s.Remember(q.id, c.Clock, c.policy(key).IDLimit()) })
	}
	if q.delay == 0 {
		c.deliver(key, endOf(q.left), q.elements, nil)
	} else {
		c.editSchedule(key, func(s *keyspace.ScheduleValue) {
			for _, element := range q.elements {
				s.Delay(element, q.left, c.Clock+q.delay*keyspace.Millisecond)
			}
		})
	}
	c.Out.Int(int64(len(q.elements)))
	return nil
}

// mature does one batch, and replies with its size.
func mature(c *Context, args [][]byte) error {
	key, forgotten := args[1], 0
	var due [][]byte
	var left bool
	c.editSchedule(key, func(s *keyspace.ScheduleValue) {
		due, left = s.TakeDue(c.Clock, matureElements)
		for by := c.Clock - c.policy(key).IDWindow()*keyspace.Millisecond; forgotten < matureIDs && s.ForgetOldest(by); {
			forgotten++
		}
	})
	c.deliver(key, endOf(left), due, nil)
	c.Out.Int(int64(len(due) + forgotten))
	return nil
}
