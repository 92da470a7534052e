package command

func init() {
	const (
		push    = Write | Grows | Appends | Fast
		pushed  = "key element [element ...]"
		ends    = "source destination LEFT|RIGHT LEFT|RIGHT"
		amount  = " [COUNT|EXACTLY count OBO|BULK]"
		counted = "numkeys key [key ...] LEFT|RIGHT [COUNT count]"
	)
	beforeTimeout := KeyRange{First: 1, Last: -2, Step: 1}
	register("list", []Spec{
		{Name: "lpush", Arity: -3, Flags: push, Keys: oneKey, Syntax: pushed,
			Summary: "Add elements at the head of a list."},
		{Name: "rpush", Arity: -3, Flags: push, Keys: oneKey, Syntax: pushed,
			Summary: "Add elements at the tail of a list."},
		{Name: "lpushx", Arity: -3, Flags: push, Keys: oneKey, Syntax: pushed,
			Summary: "Add elements at the head of a list that already exists."},
		{Name: "rpushx", Arity: -3, Flags: push, Keys: oneKey, Syntax: pushed,
			Summary: "Add elements at the tail of a list that already exists."},
		{Name: "lpop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Syntax: "key [count]",
			Summary: "Take elements from the head of a list."},
		{Name: "rpop", Arity: -2, Flags: Write | Fast, Keys: oneKey, Syntax: "key [count]",
			Summary: "Take elements from the tail of a list."},
		{Name: "blpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, TimeoutAt: -1, Span: SpanPop,
			Syntax:  "key [key ...] timeout",
			Summary: "Take the head of the first list that has one, waiting if none has."},
		{Name: "brpop", Arity: -3, Flags: Write | Blocking, Keys: beforeTimeout, TimeoutAt: -1, Span: SpanPop,
			Syntax:  "key [key ...] timeout",
			Summary: "Take the tail of the first list that has one, waiting if none has."},
		{Name: "lmpop", Arity: -4, Flags: Write, Keys: KeyRange{NumKeys: 1}, Span: SpanPop, Syntax: counted,
			Summary: "Take elements from the first list that has any."},
		{Name: "blmpop", Arity: -5, Flags: Write | Blocking, Keys: KeyRange{NumKeys: 2}, TimeoutAt: 1, Span: SpanPop,
			Syntax:  "timeout " + counted,
			Summary: "Take elements from the first list that has any, waiting if none has."},
		{Name: "lmove", Arity: 5, Flags: Write, Keys: twoKeys, Span: SpanMove, Syntax: ends,
			Summary: "Move one element between lists."},
		{Name: "blmove", Arity: 6, Flags: Write | Blocking, Keys: twoKeys, TimeoutAt: 5, Span: SpanMove,
			Syntax:  ends + " timeout",
			Summary: "Move one element between lists, waiting for one if necessary."},
		{Name: "lmovem", Arity: -5, Flags: Write, Keys: twoKeys, Span: SpanMove, Syntax: ends + amount,
			Summary: "Move a batch between lists, one by one (OBO) or keeping its order (BULK)."},
		{Name: "blmovem", Arity: -6, Flags: Write | Blocking, Keys: twoKeys, TimeoutAt: 5, Span: SpanMove,
			Syntax:  ends + " timeout" + amount,
			Summary: "Move a batch between lists, waiting for its first element or, with EXACTLY, for all."},
		{Name: "rpoplpush", Arity: 3, Flags: Write, Keys: twoKeys, Span: SpanMove, Syntax: "source destination",
			Summary: "Move the tail of one list to the head of another."},
		{Name: "brpoplpush", Arity: 4, Flags: Write | Blocking, Keys: twoKeys, TimeoutAt: 3, Span: SpanMove,
			Syntax:  "source destination timeout",
			Summary: "Move the tail of one list to the head of another, waiting for one if necessary."},
		{Name: "llen", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Count the elements of a list."},
		{Name: "lindex", Arity: 3, Keys: oneKey, Syntax: "key index",
			Summary: "Read the element at a position."},
		{Name: "lrange", Arity: 4, Keys: oneKey, Syntax: "key start stop",
			Summary: "Read the elements between two positions."},
		{Name: "lpos", Arity: -3, Keys: oneKey, Syntax: "key element [RANK rank] [COUNT count] [MAXLEN length]",
			Summary: "Find the positions at which an element occurs."},
		{Name: "lset", Arity: 4, Flags: Write | Grows, Keys: oneKey, Syntax: "key index element",
			Summary: "Replace the element at a position."},
		{Name: "linsert", Arity: 5, Flags: Write | Grows, Keys: oneKey, Syntax: "key BEFORE|AFTER pivot element",
			Summary: "Put an element next to the first occurrence of another."},
		{Name: "lrem", Arity: 4, Flags: Write, Keys: oneKey, Syntax: "key count element",
			Summary: "Remove occurrences of an element: from the head, from the tail if count is negative, all if it is 0."},
		{Name: "ltrim", Arity: 4, Flags: Write, Keys: oneKey, Syntax: "key start stop",
			Summary: "Keep only the elements between two positions."},
	})
}
