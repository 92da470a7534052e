package main

import (
	"cmp"
	"slices"
)

// growth is how much more work a job needs at ten times the size.
type growth int

const (
	flat   growth = 1 // or logarithmic
	linear growth = 10
)

// job is one row. A round of it leaves the data as large as it was, unless once is set.
type job struct {
	name  string
	size  int // the smallest n
	needs growth
	fill  template // run first, and not timed
	run   template // one round

	once      bool     // a round uses up the fill
	own       bool     // Redis has nothing like it
	script    string   // its name is $sha
	source    template // fills Redis, whose address is $redis
	subscribe template // subscriptions of an idle connection
	listen    template // what n other connections wait in; a round ends when all have heard
	until     template // a round ends when this replies n
	refusal   string   // an error that is expected
}

func (j job) sizes() [3]int { return [3]int{j.size, 10 * j.size, 100 * j.size} }

// family gives jobs their prefix, and the defaults of base.
func family(base job, jobs ...job) []job {
	for i := range jobs {
		j := &jobs[i]
		j.name, j.size, j.needs = base.name+"/"+j.name, cmp.Or(j.size, base.size, 1000), cmp.Or(j.needs, base.needs, flat)
		j.fill, j.own = cmp.Or(j.fill, base.fill), j.own || base.own
	}
	return jobs
}

func table() []job { return slices.Concat(values(), composites(), policies(), operations()) }

const (
	longList  = "RPUSH $a [$i$v]"
	manyKeys  = "MSET [key$i $v]"
	manyLists = "[RPUSH queue$i $v]"
)

