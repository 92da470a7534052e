package load

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"quolist/test/faults/history"
	"quolist/test/faults/model"
)

// Hand makes one client's requests in a round. Whatever it makes, the model
// must know.
type Hand struct {
	prefix string
	player int
	random *rand.Rand
	serial int
}

// Templates for Hand.from. A word in capitals with bars is a choice.
var (
	listCommands = []string{
		"RPUSH <list> <new>", "LPUSH <list> <new>", "RPUSH <list> <new> <new>", "LPUSH|RPUSH <list> <new> <new> <new>",
		"LPOP|RPOP <list>", "LPOP <list>", "LPOP|RPOP <list> 2",
		"LMOVE <list> <list> LEFT|RIGHT LEFT|RIGHT", "LMOVE <list> <list> LEFT RIGHT",
		"LLEN <list>", "LRANGE <list> 0 -1", "LRANGE <list> 0 -1", "EXISTS <list> <list>",
	}
	rareListCommands = []string{"DEL <list>", "DEL <list> <list>"}
	// In a pipeline these would overlap the whole of it, and mostly see nothing.
	listWaits = []string{
		"BLPOP|BRPOP <list> 0.02", "BLPOP|BRPOP <list> <list> 0.02", "BLPOP <list> <list> <list> 0.05",
		"LMPOP 2 <list> <list> LEFT|RIGHT", "BLMOVE <list> <list> LEFT|RIGHT LEFT|RIGHT 0.02",
	}
	typeCommands = []string{
		"SET <string> <number>", "GET|INCR <string>", "INCR <string>",
		"MSET <string> <number> <string> <number>", "MGET <string> <string>",
		"HSET|HINCRBY <hash> <field> <number>", "HDEL <hash> <field>", "HMGET <hash> f0 f1",
		"SADD|SREM <set> <field>", "SMISMEMBER <set> f0 f1",
		"ZADD <zset> <number> <new>", "ZADD <zset> <number> <new>", "ZPOPMIN <zset>", "ZRANGE <zset> 0 -1",
		"RPUSH <list> <new> <new>", "LRANGE <list> 0 -1",
		"EVAL <move> 3 <list> <list> <string>", "EVAL <due> 1 <zset> <list>",
	}
	rareTypeCommands = []string{"DEL <string> <hash> <zset>", "EXISTS <string> <hash> <set> <zset>"}
	typeWaits        = []string{"BZPOPMIN <zset> 0.02", "BZPOPMIN <zset> <zset> 0.02", "BLPOP <list> <list> 0.02"}
)

// Lists deals pushes, pops, moves and reads of three lists.
func Lists(h *Hand) []history.Request { return h.deal(listCommands, rareListCommands, listWaits) }

// Types deals commands on strings, hashes, sets and sorted sets, and scripts.
func Types(h *Hand) []history.Request { return h.deal(typeCommands, rareTypeCommands, typeWaits) }

func (h *Hand) deal(common, rare, waits []string) []history.Request {
	one := func() history.Request {
		if h.random.IntN(25) == 0 {
			return h.from(rare)
		}
		return h.from(common)
	}
	switch h.random.IntN(10) {
	case 0, 1:
		return []history.Request{h.from(waits)}
	case 2:
		return []history.Request{history.Multi(one(), pick(h.random, one(), h.from(waits)), one())}
	case 3:
		return []history.Request{one(), one(), one()}
	case 4:
		return []history.Request{one(), history.Multi(one(), one())}
	case 5: // these travel as one op
		pop := h.from([]string{"LPOP|RPOP <list>"})
		return []history.Request{pop, pop}
	default:
		return []history.Request{one()}
	}
}

// keysOfType is how many keys of each type a round has.
var keysOfType = map[string]int{"list": 3, "string": 2, "hash": 1, "set": 1, "zset": 2}

func (h *Hand) key(kind string, i int) string { return fmt.Sprintf("%s:%s%d", h.prefix, kind, i) }

var placeholder = regexp.MustCompile(`^<(\w+)>$`)

func (h *Hand) from(templates []string) history.Request {
	args := strings.Fields(pick(h.random, templates...))
	for i, word := range args {
		if match := placeholder.FindStringSubmatch(word); match != nil {
			args[i] = h.fill(match[1])
		} else {
			args[i] = pick(h.random, strings.Split(word, "|")...)
		}
	}
	return history.Args(args...)
}

func (h *Hand) fill(name string) string {
	switch name {
	case "new":
		h.serial++
		return fmt.Sprintf("%c%d", 'a'+h.player, h.serial)
	case "number":
		return strconv.Itoa(h.random.IntN(1000))
	case "field":
		return pick(h.random, "f0", "f1")
	case "move":
		return model.MoveScript
	case "due":
		return model.DueScript
	default:
		return h.key(name, h.random.IntN(keysOfType[name]))
	}
}

// readAll returns a transaction that reads all of the round's keys.
func (h *Hand) readAll() history.Request {
	var reads []history.Request
	for _, read := range [][2]string{
		{"list", "LRANGE %s 0 -1"}, {"string", "GET %s"}, {"hash", "HMGET %s f0 f1"},
		{"set", "SMISMEMBER %s f0 f1"}, {"zset", "ZRANGE %s 0 -1"},
	} {
		for i := range keysOfType[read[0]] {
			reads = append(reads, history.Command(read[1], h.key(read[0], i)))
		}
	}
	return history.Multi(reads...)
}
