package command

func init() {
	const (
		store  = Write | Grows | Fast
		pairs  = "key field value [field value ...]"
		fields = "key field [field ...]"
	)
	register("hash", []Spec{
		{Name: "hset", Arity: -4, Flags: store, Keys: oneKey, Syntax: pairs,
			Summary: "Store fields of a hash."},
		{Name: "hmset", Arity: -4, Flags: store, Keys: oneKey, Syntax: pairs,
			Summary: "Store fields of a hash, replying OK."},
		{Name: "hsetnx", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key field value",
			Summary: "Store a field if it does not exist."},
		{Name: "hincrby", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key field increment",
			Summary: "Add to the integer in a field."},
		{Name: "hincrbyfloat", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key field increment",
			Summary: "Add to the floating-point number in a field."},
		{Name: "hdel", Arity: -3, Flags: Write | Fast, Keys: oneKey, Syntax: fields,
			Summary: "Remove fields."},
		{Name: "hget", Arity: 3, Flags: Fast, Keys: oneKey, Syntax: "key field",
			Summary: "Read a field."},
		{Name: "hmget", Arity: -3, Flags: Fast, Keys: oneKey, Syntax: fields,
			Summary: "Read several fields."},
		{Name: "hgetall", Arity: 2, Keys: oneKey, Syntax: "key",
			Summary: "Read every field and its value."},
		{Name: "hkeys", Arity: 2, Keys: oneKey, Syntax: "key",
			Summary: "List the fields."},
		{Name: "hvals", Arity: 2, Keys: oneKey, Syntax: "key",
			Summary: "List the values."},
		{Name: "hexists", Arity: 3, Flags: Fast, Keys: oneKey, Syntax: "key field",
			Summary: "Tell whether a field exists."},
		{Name: "hlen", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Count the fields."},
		{Name: "hstrlen", Arity: 3, Flags: Fast, Keys: oneKey, Syntax: "key field",
			Summary: "Count the bytes of a field's value."},
		{Name: "hrandfield", Arity: -2, Keys: oneKey, Syntax: "key [count [WITHVALUES]]",
			Summary: "Pick fields at random; a negative count allows repeats, up to a million."},
		{Name: "hscan", Arity: -3, Keys: oneKey, Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
			Summary: "Page through the fields."},
	})
}
