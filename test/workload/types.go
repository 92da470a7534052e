package workload

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"quolist/engine/command"
	"quolist/engine/resp"
)

func init() {
	families = append(families, (*Generator).Strings, (*Generator).Bitfields, (*Generator).Hashes,
		(*Generator).Sets, (*Generator).SortedSets, (*Generator).Streams)

	placeholders["<decimal>"] = func(g *Generator) string {
		return strconv.FormatFloat(g.rng.NormFloat64()*1000, 'f', g.rng.IntN(20), 64)
	}
	// Scores add up without rounding. For a few arbitrary doubles, Redis
	// prints more digits than it takes to identify them.
	placeholders["<score>"] = oneOf("0", "1", "-1", "2", "3", "0.5", "-2.25", "0.125", "1e3", "1700000000.25", "1e30", "inf", "-inf")
	placeholders["<bound>"] = func(g *Generator) string { return pick(g, []string{"", "("}) + placeholders["<score>"](g) }
	placeholders["<name-bound>"] = func(g *Generator) string { return pick(g, []string{"[", "("}) + g.value() }
	placeholders["<bit-type>"] = oneOf("u1", "u4", "u8", "u16", "u63", "i1", "i5", "i8", "i32", "i63", "i64")
	placeholders["<bit-offset>"] = oneOf("0", "1", "7", "8", "61", "100", "#0", "#1", "#3", "65530")
	placeholders["<id>"] = func(g *Generator) string {
		return between(0, 30)(g) + pick(g, []string{"", "-0", "-1", "-2", "-18446744073709551615"})
	}
	placeholders["<next-id>"] = func(g *Generator) string { return between(0, 30)(g) + "-*" }
	placeholders["<open-id>"] = func(g *Generator) string { return "(" + placeholders["<id>"](g) }

	comparisons["zscan"] = scoresAsNumbers(comparisons["zscan"])
	comparisons["spop"] = unordered(1)
	for _, name := range []string{"srandmember", "hrandfield", "zrandmember"} {
		comparisons[name] = sameShape
	}
}

// scoresAsNumbers forgives the spelling of scores in a ZSCAN page. Redis gives
// 17 digits there once a set has a long member or many.
func scoresAsNumbers(compare comparison) comparison {
	return func(args [][]byte, got, want resp.Value) bool {
		for _, part := range slices.Concat(got.Elems, want.Elems) {
			for i := 1; i < len(part.Elems); i += 2 {
				if score, err := command.ParseFloat(part.Elems[i].Str); err == nil {
					part.Elems[i].Raw = resp.AppendDouble(nil, score)
				}
			}
		}
		return compare(args, got, want)
	}
}

// sameShape compares random picks.
func sameShape(args [][]byte, got, want resp.Value) bool {
	return got.Kind == want.Kind &&
		slices.EqualFunc(got.Elems, want.Elems, func(a, b resp.Value) bool { return sameShape(args, a, b) })
}

// fromTyped is From without the commands that two correct servers may answer
// differently. Now and then it frees a key that another type may have taken.
func (g *Generator) fromTyped(templates ...string) [][]byte {
	if g.rng.IntN(30) == 0 {
		return g.From("DEL <key>")
	}
	for {
		if args := g.From(templates...); !unsettled(args) {
			return args
		}
	}
}

// unsettled reports whether a command's effect is open to choice, depends on
// how Redis stores the value, or is too large to try.
func unsettled(args [][]byte) bool {
	at := func(word string) int {
		return slices.IndexFunc(args, func(arg []byte) bool { return command.Equal(arg, word) })
	}
	hasInteger := func(least, most int64) bool {
		return slices.ContainsFunc(args, func(arg []byte) bool {
			n, err := command.ParseInt(arg)
			return err == nil && least <= n && n <= most
		})
	}
	switch strings.ToLower(string(args[0])) {
	case "spop": // only taking every member is not random
		return len(args) == 2 || hasInteger(1, 99)
	case "srandmember", "hrandfield", "zrandmember":
		return hasInteger(-1<<63+1, -1000)
	case "bitfield": // Redis saturates the least 64-bit values upwards
		return hasInteger(1<<20, 1<<32) || at("sat") >= 0 && hasInteger(-1<<63, -1<<62)
	case "zadd", "zincrby": // Redis keeps the sign of zero only in large sets
		return at("-0") >= 0
	case "set": // for a bad digest, Redis sends the old value and then the error
		return at("get") >= 0 && max(at("ifdeq"), at("ifdne")) >= 0
	case "xadd", "xtrim":
		i := at("~")
		return i >= 0 && !bytes.HasPrefix(bytes.Join(args[i-1:], []byte(" ")), []byte("MAXLEN ~ 1000"))
	}
	return false
}

