package command

func init() {
	const (
		store     = Write | Grows
		expiry    = "EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds"
		condition = "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"
		pairs     = "key value [key value ...]"
	)
	everyOther := KeyRange{First: 1, Last: -1, Step: 2}
	register("string", []Spec{
		{Name: "get", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Read a string."},
		{Name: "set", Arity: -3, Flags: store, Keys: oneKey,
			Syntax:  "key value [NX|XX|" + condition + "] [GET] [" + expiry + "|KEEPTTL]",
			Summary: "Store a string in place of whatever the key holds."},
		{Name: "setnx", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key value",
			Summary: "Store a string if the key does not exist."},
		{Name: "setex", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key seconds value",
			Summary: "Store a string that expires after some seconds."},
		{Name: "psetex", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key milliseconds value",
			Summary: "Store a string that expires after some milliseconds."},
		{Name: "getset", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key value",
			Summary: "Store a string and read the one it replaces."},
		{Name: "getdel", Arity: 2, Flags: Write | Fast, Keys: oneKey, Syntax: "key",
			Summary: "Read a string and delete it."},
		{Name: "getex", Arity: -2, Flags: Write | Fast, Keys: oneKey, Syntax: "key [" + expiry + "|PERSIST]",
			Summary: "Read a string and change its expiry time."},
		{Name: "delex", Arity: -2, Flags: Write | Fast, Keys: oneKey, Syntax: "key [" + condition + "]",
			Summary: "Delete a key, or only a string that meets a condition."},
		{Name: "digest", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Hash a string, for IFDEQ and IFDNE."},
		{Name: "mget", Arity: -2, Flags: Fast, Keys: allKeys, Span: SpanGather, Syntax: "key [key ...]",
			Summary: "Read several strings."},
		{Name: "mset", Arity: -3, Flags: store, Keys: everyOther, Span: SpanOK, Syntax: pairs,
			Summary: "Store several strings."},
		{Name: "msetnx", Arity: -3, Flags: store, Keys: everyOther, Span: SpanMSetNX, Syntax: pairs,
			Summary: "Store several strings if none of the keys exists."},
		{Name: "incr", Arity: 2, Flags: store | Fast, Keys: oneKey, Syntax: "key",
			Summary: "Add one to an integer."},
		{Name: "decr", Arity: 2, Flags: store | Fast, Keys: oneKey, Syntax: "key",
			Summary: "Subtract one from an integer."},
		{Name: "incrby", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key increment",
			Summary: "Add to an integer."},
		{Name: "decrby", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key decrement",
			Summary: "Subtract from an integer."},
		{Name: "incrbyfloat", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key increment",
			Summary: "Add to a floating-point number."},
		{Name: "strlen", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Count the bytes of a string."},
		{Name: "append", Arity: 3, Flags: store | Fast, Keys: oneKey, Syntax: "key value",
			Summary: "Add bytes at the end of a string."},
		{Name: "getrange", Arity: 4, Keys: oneKey, Syntax: "key start end",
			Summary: "Read the bytes between two positions."},
		{Name: "setrange", Arity: 4, Flags: store, Keys: oneKey, Syntax: "key offset value",
			Summary: "Overwrite part of a string, padding it with zeros if it is too short."},
	})
	register("bitmap", []Spec{
		{Name: "bitfield", Arity: -2, Flags: store, Keys: oneKey,
			Syntax:  "key [GET type offset|SET type offset value|INCRBY type offset increment|OVERFLOW WRAP|SAT|FAIL ...]",
			Summary: "Read and change integers of any width inside a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: Fast, Keys: oneKey, Syntax: "key [GET type offset ...]",
			Summary: "Read integers of any width inside a string."},
	})
}
