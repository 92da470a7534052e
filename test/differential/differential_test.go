package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
	"quolist/test/redisref"
	"quolist/test/workload"
)

// game is one run of random commands.
type game struct {
	pair
	rival    pair // a client of another node
	keys     []string
	commands *workload.Generator
	random   *rand.Rand
}

// forms are the ways to send commands. The counts keep each to about a second.
var forms = []struct {
	name  string
	turns int
	turn  func(*game)
}{
	{"Alone", 1200, (*game).alone},
	{"Pipeline", 150, (*game).pipeline},
	{"Transaction", 250, (*game).transaction},
	{"Script", 400, (*game).script},
}

func TestRepliesMatchRedis(t *testing.T) {
	redis, seed := redisref.Start(t), proc.Seed(t)
	c := cluster.Start(t, cluster.Options{Routers: 1})
	layouts := []struct {
		name string
		keys []string
	}{
		{"Tagged", []string{"{t}a", "{t}b", "{t}c", "{t}d", "{t}e"}},
		{"Untagged", append(c.Keys("k"), c.Key(1, "twin"), c.Key(2, "\x00binary\r\n"))},
	}
	members, games := c.Members(), 0
	for _, form := range forms {
		for _, layout := range layouts {
			for _, protocol := range []int{2, 3} {
				games++
				t.Run(fmt.Sprintf("%s/%s/RESP%d", form.name, layout.name, protocol), func(t *testing.T) {
					history := new([]string)
					connect := func(through int) pair {
						ours, theirs := client.Connect(t, members[through%len(members)].Addr), client.Connect(t, redis)
						ours.Do("HELLO %d", protocol)
						theirs.Do("HELLO %d", protocol)
						return pair{t, ours.Conn, theirs.Conn, history}
					}
					random := rand.New(rand.NewPCG(seed, uint64(games)))
					g := &game{connect(games), connect(games + 1), layout.keys, workload.New(random.Uint64(), layout.keys), random}
					g.play(form.turns, form.turn)
				})
			}
		}
	}
	c.Verify()
}

func (g *game) play(turns int, turn func(*game)) {
	g.run(words("FLUSHALL"))
	for i := range turns {
		turn(g)
		if i%100 == 99 {
			g.compareContents()
			database := words("SELECT", pick(g, "0", "0", "1", "15"))
			g.run(database)
			g.rival.run(database)
		}
	}
	g.compareContents()
}

func pick[T any](g *game, from ...T) T { return from[g.random.IntN(len(from))] }

// several returns from none to most commands that satisfy ok.
func (g *game) several(most int, ok func(command) bool) []command {
	commands := make([]command, g.random.IntN(most+1))
	for i := range commands {
		commands[i] = g.next(ok)
	}
	return commands
}

func (g *game) next(ok func(command) bool) command {
	for {
		if c := g.commands.Next(); ok(c) {
			return c
		}
	}
}

func anything(command) bool    { return true }
func immediate(c command) bool { return !workload.MayPark(c) }

func (g *game) alone() {
	if c := g.commands.Next(); workload.MayPark(c) {
		g.runBlocking(c)
	} else {
		g.run(c)
	}
}

// pipeline mixes plain commands with those that the router answers itself, with
// transactions and with scripts.
func (g *game) pipeline() {
	commands := []command{g.next(immediate)}
	for _, c := range g.several(40, anything) {
		switch n := g.random.IntN(20); {
		case n == 0 || workload.MayPark(c):
			commands = append(commands, transaction(c)...)
		case n == 1:
			commands = append(commands, words("ECHO", strconv.Itoa(len(commands))), c)
		case n == 2:
			commands = append(commands, g.eval(), c)
		case n == 3:
			commands = append(commands, g.streak()...)
		default:
			commands = append(commands, c)
		}
	}
	g.run(commands...)
}

// streak returns like pushes, which may travel as one.
func (g *game) streak() []command {
	name, key := pick(g, "LPUSH", "RPUSH"), pick(g, g.keys...)
	pushes := make([]command, 2+g.random.IntN(4))
	for i := range pushes {
		pushes[i] = words(name, key, pick(g, "", "a", "b", strings.Repeat("long", 300)))
	}
	return pushes
}

// transaction lets the client or its rival act between WATCH and MULTI.
func (g *game) transaction() {
	if g.random.IntN(2) == 0 {
		g.run(words("WATCH", pick(g, g.keys...), pick(g, g.keys...)))
		for _, c := range g.several(2, immediate) {
			pick(g, g.pair, g.rival).run(c)
		}
	}
	body := g.several(6, anything)
	switch g.random.IntN(16) {
	case 0:
		g.run(slices.Concat([]command{multi}, body, []command{words("DISCARD"), exec})...)
	case 1:
		g.run(slices.Concat([]command{words("UNWATCH")}, transaction(body...))...)
	case 2:
		g.run(slices.Concat([]command{multi, pick(g, multi, words("WATCH", g.keys[0]))}, body, []command{exec})...)
	case 3:
		g.run(transaction(append(body, words("PING"), g.eval())...)...)
	case 4:
		g.run(transaction(append(body, words("SELECT", "1"), g.next(anything), words("SELECT", "0"))...)...)
	default:
		g.run(transaction(body...)...)
	}
}

func (g *game) script() { g.run(g.eval()) }

// eachCommand is the start of a script that runs the commands in ARGV, each of
// which follows its number of words, through the function named call.
const eachCommand = `
local replies, i = {}, 1
while i <= #ARGV do
	local n = tonumber(ARGV[i])
	replies[#replies + 1] = call(unpack(ARGV, i + 1, i + n))
	i = i + n + 1
end
`

// eval returns a script of a few commands, which declares all of its keys, some
// or none. Their replies pass through Lua, so only exact ones can be compared.
func (g *game) eval() command {
	source := pick(g, "", "", "redis.setresp(3) ") +
		"local call = redis." + pick(g, "call", "pcall", "pcall") +
		eachCommand + pick(g, "return replies", "return replies[1]")
	declared := g.keys[:pick(g, len(g.keys), len(g.keys), 1, 0)]
	c := words(append([]string{pick(g, "EVAL", "EVAL", "EVAL", "EVAL_RO"), source, strconv.Itoa(len(declared))}, declared...)...)
	for _, inner := range append(g.several(3, workload.Exact), g.next(workload.Exact)) {
		c = append(append(c, []byte(strconv.Itoa(len(inner)))), inner...)
	}
	return c
}