// Strings returns a string command.
func (g *Generator) Strings() [][]byte {
	const (
		expiry  = " [ EX|PX 100000000 ] [ EXAT|PXAT 1|5000000000000 ]"
		digestA = "e6c632b61e964e1f|E6C632B61E964E1F|0000000000000000"
	)
	return g.fromTyped(
		"SET <key> <value>|<int>|<decimal>",
		"SET <key> <value> [ NX|XX ] [ GET ] [ KEEPTTL|GET|NX ]",
		"SET <key> <value> [ NX|XX|GET|KEEPTTL ]"+expiry,
		"SET <key> <value> IFEQ|IFNE <value> [ GET|XX|NX|KEEPTTL ]",
		"SET <key> <value> IFDEQ|IFDNE "+digestA,
		"DELEX <key> [ IFEQ|IFNE <value> ]",
		"DELEX <key> IFDEQ|IFDNE "+digestA,
		"SETEX|PSETEX <key> 100000000 <value>",
		"SETNX|GETSET|APPEND <key> <value>",
		"GET|GET|GETDEL|STRLEN|DIGEST|TTL <key>",
		"GETEX <key> [ PERSIST ]"+expiry,
		"MGET <key> [ <key> <key> ]",
		"MSET|MSETNX <key> <value> [ <key> <int> ]",
		"INCR|DECR <key>",
		"INCRBY|DECRBY <key> <int>",
		"INCRBYFLOAT <key> <float>|<decimal>",
		"GETRANGE <key> <index>|<int>|8190 <index>|<int>|16390",
		"SETRANGE <key> <count>|<index>|8190 <value>",
	)
}

// Bitfields returns BITFIELD or BITFIELD_RO.
func (g *Generator) Bitfields() [][]byte {
	const (
		get   = " GET <bit-type> <bit-offset>"
		write = " [ OVERFLOW WRAP|SAT|FAIL ] SET|INCRBY <bit-type> <bit-offset> " +
			"<int>|<index>|9223372036854775807|-4000000000000000000|-9223372036854775808"
	)
	return g.fromTyped(
		"BITFIELD <key>"+write+" ["+write+get+" ]",
		"BITFIELD|BITFIELD_RO <key> ["+get+" ] ["+write+" ]",
		"GET <key>",
	)
}

// Hashes returns a hash command.
func (g *Generator) Hashes() [][]byte {
	return g.fromTyped(
		"HSET|HMSET <key> <value> <value> [ <value> <int> <value> <value> ]",
		"HSETNX <key> <value> <value>",
		"HGET|HEXISTS|HSTRLEN <key> <value>",
		"HMGET|HDEL <key> <value> [ <value> <value> ]",
		"HGETALL|HKEYS|HVALS|HLEN <key>",
		"HINCRBY <key> <value> <int>",
		"HINCRBYFLOAT <key> <value> <float>|<decimal>",
		"HRANDFIELD <key> [ <index> [ WITHVALUES ] ]",
		"HSCAN <key> 0 [ MATCH *|?|[a-c]|j* ] [ COUNT 1000 ] [ NOVALUES ]",
	)
}

// Sets returns a set command.
func (g *Generator) Sets() [][]byte {
	return g.fromTyped(
		"SADD <key> <value> [ <value> <value> ]",
		"SADD|SREM|SMISMEMBER <key> <value> [ <value> ]",
		"SISMEMBER <key> <value>",
		"SMEMBERS|SCARD <key>",
		"SPOP <key> 0|0|1000",
		"SRANDMEMBER <key> [ <index> ]",
		"SSCAN <key> 0 [ MATCH *|?|[a-c]|j* ] [ COUNT 1000 ]",
	)
}

