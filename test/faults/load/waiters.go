package load

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/faults/history"
)

const (
	lineLength = 4
	// lineWait is a waiter's timeout, in seconds. It ends the waits of a line
	// whose push was refused.
	lineWait = 6
	// parkPatience is how long a waiter gets to show as blocked.
	parkPatience = time.Second
)

// Waiters parks clients of every kind on one key, one after another, leaves them
// there for a while, and checks that one push serves them in that order.
type Waiters struct {
	lines journal[line]
}

type line struct {
	waiters []*history.Op // in the order in which they were seen to be blocked
	push    *history.Op
}

// Start implements Workload.
func (w *Waiters) Start(e *Env) {
	number := 0
	e.Loop(150*time.Millisecond, func(random *rand.Rand) {
		number++
		key, own := fmt.Sprint("line", number), split(random)
		e.Go(func() { w.form(e, key, own) })
	})
}

func (w *Waiters) form(e *Env, key string, random *rand.Rand) {
	var waiting sync.WaitGroup
	l, ordered := line{waiters: make([]*history.Op, lineLength)}, true
	push := []string{"RPUSH", key}
	for i := 0; i < lineLength && ordered; i++ {
		m := pick(random, e.members...)
		c, request := e.Client(m), pick(random,
			history.Command("BLPOP %s %d", key, lineWait),
			history.Command("BLPOP %s:idle %[1]s %d", key, lineWait),
			history.Command("BLMOVE %s %[1]s:moved LEFT RIGHT %d", key, lineWait),
		)
		id := c.Do(history.Command("CLIENT ID"))
		waiting.Go(func() {
			defer c.Close()
			l.waiters[i] = c.Do(request)
		})
		ordered = !failed(id) && parks(m, id.Reply.Text)
		push = append(push, fmt.Sprint(i))
	}
	if ordered {
		e.sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
	}
	for range e.members {
		c := e.Client(pick(random, e.members...))
		l.push = c.Do(history.Args(push...))
		if c.Close(); l.push.Outcome != history.Refused {
			break
		}
	}
	if waiting.Wait(); ordered {
		w.lines.add(l)
	}
}

// parks reports whether the client with the given id soon shows as blocked.
func parks(m *cluster.Member, id string) bool {
	conn, err := client.Dial(m.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	conn.Timeout = parkPatience
	for pause := 4 * time.Millisecond; pause < parkPatience; pause *= 2 {
		time.Sleep(pause)
		r, err := conn.Do("CLIENT", "LIST", "ID", id)
		if err != nil || strings.Contains(r.Text, " flags=b ") {
			return err == nil
		}
	}
	return false
}

// Check implements Workload.
func (w *Waiters) Check(e *Env) (violations []error) {
	for _, l := range w.lines.records {
		if !l.fair(e.History) {
			violations = append(violations, fmt.Errorf("waiters were served out of order by %s: %v", l.push, l.waiters))
		}
	}
	return violations
}

// fair judges the waiters that were in line, and linked, when the push came. The
// others may be passed over, which only moves the rest up.
func (l line) fair(h *history.History) bool {
	if failed(l.push) {
		return true
	}
	var served []string
	anyPutBack := false
	for place, op := range l.waiters {
		_, unlinked := h.During(op.Via, history.Unlinked, min(l.push.Call, op.Return), max(l.push.Return, op.Return))
		_, lost := h.During(op.Via, history.Lost, op.Call, op.Return)
		anyPutBack = anyPutBack || lost || failed(op)
		if unlinked || failed(op) || op.Call+lineWait*time.Second < l.push.Return {
			continue
		}
		element := op.Reply.Text
		if _, popped := op.Popped(); popped != nil {
			element = popped[0]
		}
		if op.Reply.Null || element > fmt.Sprint(place) {
			return false
		}
		served = append(served, element)
	}
	// A put-back may hand an early element to a late waiter.
	return anyPutBack || slices.IsSorted(served)
}
