package load

import (
	"fmt"
	"math/rand/v2"
	"time"

	"quolist/test/faults/history"
)

// Protocols has RESP2 and RESP3 clients pipeline values of their own through
// every process. Each must get its own replies, byte for byte in its protocol.
type Protocols struct {
	violations journal[error]
}

// Start implements Workload.
func (w *Protocols) Start(e *Env) {
	for _, m := range e.members {
		for _, version := range []int{2, 3} {
			serial, greeted := 0, false
			e.LoopOn(m, 60*time.Millisecond, func(c *history.Client, _ *rand.Rand) {
				if !greeted || !c.Connected() {
					greeted = !failed(c.Do(history.Command("HELLO %d", version)))
					return
				}
				serial++
				w.exchange(c, version, fmt.Sprintf("resp%d-%s-%d", version, m.Name, serial))
			})
		}
	}
}

func (w *Protocols) exchange(c *history.Client, version int, own string) {
	bulk := fmt.Sprintf("$%d\r\n%s\r\n", len(own), own)
	pair, null := "*2\r\n", "$-1\r\n"
	if version == 3 {
		pair, null = "%1\r\n", "_\r\n"
	}
	want := []string{":1\r\n", ":1\r\n", bulk, pair + bulk + bulk, "*1\r\n" + bulk, null, ":2\r\n"}
	ops := c.Pipeline(
		history.Command("HSET %s:hash %[1]s %[1]s", own),
		history.Command("RPUSH %s:list %[1]s", own),
		history.Command("ECHO %s", own),
		history.Command("HGETALL %s:hash", own),
		history.Command("LRANGE %s:list 0 -1", own),
		history.Command("GET %s:none", own),
		history.Command("DEL %s:hash %[1]s:list", own),
	)
	for i, op := range ops {
		if failed(op) {
			return // what follows may find its keys missing
		}
		if op.Reply.Raw != want[i] {
			w.violations.add(fmt.Errorf("got %q, want %q: %s", op.Reply.Raw, want[i], op))
		}
	}
}

// Check implements Workload.
func (w *Protocols) Check(*Env) []error { return w.violations.records }
