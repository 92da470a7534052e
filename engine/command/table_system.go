package command

func init() {
	register("pubsub", []Spec{
		{Name: "publish", Arity: 3, Flags: System | Write | Fast, Syntax: "channel message",
			Summary: "Send a message to a channel's subscribers on every router."},
		{Name: "pubsub", Arity: -2, Flags: System, Summary: "Inspect the cluster's subscriptions."},
		{Name: "pubsub|channels", Arity: -2, Flags: System, Syntax: "[pattern]",
			Summary: "List the channels that have subscribers."},
		{Name: "pubsub|numsub", Arity: -2, Flags: System, Syntax: "[channel ...]",
			Summary: "Count each channel's subscribers."},
		{Name: "pubsub|numpat", Arity: 2, Flags: System,
			Summary: "Count the patterns that have subscribers."},
		{Name: "pubsub|help", Arity: 2, Summary: "List the subcommands of PUBSUB."},
	})

	const inputs = " numkeys [key ...] [arg ...]"
	declared := KeyRange{NumKeys: 2}
	register("scripting", []Spec{
		{Name: "eval", Arity: -3, Flags: Script | Write | NoScript, Keys: declared, Syntax: "script" + inputs,
			Summary: "Run a Lua script atomically."},
		{Name: "evalsha", Arity: -3, Flags: Script | Write | NoScript, Keys: declared, Syntax: "sha1" + inputs,
			Summary: "Run a cached Lua script atomically."},
		{Name: "eval_ro", Arity: -3, Flags: Script | NoScript, Keys: declared, Syntax: "script" + inputs,
			Summary: "Run a Lua script that may only read."},
		{Name: "evalsha_ro", Arity: -3, Flags: Script | NoScript, Keys: declared, Syntax: "sha1" + inputs,
			Summary: "Run a cached Lua script that may only read."},
		{Name: "script", Arity: -2, Flags: System | NoScript, Summary: "Manage the cluster's script cache."},
		{Name: "script|load", Arity: 3, Flags: System | Write | NoScript, Syntax: "script",
			Summary: "Cache a script and return its SHA-1."},
		{Name: "script|exists", Arity: -3, Flags: System | NoScript, Syntax: "sha1 [sha1 ...]",
			Summary: "Tell which scripts are cached."},
		{Name: "script|flush", Arity: -2, Flags: System | Write | NoScript, Syntax: "[ASYNC|SYNC]",
			Summary: "Forget every cached script."},
		{Name: "script|help", Arity: 2, Summary: "List the subcommands of SCRIPT."},
	})
}
