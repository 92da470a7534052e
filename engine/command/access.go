package command

import (
	"slices"
	"strings"
)

// Access is what a command does with a key, as ACL key patterns see it. A
// command that only learns of a key's existence, type or size has neither bit.
type Access uint8

// The kinds of access.
const (
	Reads Access = 1 << iota
	Writes
)

func nameSet(names string) map[string]bool {
	set := make(map[string]bool)
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// A command in neither set is taken to read its keys, which is the safe guess.
var (
	readsOnlyMetadata = nameSet(`exists type touch watch llen strlen hlen hexists hstrlen scard sismember zcard xlen
		object|encoding object|freq object|idletime object|refcount memory|usage`)
	writesBlindly = nameSet(`del unlink expire expireat pexpire pexpireat persist
		qpush lpush rpush lpushx rpushx linsert lset lrem ltrim set setex psetex setnx mset msetnx append
		hset hmset hsetnx hdel sadd srem zadd zrem zremrangebylex zremrangebyrank zremrangebyscore xadd xdel xtrim`)
)

// KeyAccess returns what the command does with its nth key, counting from 0.
func (s *Spec) KeyAccess(args [][]byte, nth int) Access {
	switch {
	case s.Span == SpanMove || s.Span == SpanRename || s.Span == SpanCopy:
		if nth > 0 {
			return Writes
		} else if s.Span == SpanCopy {
			return Reads
		}
	case readsOnlyMetadata[s.Name]:
		return 0
	case !s.Is(Write):
		return Reads
	case s.Name == "set" && slices.ContainsFunc(args[3:], func(option []byte) bool { return Equal(option, "get") }):
	case writesBlindly[s.Name]:
		return Writes
	}
	return Reads | Writes
}

// FirstKey returns the first key in args, or nil.
func (s *Spec) FirstKey(args [][]byte) []byte {
	if first, end, _ := s.locate(args); first < end {
		return args[first]
	}
	return nil
}

var redisOnlySubcommands = nameSet(`acl|dryrun acl|genpass acl|load acl|log acl|save
	client|caching client|getredir client|no-evict client|no-touch client|pause client|reply client|unpause
	cluster|info cluster|nodes cluster|shards cluster|slots config|resetstat config|rewrite config|set
	latency|histogram latency|latest memory|doctor memory|purge memory|stats script|debug script|kill`)

// RedisOnly reports whether a name that is not in the table is one of Redis's
// commands or subcommands, which an ACL written for Redis may mention.
func RedisOnly(name string) bool { return unsupported(name) || redisOnlySubcommands[name] }
