// Package differential sends the same seeded random commands to a real cluster
// and to Redis 8, and compares the bytes of their replies.
//
// The engine's own tests do this for one shard in memory. These add all that
// lies between a client and the engine: the router, the log, and the commands,
// pipelines, transactions and scripts whose keys are on several shards.
//
// TEST_SEED chooses the commands.
package differential
