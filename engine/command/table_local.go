package command

// local marks a command that the router answers and that scripts cannot call.
const local = Local | NoScript

func init() {
	registerConnection()
	registerServer()
	registerUsers()
	register("transactions", []Spec{
		{Name: "multi", Arity: 1, Flags: local | Fast,
			Summary: "Start queueing commands for a transaction."},
		{Name: "exec", Arity: 1, Flags: local,
			Summary: "Run the queued commands atomically, whatever shards their keys are on."},
		{Name: "discard", Arity: 1, Flags: local | Fast,
			Summary: "Drop the queued commands and the watched keys."},
		{Name: "watch", Arity: -2, Flags: local | Fast, Keys: allKeys, Syntax: "key [key ...]",
			Summary: "Make the next EXEC fail if any of the keys changes first."},
		{Name: "unwatch", Arity: 1, Flags: local | Fast,
			Summary: "Stop watching all keys."},
	})
	register("pubsub", []Spec{
		{Name: "subscribe", Arity: -2, Flags: local, Syntax: "channel [channel ...]",
			Summary: "Receive what is published to channels, through any router."},
		{Name: "psubscribe", Arity: -2, Flags: local, Syntax: "pattern [pattern ...]",
			Summary: "Receive what is published to channels that match patterns."},
		{Name: "unsubscribe", Arity: -1, Flags: local, Syntax: "[channel [channel ...]]",
			Summary: "Leave the given channels, or all."},
		{Name: "punsubscribe", Arity: -1, Flags: local, Syntax: "[pattern [pattern ...]]",
			Summary: "Leave the given patterns, or all."},
	})
	register("cluster", []Spec{
		{Name: "cluster", Arity: -2, Flags: local,
			Summary: "Ask about slots. Clients must not use Redis Cluster mode."},
		{Name: "cluster|keyslot", Arity: 3, Flags: local, Syntax: "key",
			Summary: "Compute the hash slot of a key."},
		{Name: "cluster|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
	})
	register("sentinel", []Spec{
		{Name: "sentinel", Arity: -2, Flags: local,
			Summary: "Find a live router as Sentinel-aware clients do."},
		{Name: "sentinel|get-master-addr-by-name", Arity: 3, Flags: local, Syntax: "name",
			Summary: "Give this router's address for any name, or null while it reaches no leader."},
		{Name: "sentinel|master", Arity: 3, Flags: local, Syntax: "name",
			Summary: "Describe this router as the master of any name."},
		{Name: "sentinel|masters", Arity: 2, Flags: local,
			Summary: "Describe this router as the masters quolist and mymaster."},
		{Name: "sentinel|sentinels", Arity: 3, Flags: local, Syntax: "name",
			Summary: "List the other live routers."},
		{Name: "sentinel|replicas", Arity: 3, Flags: local, Syntax: "name",
			Summary: "List no replicas, since every router serves as a master."},
		{Name: "sentinel|slaves", Arity: 3, Flags: local, Syntax: "name",
			Summary: "The older name of SENTINEL REPLICAS."},
		{Name: "sentinel|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
	})
}

func registerConnection() {
	register("connection", []Spec{
		{Name: "ping", Arity: -1, Flags: Local | Fast, Syntax: "[message]",
			Summary: "Check that the router answers."},
		{Name: "echo", Arity: 2, Flags: Local | Fast, Syntax: "message",
			Summary: "Send a message back."},
		{Name: "quit", Arity: -1, Flags: local | Fast | NoAuth,
			Summary: "Close the connection after the replies so far."},
		{Name: "reset", Arity: 1, Flags: local | Fast | NoAuth,
			Summary: "Return the connection to its initial state."},
		{Name: "select", Arity: 2, Flags: local | Fast, Syntax: "index",
			Summary: "Use one of the databases 0 to 15."},
		{Name: "hello", Arity: -1, Flags: local | Fast | NoAuth, Syntax: "[protover [AUTH username password] [SETNAME name]]",
			Summary: "Choose RESP2 or RESP3 and describe the server."},
		{Name: "auth", Arity: -2, Flags: local | Fast | NoAuth, Syntax: "[username] password",
			Summary: "Log in, as the user default unless another is named."},
		{Name: "client", Arity: -2, Flags: local,
			Summary: "Inspect and control the connections of this router."},
		{Name: "client|id", Arity: 2, Flags: local,
			Summary: "Give the connection's id, which is unique within its router."},
		{Name: "client|setname", Arity: 3, Flags: local, Syntax: "name",
			Summary: "Name the connection."},
		{Name: "client|getname", Arity: 2, Flags: local,
			Summary: "Give the connection's name."},
		{Name: "client|setinfo", Arity: 4, Flags: local, Syntax: "LIB-NAME|LIB-VER value",
			Summary: "Record which client library the connection uses."},
		{Name: "client|info", Arity: 2, Flags: local,
			Summary: "Describe the connection."},
		{Name: "client|list", Arity: -2, Flags: local | Admin, Syntax: "[TYPE type] [ID id [id ...]]",
			Summary: "Describe this router's connections."},
		{Name: "client|kill", Arity: -3, Flags: local | Admin,
			Syntax:  "[ID id] [TYPE type] [USER username] [ADDR address] [LADDR address] [SKIPME yes-or-no] [MAXAGE seconds]",
			Summary: "Close those of this router's connections that match, or the one at an address given alone."},
		{Name: "client|unblock", Arity: -3, Flags: local | Admin, Syntax: "id [TIMEOUT|ERROR]",
			Summary: "End the wait of one of this router's blocked clients."},
		{Name: "client|tracking", Arity: -3, Flags: local, Syntax: "OFF",
			Summary: "Refuse client-side caching, since no invalidations are sent."},
		{Name: "client|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
	})
}

func registerServer() {
	register("server", []Spec{
		{Name: "time", Arity: 1, Flags: Local | Fast,
			Summary: "Read the router's clock."},
		{Name: "info", Arity: -1, Flags: local, Syntax: "[section [section ...]]",
			Summary: "Report on this router, and on the whole cluster's memory and keys."},
		{Name: "role", Arity: 1, Flags: local | Fast,
			Summary: "Answer master, unless this router reaches no leader."},
		{Name: "wait", Arity: 3, Flags: local, Syntax: "numreplicas timeout",
			Summary: "Count, at once, the replicas that every acknowledged write is sure to be on besides the first."},
		{Name: "waitaof", Arity: 4, Flags: local, Syntax: "numlocal numreplicas timeout",
			Summary: "Count, at once, the disks that every acknowledged write is sure to be on."},
		{Name: "config", Arity: -2, Flags: local,
			Summary: "Read settings. They are changed by flags and with quolistctl."},
		{Name: "config|get", Arity: -3, Flags: local | Admin, Syntax: "pattern [pattern ...]",
			Summary: "Read the settings that have an equivalent in Redis."},
		{Name: "config|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
		{Name: "command", Arity: -1, Flags: local,
			Summary: "Describe every command."},
		{Name: "command|count", Arity: 2, Flags: local,
			Summary: "Count the commands."},
		{Name: "command|info", Arity: -2, Flags: local, Syntax: "[name [name ...]]",
			Summary: "Give commands' arity, flags and key positions."},
		{Name: "command|docs", Arity: -2, Flags: local, Syntax: "[name [name ...]]",
			Summary: "Give commands' summaries and arguments."},
		{Name: "command|getkeys", Arity: -3, Flags: local, Syntax: "command [arg [arg ...]]",
			Summary: "Pick out the keys of a command."},
		{Name: "command|list", Arity: -2, Flags: local, Syntax: "[FILTERBY <MODULE name|ACLCAT category|PATTERN pattern>]",
			Summary: "List the names of commands."},
		{Name: "command|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
		{Name: "slowlog", Arity: -2, Flags: local,
			Summary: "Inspect this router's slowest recent commands."},
		{Name: "slowlog|get", Arity: -2, Flags: local | Admin, Syntax: "[count]",
			Summary: "List slow commands, newest first, each with its first key only."},
		{Name: "slowlog|len", Arity: 2, Flags: local | Admin, Summary: "Count the slow log's entries."},
		{Name: "slowlog|reset", Arity: 2, Flags: local | Admin, Summary: "Empty the slow log."},
		{Name: "slowlog|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
		{Name: "quolist", Arity: -2, Flags: local | Admin | NoMulti, Syntax: "operation [arg [arg ...]]",
			Summary: "Administer the cluster; this is how quolistctl talks to it."},
	})
}

func registerUsers() {
	register("server", []Spec{
		{Name: "acl", Arity: -2, Flags: local,
			Summary: "Manage the cluster's users."},
		{Name: "acl|setuser", Arity: -3, Flags: local | Admin, Syntax: "username [rule [rule ...]]",
			Summary: "Create or change a user, on every router."},
		{Name: "acl|getuser", Arity: 3, Flags: local | Admin, Syntax: "username",
			Summary: "Describe a user."},
		{Name: "acl|deluser", Arity: -3, Flags: local | Admin, Syntax: "username [username ...]",
			Summary: "Delete users and close their connections."},
		{Name: "acl|list", Arity: 2, Flags: local | Admin, Summary: "List the users with their rules."},
		{Name: "acl|users", Arity: 2, Flags: local | Admin, Summary: "List the users' names."},
		{Name: "acl|whoami", Arity: 2, Flags: local, Summary: "Name the connection's user."},
		{Name: "acl|cat", Arity: -2, Flags: local, Syntax: "[category]",
			Summary: "List the categories, or the commands in one."},
		{Name: "acl|help", Arity: 2, Flags: local, Summary: "List the subcommands."},
	})
}
