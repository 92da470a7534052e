package load

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"quolist/test/faults/history"
	"quolist/test/faults/model"
)

// The search for an order is exponential in the operations that overlap, and one
// of unknown fate overlaps all that follow. So a round is small, has keys of its
// own, and is left by a client at its first failure.
const (
	roundClients = 3
	roundTurns   = 12
	// roundPatience is how long a round that is stuck holds up the next.
	roundPatience = 400 * time.Millisecond
)

// Rounds has a few clients race on a few keys, again and again, and checks each
// round against the sequential model.
type Rounds struct {
	Name     string
	OneShard bool // give a round's keys one hash tag
	// Deal returns what a client sends next, in one write.
	Deal func(*Hand) []history.Request

	played journal[round]
}

type round struct {
	prefix string
	ops    []*history.Op
}

// Start implements Workload.
func (w *Rounds) Start(e *Env) {
	number := 0
	e.Loop(10*time.Millisecond, func(random *rand.Rand) {
		number++
		prefix := fmt.Sprintf("%s%d", w.Name, number)
		if w.OneShard {
			prefix = "{" + prefix + "}"
		}
		own, over := split(random), make(chan struct{})
		e.Go(func() {
			defer close(over)
			w.play(e, prefix, own)
		})
		select {
		case <-over:
		case <-time.After(roundPatience):
		}
	})
}

func (w *Rounds) play(e *Env, prefix string, random *rand.Rand) {
	var ops journal[*history.Op]
	var players sync.WaitGroup
	for player := range roundClients {
		c := e.Client(pick(random, e.members...))
		hand := &Hand{prefix: prefix, player: player, random: split(random)}
		players.Go(func() {
			defer c.Close()
			for range roundTurns {
				time.Sleep(time.Duration(hand.random.IntN(8)) * time.Millisecond)
				sent := c.Pipeline(w.Deal(hand)...)
				if ops.add(sent...); slices.ContainsFunc(sent, failed) {
					return
				}
			}
		})
	}
	players.Wait()
	w.played.add(round{prefix, ops.records})
}

func failed(op *history.Op) bool { return op.Outcome != history.Done }

// Check implements Workload. It stops at the first round that fails, since
// proving that there is no order takes much longer than finding one.
func (w *Rounds) Check(e *Env) []error {
	c := e.Client(e.members[0])
	defer c.Close()
	for rounds := range slices.Chunk(w.played.records, 64) {
		reads := make([]history.Request, len(rounds))
		for i, r := range rounds {
			reads[i] = (&Hand{prefix: r.prefix}).readAll()
		}
		for i, final := range c.Pipeline(reads...) {
			r := model.Round{Ops: rounds[i].ops, Final: final, OneShard: w.OneShard}
			if err := r.Check(e.History); err != nil {
				return []error{err, w.save(e, r)}
			}
		}
	}
	return nil
}

// save keeps the round as text and as a picture, and says where.
func (w *Rounds) save(e *Env, r model.Round) error {
	var text, page bytes.Buffer
	for _, op := range append(r.Ops, r.Final) {
		fmt.Fprintln(&text, op)
	}
	name := "round-" + w.Name
	e.Cluster.Save(name+".txt", text.Bytes())
	if err := r.Visualize(e.History, &page); err != nil {
		return err
	}
	e.Cluster.Save(name+".html", page.Bytes())
	return fmt.Errorf("that round is in %s.txt and %[1]s.html", name)
}