func values() []job {
	return slices.Concat(
		family(job{name: "list", fill: longList},
			job{name: "push-pop", run: "RPUSH $a $v; LPOP $a"},
			job{name: "move", run: "LMOVE $a $a LEFT RIGHT"},
			job{name: "index", run: "LINDEX $a $r"},
			job{name: "range-10", run: "LRANGE $a $r $s"},
			job{name: "set", run: "LSET $a $r $v"},
			job{name: "push-trim", run: "LPUSH $a $v; LTRIM $a 0 $n"},
			job{name: "range-all", needs: linear, run: "LRANGE $a 0 -1"},
			job{name: "pos", needs: linear, run: "LPOS $a $n$v"},
			job{name: "insert-rem", needs: linear, run: "LINSERT $a BEFORE $n$v new; LREM $a 1 new"},
			job{name: "rem-half", needs: linear, once: true, fill: "RPUSH $a [$i $v]", run: "LREM $a 0 $v"},
			job{name: "push-pop-all", needs: linear, run: "RPUSH $a [$v]; LPOP $a $n"},
		),
		family(job{name: "string", fill: "SETRANGE $a ${n}00 x"},
			job{name: "range", run: "SETRANGE $a ${r}00 $v; GETRANGE $a ${r}00 ${s}00"},
			job{name: "append", run: "APPEND $a x"},
			job{name: "bitfield", run: "BITFIELD $a INCRBY u8 #${r}00 1"},
			job{name: "get", needs: linear, run: "GET $a"},
			job{name: "set-get", fill: "MSET [{$a}$i $v]", run: "SET {$a}$r $v; GET {$a}$r"},
			job{name: "incr", fill: "MSET [{$a}$i 0]", run: "INCR {$a}$r"},
			job{name: "incr-float", fill: "MSET [{$a}$i 0.5]", run: "INCRBYFLOAT {$a}$r 0.1"},
		),
		family(job{name: "hash", fill: "HSET $a [f$i $i]"},
			job{name: "get", run: "HGET $a f$r"},
			job{name: "get-small", size: 5, run: "HGET $a f$n"},
			job{name: "del-set", run: "HDEL $a f$r; HSET $a f$r 1; HINCRBY $a f$r 1"},
			job{name: "scan", run: "HSCAN $a 0 COUNT 10"},
			job{name: "random", run: "HRANDFIELD $a 10"},
			job{name: "get-all", needs: linear, run: "HGETALL $a"},
			job{name: "build", size: 500, needs: linear, run: "DEL $a; HSET $a [f$i $i]"},
		),
		family(job{name: "set", fill: "SADD $a [m$i]"},
			job{name: "is-member", run: "SISMEMBER $a m$r"},
			job{name: "pop-add", run: "SPOP $a; SADD $a new$u"},
			job{name: "members", needs: linear, run: "SMEMBERS $a"},
			job{name: "pop-all", needs: linear, once: true, run: "SPOP $a $n"},
			job{name: "build", size: 500, needs: linear, run: "DEL $a; SADD $a [m$i]"},
		),
		family(job{name: "zset", fill: "ZADD $a [$i m$i]"},
			job{name: "incr", run: "ZINCRBY $a 7 m$r"},
			job{name: "rank", run: "ZRANK $a m$r"},
			job{name: "count", run: "ZCOUNT $a $r $s"},
			job{name: "by-score-10", run: "ZRANGE $a $r +inf BYSCORE LIMIT 0 10"},
			job{name: "pop-add", run: "ZPOPMIN $a; ZADD $a $n$u new$u"},
			job{name: "range-all", needs: linear, run: "ZRANGE $a 0 -1 WITHSCORES"},
			job{name: "rem-half", needs: linear, once: true, fill: "ZADD $a [$i m$i -$i n$i]", run: "ZREMRANGEBYSCORE $a -inf 0"},
			job{name: "build", size: 500, needs: linear, run: "DEL $a; ZADD $a [$i m$i]"},
		),
		family(job{name: "stream", size: 300, fill: "[XADD $a $i f $v]"},
			job{name: "add-trim", run: "XADD $a MAXLEN $n * f $v"},
			job{name: "range-10", run: "XRANGE $a $r + COUNT 10"},
			job{name: "read-10", run: "XREAD COUNT 10 STREAMS $a $r"},
			job{name: "range-all", needs: linear, run: "XRANGE $a - +"},
			job{name: "trim-all", needs: linear, once: true, run: "XTRIM $a MAXLEN 1"},
		),
		family(job{name: "keys", size: 500, fill: manyKeys},
			job{name: "expire", fill: "MSET [{$a}$i $v]", run: "EXPIRE {$a}$r 1000$r; TTL {$a}$r"},
			job{name: "rename", fill: longList, run: "RENAME $a {$a}2; RENAME {$a}2 $a"},
			job{name: "scan", run: "SCAN 0 COUNT 10"},
			job{name: "dbsize", run: "DBSIZE"},
			job{name: "info", run: "INFO"},
			job{name: "keys", needs: linear, run: "KEYS key1*"},
			job{name: "flush", needs: linear, once: true, run: "FLUSHALL"},
			job{name: "expiry", size: 100, needs: linear, once: true, run: "[SET {$a}$i $v PX 1]", until: "DBSIZE", own: true},
		),
	)
}

