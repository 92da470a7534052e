package command

func init() {
	const trim = "MAXLEN|MINID [=|~] threshold [LIMIT count]"
	register("stream", []Spec{
		{Name: "xadd", Arity: -5, Flags: Write | Grows | Fast, Keys: oneKey,
			Syntax:  "key [NOMKSTREAM] [" + trim + "] *|id field value [field value ...]",
			Summary: "Add an entry to a stream, and trim it as XTRIM does."},
		{Name: "xtrim", Arity: -4, Flags: Write, Keys: oneKey, Syntax: "key " + trim,
			Summary: "Remove the oldest entries. With ~ it is still exact, but stops after LIMIT entries (10,000 by default)."},
		{Name: "xdel", Arity: -3, Flags: Write | Fast, Keys: oneKey, Syntax: "key id [id ...]",
			Summary: "Remove entries."},
		{Name: "xlen", Arity: 2, Flags: Fast, Keys: oneKey, Syntax: "key",
			Summary: "Count the entries."},
		{Name: "xrange", Arity: -4, Keys: oneKey, Syntax: "key start end [COUNT count]",
			Summary: "Read the entries between two IDs, oldest first."},
		{Name: "xrevrange", Arity: -4, Keys: oneKey, Syntax: "key end start [COUNT count]",
			Summary: "Read the entries between two IDs, newest first."},
		{Name: "xread", Arity: -4, Flags: Blocking, Keys: KeyRange{Streams: true}, Span: SpanXRead,
			Syntax:  "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
			Summary: "Read the entries after an ID in each stream, with BLOCK waiting for the first."},
	})
}
