package load

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"quolist/test/faults/history"
)

// Ledger runs queues as applications do, with producers and consumers on every
// process, and accounts for each element.
type Ledger struct {
	queues, done []string
	ops          journal[*history.Op]
}

// Start implements Workload.
func (w *Ledger) Start(e *Env) {
	w.queues, w.done = e.Cluster.Keys("queue"), e.Cluster.Keys("done")
	for _, m := range e.members {
		serial := 0
		e.LoopOn(m, 15*time.Millisecond, func(c *history.Client, random *rand.Rand) {
			pushes := make([]history.Request, 1+random.IntN(4))
			for i := range pushes {
				serial++
				pushes[i] = history.Command("RPUSH %s %s-%d", pick(random, w.queues...), m.Name, serial)
			}
			w.ops.add(c.Pipeline(pushes...)...)
		})
		for range 2 {
			e.LoopOn(m, 5*time.Millisecond, func(c *history.Client, random *rand.Rand) {
				if random.IntN(8) == 0 { // these travel as one op
					pop := history.Command("LPOP %s", pick(random, w.queues...))
					w.ops.add(c.Pipeline(pop, pop, pop)...)
					return
				}
				w.ops.add(c.Do(pick(random,
					history.Command("BLPOP %s 0.3", strings.Join(w.queues, " ")),
					history.Command("BLPOP %s 0.1", pick(random, w.queues...)),
					history.Command("LPOP %s 3", pick(random, w.queues...)),
					history.Command("BLMOVE %s %s LEFT RIGHT 0.1", pick(random, w.queues...), pick(random, w.done...)),
				)))
			})
		}
	}
}

// account is all that is known of one element.
type account struct {
	push      *history.Op
	sightings []*history.Op // pops and final reads
	returns   int           // how many of those pops may have been undone
	moves     []*history.Op
}

// Check implements Workload.
func (w *Ledger) Check(e *Env) []error {
	c := e.Client(e.members[0])
	defer c.Close()
	ops := w.ops.records
	for _, key := range slices.Concat(w.queues, w.done) {
		ops = append(ops, c.Do(history.Command("LRANGE %s 0 -1", key)))
	}
	return audit(e.History, ops)
}

// audit checks pushes of unique elements against the pops, moves and final
// reads that saw them. An element is moved at most once, and never popped after.
func audit(h *history.History, ops []*history.Op) (violations []error) {
	accounts := map[string]*account{}
	of := func(element string) *account {
		if accounts[element] == nil {
			accounts[element] = &account{}
		}
		return accounts[element]
	}
	unseenMoves := map[string]int{} // by destination: how many more it may hold
	for _, op := range ops {
		args := op.Commands[0]
		_, elements := op.Popped()
		switch op.Name() {
		case "RPUSH":
			of(args[2]).push = op
		case "LRANGE":
			elements = op.Reply.Strings()
		case "BLMOVE":
			if op.Outcome == history.Done && !op.Reply.Null {
				of(op.Reply.Text).moves = append(of(op.Reply.Text).moves, op)
			}
			unseenMoves[args[2]] += count(op.Maybe())
		}
		_, mayReturn := h.MayReturn(op)
		for _, element := range elements {
			a := of(element)
			a.sightings, a.returns = append(a.sightings, op), a.returns+count(mayReturn)
		}
	}

	for _, element := range slices.Sorted(maps.Keys(accounts)) {
		a := accounts[element]
		if problem := a.problem(unseenMoves); problem != "" {
			violations = append(violations, fmt.Errorf("%s %s: pushed by %v, moved by %v, seen by %v",
				element, problem, a.push, a.moves, a.sightings))
		}
	}
	return violations
}

func (a *account) problem(unseenMoves map[string]int) string {
	seen, restsIn := len(a.sightings), ""
	if seen > 0 && a.sightings[seen-1].Name() == "LRANGE" {
		restsIn = a.sightings[seen-1].Commands[0][1]
	}
	spare, isDestination := unseenMoves[restsIn]
	switch {
	case a.push == nil:
		return "was never pushed"
	case a.push.Outcome == history.Refused && seen > 0:
		return "was refused but exists"
	case a.push.Outcome == history.Done && seen == 0:
		return "was acknowledged and is lost"
	case seen > 1+a.returns || len(a.moves) > 1:
		return "is duplicated"
	case len(a.moves) == 1 && restsIn != a.moves[0].Commands[0][2]:
		return "did not stay moved"
	case len(a.moves) == 0 && isDestination:
		if unseenMoves[restsIn]--; spare <= 0 {
			return "was moved, and no client was told that it might be"
		}
	}
	return ""
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