const rangeOptions = " [ LIMIT <count>|-1 <count>|-1 ] [ WITHSCORES ]"

// SortedSets returns a sorted-set command that does not go by names.
func (g *Generator) SortedSets() [][]byte {
	if g.rng.IntN(4) == 0 {
		return g.fromTyped("ZADD <key> <score> <value> <score> <value> [ <score> <value> <score> <value> ]")
	}
	return g.fromTyped(
		"ZADD <key> [ NX|XX ] [ GT|LT ] [ CH ] [ INCR ] <score> <value> [ <score> <value> ]",
		"ZADD <key> [ NX|XX|GT|LT ] [ XX|GT|LT|CH|INCR ] <score> <value>",
		"ZINCRBY <key> <score> <value>",
		"ZREM|ZMSCORE <key> <value> [ <value> ]",
		"ZSCORE <key> <value>",
		"ZCARD <key>",
		"ZRANK|ZREVRANK <key> <value> [ WITHSCORE ]",
		"ZCOUNT|ZREMRANGEBYSCORE <key> <bound> <bound>",
		"ZRANGE|ZREVRANGE <key> <index> <index> [ WITHSCORES ] [ REV ]",
		"ZRANGE <key> 0 -1"+rangeOptions,
		"ZRANGE <key> <bound> <bound> BYSCORE [ REV ]"+rangeOptions,
		"ZRANGEBYSCORE|ZREVRANGEBYSCORE <key> <bound> <bound>"+rangeOptions,
		"ZREMRANGEBYRANK <key> <index> <index>",
		"ZPOPMIN|ZPOPMAX <key> [ <count> ]",
		"BZPOPMIN|BZPOPMAX <key> [ <key> ] <timeout>",
		"ZRANDMEMBER <key> [ <index> [ WITHSCORES ] ]",
		"ZSCAN <key> 0 [ MATCH *|?|[a-c]|j* ] [ COUNT 1000 ]",
	)
}

// SortedSetsByName returns a sorted-set command that goes by names. Those are
// defined only while all scores are equal, so Next leaves this family out.
func (g *Generator) SortedSetsByName() [][]byte {
	const ends = " <key> <name-bound>|<name-bound>|-|+ <name-bound>|<name-bound>|-|+"
	if g.rng.IntN(3) == 0 {
		return g.fill("ZADD <key> 0 <value> 0 <value>")
	}
	return g.fromTyped(
		"ZLEXCOUNT|ZREMRANGEBYLEX"+ends,
		"ZRANGEBYLEX|ZREVRANGEBYLEX"+ends+" [ LIMIT <count>|-1 <count>|-1 ]",
		"ZRANGE"+ends+" BYLEX [ REV ]"+rangeOptions,
	)
}

// Streams returns a stream command whose IDs do not come from the clock.
func (g *Generator) Streams() [][]byte {
	const (
		entry = " <id>|<next-id> <value> <value> [ <value> <value> ]"
		end   = " <id>|<open-id>|-|+"
		after = " <id>|0|$|+"
	)
	return g.fromTyped(
		"XADD <key>"+entry,
		"XADD <key> [ NOMKSTREAM ] [ KEEPREF|DELREF|ACKED ]"+entry,
		"XADD <key> MAXLEN|MINID [ = ] <count>"+entry,
		"XADD <key> [ MAXLEN [ ~ ] 1000 ] [ LIMIT <count> ]"+entry,
		"XTRIM <key> MAXLEN|MINID [ = ] <count>|<id> [ LIMIT|MAXLEN <count> ]",
		"XDEL <key> <id> [ <id> <id> ]",
		"XLEN <key>",
		"XRANGE|XREVRANGE <key>"+end+end+" [ COUNT <count> ]",
		"XRANGE <key> - +",
		"XREAD [ COUNT <count> ] [ BLOCK 0|100 ] STREAMS <key>"+after,
		"XREAD [ COUNT <count> ] [ BLOCK 100 ] STREAMS <key> <key>"+after+after,
	)
}