// composites are the jobs that take more than one shard or connection.
func composites() []job {
	const eval = "EVALSHA $sha 1 $a $n"
	return slices.Concat(
		family(job{name: "script", size: 100, needs: linear},
			job{name: "start", size: 100, needs: flat, fill: manyKeys, run: eval, script: "return 1"},
			job{name: "push-pop", size: 1000, needs: flat, fill: longList, run: eval,
				script: "redis.call('RPUSH', KEYS[1], ARGV[1]) return redis.call('LPOP', KEYS[1])"},
			job{name: "calls", size: 10, run: eval, script: "for i = 1, ARGV[1] do redis.call('INCR', KEYS[1]) end"},
			job{name: "loop", run: eval, script: "local x = 0 for i = 1, ARGV[1] do x = x + i % 7 end return x"},
			job{name: "table", run: eval,
				script: "local t = {} for i = 1, ARGV[1] do t[#t+1] = 'job:' .. i end table.sort(t) return #table.concat(t)"},
			job{name: "json", run: eval,
				script: "local t = {} for i = 1, ARGV[1] do t[i] = {id = i, name = 'job'} end return #cjson.decode(cjson.encode(t))"},
			job{name: "reply", fill: longList, run: eval, script: "return redis.call('LRANGE', KEYS[1], 0, -1)"},
		),
		family(job{name: "cross", size: 100, needs: linear, fill: manyKeys},
			job{name: "move", size: 1000, needs: flat, fill: longList, run: "LMOVE $a $b LEFT RIGHT; LMOVE $b $a LEFT RIGHT"},
			job{name: "pop", size: 1000, needs: flat, fill: longList, run: "RPUSH $a $v; BLPOP $b $a 0"},
			job{name: "move-all", own: true, fill: longList, run: "LMOVEM $a $b LEFT RIGHT COUNT $n BULK; LMOVEM $b $a LEFT RIGHT COUNT $n BULK"},
			job{name: "rename", size: 1000, fill: longList, run: "RENAME $a $b; RENAME $b $a"},
			job{name: "copy", size: 1000, fill: "ZADD $a [$i m$i]", run: "COPY $a $b REPLACE"},
			job{name: "mget", run: "MGET [key$i]"},
			job{name: "mset", run: manyKeys},
			job{name: "del-msetnx", run: "DEL [key$i]; MSETNX [key$i $v]"},
			job{name: "pipeline", run: "[SET key$i $v]"},
			job{name: "multi", run: "MULTI; [SET key$i $v]; EXEC"},
			job{name: "watch", size: 30, run: "WATCH [key$i]; MULTI; SET $a 1; EXEC"},
			job{name: "xread", size: 10, fill: "[XADD s$i 1 f $v]", run: "XREAD STREAMS [s$i] $zeros"},
		),
		family(job{name: "pubsub", size: 30},
			job{name: "channels", subscribe: "SUBSCRIBE [channel$i]", run: "PUBLISH other $v"},
			job{name: "patterns", needs: linear, subscribe: "PSUBSCRIBE [channel$i:*]", run: "PUBLISH other $v"},
			job{name: "numpat", subscribe: "PSUBSCRIBE [channel$i:*]", run: "PUBSUB NUMPAT"},
			job{name: "list", needs: linear, subscribe: "SUBSCRIBE [channel$i]", run: "PUBSUB CHANNELS channel1?"},
			job{name: "subscribe", size: 3, needs: linear, run: "SUBSCRIBE [channel$i]; UNSUBSCRIBE [channel$i]"},
			job{name: "fan-out", size: 10, needs: linear, listen: "SUBSCRIBE channel", run: "PUBLISH channel $v"},
		),
		family(job{name: "waiters", size: 10, needs: linear},
			job{name: "one-key", listen: "BLPOP $a 0", run: "RPUSH $a [$v]"},
			job{name: "own-keys", listen: "BLPOP queue$i 0", run: manyLists},
			job{name: "two-shards", listen: "BLPOP $b $a 0", run: "RPUSH $a [$v]"},
			job{name: "cross-move", listen: "BLMOVE $a $b LEFT RIGHT 0", run: "RPUSH $a [$v]"},
			job{name: "zset", listen: "BZPOPMIN $a 0", run: "ZADD $a [$i m$i]"},
			job{name: "stream", once: true, listen: "XREAD BLOCK 0 STREAMS $a 0", run: "XADD $a * f $v"},
		),
	)
}

