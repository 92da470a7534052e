package command

func init() {
	const members = "key member [member ...]"
	register("set", []Spec{
		{Name: "sadd", Arity: -3, Flags: Write | Grows | Fast, Keys: oneKey, Syntax: members,
			Summary: "Add members to a set."},
		{Name: "srem", Arity: -3, Flags: Write | Fast, Keys: oneKey, Syntax: members,
			Summary: "Remove members."},
		{Name: "spop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Syntax: "key [count]",
			Summary: "Take members at random. They are not put back if the reply is lost."},
		{Name: "smembers", Arity: 2, Keys: oneKey, Syntax: "key",
			Summary: "List the members."},
		{Name: "sismember", Arity: 3, Flags: Fast, Keys: oneKey, Syntax: "key member",
			Summary: "Tell whether a set has a member."},
		{Name: "smismember", Arity: -3, Flags: Fast, Keys: oneKey, Syntax: members,
			Summary: "Tell which of several members a set has."},
		{Name: "scard", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Count the members."},
		{Name: "srandmember", Arity: -2, Keys: oneKey, Syntax: "key [count]",
			Summary: "Pick members at random; a negative count allows repeats, up to a million."},
		{Name: "sscan", Arity: -3, Keys: oneKey, Syntax: "key cursor [MATCH pattern] [COUNT count]",
			Summary: "Page through the members."},
	})
}
