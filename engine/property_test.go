package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"quolist/engine/resp"
	"quolist/engine/wire"
)

// crowd is clients that push, pop, move, park, hang up and lose their routers at
// random, with a ledger of every element.
type crowd struct {
	*bench
	random    *rand.Rand
	state     map[string]wire.EventKind // of a busy client's run; Run's kind is 0
	unwritten map[string][]string       // popped, by client, and not yet confirmed
	moving    map[string]bool
	pushed    []string
	delivered []string
}

var crowdKeys = []string{"a", "b", "c"}

func (c *crowd) key() string { return crowdKeys[c.random.IntN(len(crowdKeys))] }

func elements(values []resp.Value) (found []string) {
	for _, v := range values {
		if found = append(found, elements(v.Elems)...); v.Kind == '$' && v.Str[0] == 'e' {
			found = append(found, string(v.Str))
		}
	}
	return found
}

func (c *crowd) observe() {
	for _, o := range c.take() {
		switch o.event.Kind {
		case wire.Parked, wire.Offered:
			c.state[o.client] = o.event.Kind
		default:
			delete(c.state, o.client)
			if popped := elements(o.replies()); len(popped) > 0 && !c.moving[o.client] {
				c.unwritten[o.client] = popped
			}
		}
	}
}

func (c *crowd) act(client string) {
	state, busy := c.state[client]
	choice := c.random.IntN(8)
	switch {
	case c.unwritten[client] != nil:
		written := min(choice, 1)
		if written == 1 {
			c.delivered = append(c.delivered, c.unwritten[client]...)
		}
		delete(c.unwritten, client)
		c.do(fmt.Sprintf("%s: wrote %d", client, written))
	case busy && choice == 0:
		c.do(client + ": cancel")
	case state == wire.Offered:
		c.do(client + []string{": renew", ": accept"}[min(choice-1, 1)])
	case busy:
	case choice < 2:
		element := fmt.Sprintf("e%d", len(c.pushed))
		c.pushed = append(c.pushed, element)
		c.state["producer"+element] = 0
		c.do(fmt.Sprintf("producer%s: RPUSH %s %s", element, c.key(), element))
	default:
		line := fmt.Sprintf([]string{
			"BLPOP %s %s 0", "remote BRPOP %s %s 0", "remote BLMPOP 0 2 %s %s LEFT COUNT 2",
			"LMPOP 2 %s %s RIGHT COUNT 3", "probe BLPOP %s %s 0", "BLMOVE %s %s LEFT RIGHT 0",
		}[choice-2], c.key(), c.key())
		c.state[client], c.moving[client] = 0, strings.HasPrefix(line, "BLMOVE")
		c.do(client + ": " + line)
	}
}

// expire ends a router's session: what its clients have not confirmed goes back.
func (c *crowd) expire(router string) {
	c.do("expire " + router)
	c.do("reopen " + router)
	for i := range 4 {
		client := fmt.Sprintf("c%d@%s", i, router)
		delete(c.state, client)
		delete(c.unwritten, client)
	}
}

func (c *crowd) disturb(router string) {
	switch c.random.IntN(10) {
	case 0:
		c.expire(router)
	case 1:
		c.do("detach " + router)
	case 2, 3:
		c.do("attach " + router)
	case 4, 5:
		c.do("hold " + c.key())
	case 6:
		c.do("resend " + router)
	default:
		c.do("release")
	}
}

func TestNoElementIsLostOrRepeated(t *testing.T) {
	for seed := range uint64(25) {
		c := &crowd{
			bench: newBench(t), random: rand.New(rand.NewPCG(seed, 0)),
			state: map[string]wire.EventKind{}, unwritten: map[string][]string{}, moving: map[string]bool{},
		}
		for range 500 {
			router := []string{"x", "y"}[c.random.IntN(2)]
			if c.random.IntN(6) == 0 {
				c.disturb(router)
			} else {
				c.act(fmt.Sprintf("c%d@%s", c.random.IntN(4), router))
			}
			c.observe()
		}
		for _, router := range c.routerNames() {
			if router != "1" { // the producers'
				c.expire(router)
			}
		}
		c.do("release")
		c.take()
		c.do("end: LRANGE a 0 -1; LRANGE b 0 -1; LRANGE c 0 -1")
		found := slices.Concat(c.delivered, elements(c.take()[0].replies()))
		slices.Sort(found)
		if slices.Sort(c.pushed); !slices.Equal(found, c.pushed) {
			t.Fatalf("seed %d: pushed %v, but delivered or kept %v", seed, c.pushed, found)
		}
		if waiters := c.shard.Stats().Waiters; waiters != 0 {
			t.Fatalf("seed %d: %d waiters outlived their sessions", seed, waiters)
		}
	}
}
