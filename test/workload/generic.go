package workload

func init() { families = append(families, (*Generator).Generic) }

// Generic returns a command that works on keys of any type. Some of them see or
// empty the whole database.
func (g *Generator) Generic() [][]byte {
	const conditions = " [ NX|XX|GT|LT [ NX|XX|GT|LT ] ]"
	if g.rng.IntN(100) == 0 {
		return g.From("FLUSHDB|FLUSHALL [ SYNC|ASYNC ]")
	}
	return g.From(
		"DEL|UNLINK <key> [ <key> ]",
		"EXISTS|TOUCH <key> [ <key> <key> ]",
		"TYPE <key>",
		"DBSIZE",
		"KEYS <glob>",
		"SCAN 0 [ MATCH <glob> ] COUNT 1000 [ TYPE list|LIST|string|zset ]",
		"RENAME|RENAMENX <key> <key>",
		"COPY <key> <key> [ DB 0|0|1|15|16 ] [ REPLACE ]",
		"OBJECT ENCODING <key>",
		"MEMORY USAGE <key> [ SAMPLES <count> ]",
		"EXPIRE <key> 100000|200000|0"+conditions,
		"PEXPIRE <key> 100000000|200000499|-1"+conditions,
		"EXPIREAT <key> 5000000000|6000000000|7000000000|1"+conditions,
		"PEXPIREAT <key> 5000000000000|6000000000500|7000000000499|0"+conditions,
		"TTL|PTTL|EXPIRETIME|PEXPIRETIME <key>",
		"PERSIST <key>",
	)
}
