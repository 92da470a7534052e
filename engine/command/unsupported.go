package command

import (
	"slices"
	"strings"
)

// redisOnly names Redis commands for which "unknown" alone would suggest a
// typing mistake. It is consulted only for names that are not in the table.
var redisOnly = strings.Fields(`
	asking bgrewriteaof bgsave debug failover latency lastsave lolwut module
	monitor psync readonly readwrite replconf replicaof save shutdown slaveof
	swapdb sync
	dump migrate move randomkey restore sort sort_ro
	bitcount bitfield_ro bitop bitpos getbit setbit
	delex digest getrange lcs msetex setrange substr
	hexpire hexpireat hexpiretime hgetdel hgetex hpersist hpexpire hpexpireat
	hpexpiretime hpttl hrandfield hsetex httl
	sdiff sdiffstore sinter sintercard sinterstore smove sunion sunionstore
	bzmpop zdiff zdiffstore zinter zintercard zinterstore zmpop zrandmember
	zrangestore zunion zunionstore
	xack xackdel xautoclaim xclaim xdelex xgroup xinfo xpending xreadgroup xsetid
	geoadd geodist geohash geopos georadius georadius_ro georadiusbymember
	georadiusbymember_ro geosearch geosearchstore
	pfadd pfcount pfmerge
	vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrem
	vsetattr vsim
	spublish ssubscribe sunsubscribe
	fcall fcall_ro function
`)

// modulePrefixes start the commands of the modules that ship with Redis.
var modulePrefixes = []string{"bf", "cf", "cms", "ft", "json", "tdigest", "topk", "ts"}

func unsupported(name string) bool {
	if prefix, _, ok := strings.Cut(name, "."); ok {
		return slices.Contains(modulePrefixes, prefix)
	}
	return slices.Contains(redisOnly, name)
}
