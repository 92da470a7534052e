package scenario

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// steps are the coordinator's fault points, in the order in which it meets them.
var steps = []string{"txn-received", "txn-held", "txn-planned", "txn-committed", "txn-applied"}

const moveScript = `local v = redis.call('LPOP', KEYS[1]) if v then redis.call('RPUSH', KEYS[2], v) end return v`

// economy is a fixed set of tokens that circulate among lists on every shard.
type economy struct {
	t      *testing.T
	lists  []string
	tokens []string
	random *rand.Rand
}

func newEconomy(t *testing.T, c *cluster.Cluster) *economy {
	e := &economy{t: t, lists: slices.Concat(c.Keys("a"), c.Keys("b")), random: rand.New(rand.NewPCG(proc.Seed(t), 0))}
	for i := range 3 * len(e.lists) {
		e.tokens = append(e.tokens, strconv.Itoa(100+i))
	}
	c.Nodes[0].Connect().Pipeline(append([]string{"RPUSH", e.lists[0]}, e.tokens...))
	return e
}

// mover returns a step that moves tokens in one of the atomic ways.
func (e *economy) mover() func(*client.Conn) error {
	random := rand.New(rand.NewPCG(e.random.Uint64(), 0))
	return func(conn *client.Conn) error {
		list := func() string { return e.lists[random.IntN(len(e.lists))] }
		move := func() []string { return client.Line("LMOVE %s %s LEFT RIGHT", list(), list()) }
		ways := [][][]string{
			{move()},
			{move(), move(), move()},
			{{"MULTI"}, move(), move(), {"EXEC"}},
			{client.Line("BLMOVE %s %s RIGHT LEFT 0.02", list(), list())},
			{client.Line("LMOVEM %s %s LEFT RIGHT COUNT 2 BULK", list(), list())},
			{{"EVAL", moveScript, "2", list(), list()}},
			{{"EVAL", "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAMENX', KEYS[1], KEYS[2]) end", "2", list(), list()}},
		}
		_, err := pipeline(conn, ways[random.IntN(len(ways))]...)
		return err
	}
}

// atOnce runs a command, which has %s for its key, on every list in one MULTI.
func (e *economy) atOnce(conn *client.Conn, format string) ([]client.Reply, error) {
	commands := [][]string{{"MULTI"}}
	for _, list := range e.lists {
		commands = append(commands, client.Line(format, list))
	}
	r, err := pipeline(conn, append(commands, []string{"EXEC"})...)
	return r.Elems, err
}

// audit is a step that counts the tokens.
func (e *economy) audit(conn *client.Conn) error {
	lengths, err := e.atOnce(conn, "LLEN %s")
	sum := 0
	for _, length := range lengths {
		sum += int(length.Int)
	}
	if err == nil && sum != len(e.tokens) {
		return fmt.Errorf("the lengths %v add up to %d, not %d", lengths, sum, len(e.tokens))
	}
	return err
}

// settle checks that each token exists once, and that no list is still held.
func (e *economy) settle(conn *client.Tester) {
	e.t.Helper()
	lists, err := e.atOnce(conn.Conn, "LRANGE %s 0 -1")
	var found []string
	for _, list := range lists {
		found = append(found, list.Strings()...)
	}
	if slices.Sort(found); err != nil || !slices.Equal(found, e.tokens) {
		e.t.Fatalf("found %v, %v; want %v", found, err, e.tokens)
	}
	for _, list := range e.lists {
		conn.Do("LMOVE %s %[1]s LEFT RIGHT", list)
	}
}

// circulate starts movers and auditors on every process. Those on the first
// router, which no test kills, must never see an error.
func (e *economy) circulate(c *cluster.Cluster) *crowd {
	clients := newCrowd(e.t)
	for _, m := range c.Members() {
		loop := clients.loopThroughFaults
		if m == c.Routers[0] {
			loop = clients.loop
		}
		loop(m, e.mover())
		loop(m, e.mover())
		loop(m, e.audit)
	}
	return clients
}

func TestTokensAreConservedWhileNodesAndRoutersAreKilled(t *testing.T) {
	c, router := start(t, cluster.Options{Routers: 2})
	e := newEconomy(t, c)
	clients := e.circulate(c)
	victims := append(slices.Clone(c.Nodes), c.Routers[1], c.Routers[1])
	e.random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for _, victim := range victims {
		clients.advance(20)
		victim.Kill()
		clients.advance(20)
		c.StartAll()
	}
	clients.stop()
	e.settle(router.Connect())
	c.Verify()
}

func TestTokensAreConservedWhenTheCoordinatorDiesAtEachStep(t *testing.T) {
	c, router := start(t, cluster.Options{Faults: true})
	e := newEconomy(t, c)
	clients := e.circulate(c)
	for _, step := range steps {
		clients.advance(10)
		coordinator := c.Leader(0)
		coordinator.CrashAt(step)
		coordinator.WaitExit()
		clients.advance(10)
		c.StartAll()
	}
	clients.stop()
	e.settle(router.Connect())
	c.Verify()
}

func TestCrossShardWorkRunsOnceWhenTheCoordinatorDiesAtEachStep(t *testing.T) {
	for _, step := range steps {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			c, router := start(t, cluster.Options{Faults: true})
			keys, conn := c.Keys("q"), router.Connect()
			from, to := keys[0], keys[1]
			conn.Do("RPUSH %s a b c d", from)
			for _, work := range []struct {
				commands [][]string
				reply    string
			}{
				{[][]string{{"LMOVE", from, to, "LEFT", "RIGHT"}}, `"a"`},
				{[][]string{{"EVAL", moveScript, "2", from, to}}, `"b"`},
				{[][]string{{"MULTI"}, {"LPOP", from}, {"RPUSH", to, "x"}, {"EXEC"}}, `["c" 3]`},
			} {
				coordinator := c.Leader(0)
				coordinator.CrashAt(step)
				if r, err := pipeline(conn.Conn, work.commands...); err != nil || r.String() != work.reply {
					t.Fatalf("%q: got %s, %v; want %s", work.commands, r, err, work.reply)
				}
				coordinator.WaitExit()
				c.StartAll()
			}
			conn.Send("LPOP %s 9", from).Want(`["d"]`)
			conn.Send("LPOP %s 9", to).Want(`["a" "b" "x"]`)
			c.Verify()
		})
	}
}
