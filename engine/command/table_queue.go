package command

func init() {
	const everywhere = Write | AllShards | NoScript
	register("queue", []Spec{
		{Name: "qpush", Arity: -5, Flags: Write | Grows | Appends | Fast, Keys: oneKey,
			Syntax:  "key LEFT|RIGHT [ID token] [DELAY ms] ELEMENTS element [element ...]",
			Summary: "Add elements to a list at most once for a token, now or after a delay."},
		{Name: "qtouch", Arity: 3, Flags: Write, Keys: oneKey, Syntax: "key element",
			Summary: "Restart the time after which an element in flight is reclaimed."},
		{Name: "qpending", Arity: -2, Keys: oneKey, Syntax: "key [COUNT count]",
			Summary: "List the elements in flight, oldest first, with their ages, sources and deliveries."},
		{Name: "qpolicy", Arity: -2, Summary: "Manage the cluster's queue policies."},
		{Name: "qpolicy|set", Arity: -5, Flags: everywhere, Span: SpanEach,
			Syntax:  "pattern [RECLAIM-AFTER ms] [MAX-DELIVERIES count DEAD-LETTER key] [MAX-LENGTH count] [ID-WINDOW ms] [ID-LIMIT count]",
			Summary: "Give the lists that match a pattern a policy, replacing that pattern's old one."},
		{Name: "qpolicy|get", Arity: 3, Syntax: "pattern", Summary: "Read the policy that has exactly this pattern."},
		{Name: "qpolicy|del", Arity: 3, Flags: everywhere, Span: SpanEach, Syntax: "pattern", Summary: "Remove a pattern's policy."},
		{Name: "qpolicy|list", Arity: 2, Summary: "List the policies, the most specific first."},
		{Name: "qpolicy|help", Arity: 2, Summary: "List the subcommands of QPOLICY."},
	})

	const write = Internal | Write
	register("internal", []Spec{
		{Name: "_room", Arity: 2, Flags: Internal, Keys: oneKey, Syntax: "key",
			Summary: "Read a key's MAX-LENGTH, its delayed elements and its RECLAIM-AFTER."},
		{Name: "_refused", Arity: 2, Flags: write, Keys: oneKey, Syntax: "key",
			Summary: "Count a move from another shard that MAX-LENGTH refused."},
		{Name: "_give", Arity: -5, Flags: write, Keys: oneKey, Syntax: "key LEFT|RIGHT tag element [tag element ...]",
			Summary: "Push elements with their records, whatever the list's length."},
		{Name: "_overdue", Arity: -2, Flags: Internal, Keys: oneKey, Syntax: "key [target ...]",
			Summary: "Count the oldest elements in flight that are overdue and bound for the targets."},
		{Name: "_reclaim", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key count",
			Summary: "Take the oldest elements in flight, and reply with the commands that return them."},
		{Name: "_mature", Arity: 2, Flags: write, Keys: oneKey, Syntax: "key",
			Summary: "Push a key's delayed elements that are due, and forget its old IDs."},
	})
}
