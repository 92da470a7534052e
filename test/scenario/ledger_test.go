package scenario

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"quolist/test/client"
)

// ledger accounts for every element. Producer p pushes "p:0", "p:1", ... on the
// tail of one queue, so anyone who takes from the head sees them in order.
type ledger struct {
	mu       sync.Mutex
	acked    []int // how many pushes of each producer were acknowledged
	received map[element]bool
}

type element struct{ producer, number int }

func newLedger() *ledger { return &ledger{received: map[element]bool{}} }

// producer returns a step that pushes the next depth elements in a pipeline.
func (l *ledger) producer(queue string, depth int) func(*client.Conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id, next := len(l.acked), 0
	l.acked = append(l.acked, 0)
	return func(conn *client.Conn) error {
		pushes := make([][]string, depth)
		for i := range pushes {
			pushes[i] = client.Line("RPUSH %s %d:%d", queue, id, next+i)
		}
		if _, err := pipeline(conn, pushes...); err != nil {
			return err
		}
		next += depth
		l.mu.Lock()
		defer l.mu.Unlock()
		l.acked[id] = next
		return nil
	}
}

// consumer returns a step that waits for one element of any of the queues.
func (l *ledger) consumer(timeout string, queues ...string) func(*client.Conn) error {
	receive := l.receiver()
	return func(conn *client.Conn) error {
		r, err := do(conn, "BLPOP %s %s", strings.Join(queues, " "), timeout)
		if err != nil || r.Null {
			return err
		}
		return receive(r.Elems[1].Text)
	}
}

// receiver returns a function that records what one client takes, and rejects an
// element that anyone has had before or that is out of its producer's order.
func (l *ledger) receiver() func(string) error {
	next := map[int]int{}
	return func(text string) error {
		var e element
		if _, err := fmt.Sscanf(text, "%d:%d", &e.producer, &e.number); err != nil {
			return fmt.Errorf("received %q, which nobody pushed", text)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		switch {
		case l.received[e]:
			return fmt.Errorf("received %s twice", text)
		case e.number < next[e.producer]:
			return fmt.Errorf("received %s after %d:%d", text, e.producer, next[e.producer]-1)
		}
		l.received[e], next[e.producer] = true, e.number+1
		return nil
	}
}

// settle reads what remains in the queues and checks that each acknowledged
// element is accounted for. Up to unanswered more of each producer may exist.
func (l *ledger) settle(t *testing.T, c *client.Tester, unanswered int, queues ...string) {
	t.Helper()
	receive := l.receiver()
	for _, queue := range queues {
		for _, text := range c.Do("LRANGE %s 0 -1", queue).Strings() {
			if err := receive(text); err != nil {
				t.Fatalf("left in %s: %v", queue, err)
			}
		}
	}
	for e := range l.received {
		if e.number >= l.acked[e.producer]+unanswered {
			t.Fatalf("%d:%d exists, but was never sent", e.producer, e.number)
		}
	}
	for producer, acked := range l.acked {
		for number := range acked {
			if !l.received[element{producer, number}] {
				t.Fatalf("%d:%d was acknowledged and is lost (that producer pushed %d)", producer, number, acked)
			}
		}
	}
}