func policies() []job {
	const (
		reclaiming = "QPOLICY SET *working RECLAIM-AFTER 3600000;" + longList
		near       = reclaiming + "; LMOVEM $a {$a}working LEFT RIGHT COUNT $n BULK"
		far        = reclaiming + "; LMOVEM $a {$b}working LEFT RIGHT COUNT $n BULK"
		overdue    = "QPOLICY SET *working RECLAIM-AFTER 1"
	)
	return family(job{name: "policy", own: true},
		job{name: "delay", size: 300, needs: linear, once: true, fill: "QPUSH $a RIGHT DELAY 3600000 ELEMENTS [$v]", run: "[QPUSH $a RIGHT DELAY 10000$i ELEMENTS $v]"},
		job{name: "come-due", needs: linear, once: true, run: "QPUSH $a RIGHT DELAY 1 ELEMENTS [$v]", until: "LLEN $a"},
		job{name: "dedupe", size: 300, needs: linear, once: true, run: "[QPUSH $a RIGHT ID $i ELEMENTS x]; [QPUSH $a RIGHT ID $i ELEMENTS x]"},
		job{name: "cap", fill: longList + "; QPOLICY SET $a MAX-LENGTH $n", run: "RPUSH $a $v", refusal: "QFULL"},
		job{name: "many-policies", size: 5, fill: "[QPOLICY SET queue$i:* MAX-LENGTH 1]; RPUSH $a $v", run: "RPUSH $a $v; LPOP $a"},
		job{name: "take-ack", fill: near, run: "RPUSH $a new; LMOVE $a {$a}working LEFT LEFT; LREM {$a}working 1 new"},
		job{name: "touch-in-turn", size: 100, needs: linear, once: true, fill: near, run: "[QTOUCH {$a}working $i$v]"},
		job{name: "touch-random", fill: near, run: "QTOUCH {$a}working $r$v"},
		job{name: "pending-10", fill: near, run: "QPENDING {$a}working COUNT 10"},
		job{name: "reclaim", size: 300, needs: linear, once: true, fill: near, run: overdue, until: "LLEN $a"},
		job{name: "reclaim-cross", size: 300, needs: linear, once: true, fill: far, run: overdue, until: "LLEN $a"},
		job{name: "dead-letter", size: 300, needs: linear, once: true, fill: near, run: overdue + " MAX-DELIVERIES 1 DEAD-LETTER $b", until: "LLEN $b"},
		job{name: "redrive", needs: linear, once: true, fill: longList, run: "quolistctl queue redrive $a $b", until: "LLEN $b"},
	)
}

func operations() []job {
	const (
		save         = "quolistctl backup save $file"
		restore      = "quolistctl backup restore $file"
		load         = "quolistctl import redis://$redis"
		thereAndBack = "quolistctl slot move $slots --to 2 --yes; quolistctl slot move $slots --to 1 --yes"
	)
	return family(job{name: "ops", own: true, needs: linear},
		job{name: "status", needs: flat, fill: manyLists, run: "quolistctl status"},
		job{name: "queue-list", fill: manyLists, run: "quolistctl queue list --window 1ms"},
		job{name: "queue-peek", needs: flat, fill: longList, run: "quolistctl queue peek $a"},
		job{name: "metrics", fill: manyLists, run: "/metrics"},
		job{name: "status-page", fill: manyLists, run: "/status.json"},
		job{name: "verify", fill: manyKeys, run: "quolistctl shard verify"},
		job{name: "backup-keys", fill: manyKeys, run: save},
		job{name: "backup-list", fill: longList, run: save},
		job{name: "restore-keys", once: true, fill: manyKeys + ";" + save + "; FLUSHALL", run: restore, until: "DBSIZE"},
		job{name: "restore-list", once: true, fill: longList + ";" + save + "; FLUSHALL", run: restore, until: "LLEN $a"},
		job{name: "import-keys", size: 300, once: true, source: manyKeys, run: load, until: "DBSIZE"},
		job{name: "import-lists", size: 100, once: true, source: manyLists, run: load, until: "DBSIZE"},
		job{name: "import-list", once: true, source: longList, run: load, until: "LLEN $a"},
		job{name: "import-streams", size: 3, once: true, source: "[XADD s$i 1 f $v]", run: load, until: "DBSIZE"},
		job{name: "slot-move-keys", fill: manyKeys, run: thereAndBack},
		job{name: "slot-move-list", fill: longList, run: thereAndBack},
	)
}
