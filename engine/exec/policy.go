package exec

import (
	"quolist/engine/keyspace"
	"quolist/engine/policy"
)

func init() {
	register(map[string]handler{
		"qpolicy|set": setPolicy, "qpolicy|get": getPolicy, "qpolicy|del": deletePolicy, "qpolicy|list": listPolicies,
		"qpolicy|help": help, "_room": room, "_refused": refused,
	})
}

func (c *Context) policy(key []byte) *policy.Policy { return c.Keys.Policies().For(key) }

func (c *Context) setPolicies(set *policy.Set) {
	c.Keys.SetPolicies(set)
	c.notify(keyspace.Rules, nil)
}

func setPolicy(c *Context, args [][]byte) error {
	p, err := policy.Parse(args[2:])
	if err != nil {
		return err
	}
	set, err := c.Keys.Policies().With(p)
	if err != nil {
		return err
	}
	c.setPolicies(set)
	c.Out.OK()
	return nil
}

func getPolicy(c *Context, args [][]byte) error {
	if p := c.Keys.Policies().Get(args[2]); p != nil {
		p.Reply(&c.Out)
	} else {
		c.Out.Null()
	}
	return nil
}

func deletePolicy(c *Context, args [][]byte) error {
	set := c.Keys.Policies()
	found := set.Get(args[2]) != nil
	if found {
		c.setPolicies(set.Without(args[2]))
	}
	c.Out.Flag(found)
	return nil
}

func listPolicies(c *Context, _ [][]byte) error {
	set := c.Keys.Policies()
	c.Out.Array(set.Len())
	for rank := range set.Len() {
		set.At(rank).Reply(&c.Out)
	}
	return nil
}

// checkRoom refuses to add n elements to a list that they would take past its
// MAX-LENGTH. Delayed elements count, since nothing can refuse them later.
func (c *Context) checkRoom(key []byte, n int64) error {
	set := c.Keys.Policies()
	if set == nil {
		return nil
	}
	l, err := read[*list](c, key)
	if err != nil {
		return err
	}
	length := listLength(l) + int64(c.schedule(key).Delayed()) + n
	if !set.Caps(length) {
		return nil
	}
	if most := set.For(key).MaxLength; most != 0 && length > most {
		c.count(key, Refused, 1)
		return policy.Full(key, most)
	}
	return nil
}

// room tells a move from another shard what it must know of its destination.
func room(c *Context, args [][]byte) error {
	p := c.policy(args[1])
	c.Out.Array(3)
	c.Out.Int(p.MaxLength)
	c.Out.Int(int64(c.schedule(args[1]).Delayed()))
	c.Out.Int(p.ReclaimAfter)
	return nil
}

func refused(c *Context, args [][]byte) error {
	c.count(args[1], Refused, 1)
	c.Out.OK()
	return nil
}
