package command

func init() {
	const write = Internal | Write
	register("internal", []Spec{
		{Name: "_take", Arity: 5, Flags: write, Keys: oneKey, Syntax: "key LEFT|RIGHT count EXACTLY|UPTO",
			Summary: "Pop the elements of a move whose destination is on another shard."},
		{Name: "_dump", Arity: 3, Flags: Internal, Keys: oneKey, Syntax: "key cursor",
			Summary: "Read one piece of a value that is leaving for another shard."},
		{Name: "_load", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key payload",
			Summary: "Add one dumped piece to a value in the scratch database."},
		{Name: "_install", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key expire-at",
			Summary: "Move a loaded value from the scratch database into the selected one."},
		{Name: "_watch", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key id",
			Summary: "Start watching a key for changes."},
		{Name: "_unwatch", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key id",
			Summary: "Stop watching a key."},
		{Name: "_watched", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key id",
			Summary: "Check a watched key for changes."},
		{Name: "_queue", Arity: 3, Flags: Internal, Keys: oneKey, Syntax: "key n",
			Summary: "Read a key's queue of waiters."},
		{Name: "_unpark", Arity: 3, Flags: write, Keys: oneKey, Syntax: "key ticket",
			Summary: "Take a waiter out of a key's queue."},
		{Name: "_subscribe", Arity: 3, Flags: write | System, Syntax: "kind name",
			Summary: "Record a subscription to a channel or pattern."},
		{Name: "_unsubscribe", Arity: 3, Flags: write | System, Syntax: "kind name",
			Summary: "Forget a subscription."},
		{Name: "_script", Arity: 2, Flags: Internal | System, Syntax: "sha1",
			Summary: "Read a cached script."},
	})
}
