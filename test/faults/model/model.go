// Package model decides, with Porcupine, whether one Redis server could have
// produced a history. It shares no code with the server.
//
// Each operation becomes one or more steps, which must fit into one sequence:
//
//   - An answered operation is one step between its call and its reply, after
//     those that its connection sent before it. A refused one is none.
//   - An operation of unknown fate has no deadline. That it never ran is the same
//     as its running after the final read.
//   - A pop over keys in several shards sees each earlier key empty at some moment
//     of the call, and pops at another. A null needs all empty at once.
//   - A put-back is a step of its own. It must precede the final read if no client
//     received the elements, and may if History.MayReturn says so.
package model

import (
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"quolist/test/faults/history"
)

// Round is everything that was ever done to some keys.
type Round struct {
	Ops []*history.Op // each connection's in the order sent
	// Final was answered after every fault, and after all put-backs were due.
	Final *history.Op
	// OneShard is set if the keys share a slot, which makes every pop atomic.
	OneShard bool
}

// step is the input of one Porcupine operation.
type step struct {
	text string
	// client and order place the step in its connection's sequence. It needs
	// after to have taken effect, and with order set, counts as that operation.
	client, after, order int
	// idle is set if the step need not happen before the final read, and nothing
	// waits for it. The search then skips it wherever it would change nothing.
	idle bool
	// run changes the store and reports whether the step can happen now.
	run func(s *store) bool
}

// builder turns operations into steps.
type builder struct {
	history  *history.History
	oneShard bool
	// returns picks, of the pops that may have been put back, those to consider.
	returns func(*history.Op) bool
	last    map[int]int // for each connection, its last operation that is in order
	debts   int
	steps   []porcupine.Operation
}

func (b *builder) add(from, to time.Duration, s step) {
	b.steps = append(b.steps, porcupine.Operation{ClientId: s.client, Call: int64(from), Return: int64(to), Input: s})
}

func (b *builder) addOp(op *history.Op, number int, followed bool) {
	s := step{text: op.String(), client: op.Client, after: b.last[op.Client]}
	if b.addUnseenPop(op, s); op.Outcome == history.Refused {
		return
	}
	if op.Outcome != history.Uncertain {
		s.order, b.last[op.Client] = number, number
	}
	s.idle = op.Maybe() && (s.order == 0 || !followed)
	switch {
	case op.Outcome == history.Done:
		b.addAnswered(op, s)
	case op.PopKeys() != nil:
		b.addUndeliveredPop(op, s)
	default:
		s.run = func(st *store) bool { st.execute(op.Request); return true }
		b.add(op.Call, history.Never, s)
	}
}

// addUnseenPop covers a waiter that was served while its router was away. The
// element goes back when the session ends, and the command waits on.
func (b *builder) addUnseenPop(op *history.Op, s step) {
	if b.history.MayHaveMissed(op) {
		s.text, s.idle = "unseen by "+op.String(), true
		b.addUndeliveredPop(op, s)
	}
}

func (b *builder) addAnswered(op *history.Op, s step) {
	request, want := op.Request, op.Reply.String()
	if key, _ := op.Popped(); key != "" && !b.oneShard {
		keys := op.PopKeys()
		for _, earlier := range keys[:max(0, slices.Index(keys, key))] {
			b.add(op.Call, op.Return, step{
				text: earlier + " is empty for " + s.text, client: s.client, after: s.after,
				run: func(st *store) bool { return st.keys[earlier] == nil },
			})
		}
		if slices.Contains(keys, key) {
			request = narrow(request, key)
		}
	}
	id := 0
	if from, may := b.history.MayReturn(op); may && b.returns(op) {
		id = b.addPutBack(from, s)
	}
	s.run = func(st *store) bool {
		got := st.execute(request)
		if id != 0 {
			st.debts[id] = st.taken
		}
		return got == want
	}
	b.add(op.Call, op.Return, s)
}

// addUndeliveredPop adds a pop whose result reached nobody: one step for each key
// that it may have chosen, of which at most one takes anything.
func (b *builder) addUndeliveredPop(op *history.Op, s step) {
	requests := []history.Request{op.Request}
	if !b.oneShard {
		requests = nil
		for _, key := range op.PopKeys() {
			requests = append(requests, narrow(op.Request, key))
		}
	}
	id := b.addPutBack(op.Call, s)
	for _, request := range requests {
		s.run = func(st *store) bool {
			if _, took := st.debts[id]; took {
				return false
			}
			if st.execute(request); st.taken.items != nil {
				st.taken.certain = true
				st.debts[id] = st.taken
			}
			return true
		}
		b.add(op.Call, history.Never, s)
	}
}

// addPutBack adds the step that undoes a pop, and returns the id of its debt.
func (b *builder) addPutBack(from time.Duration, pop step) (id int) {
	b.debts++
	id = b.debts
	b.add(from, history.Never, step{text: "put back " + pop.text, client: pop.client, run: func(st *store) bool {
		d := st.debts[id]
		for _, it := range slices.Backward(d.items) {
			st.push(d.key, d.end, it)
		}
		st.debts[id] = debt{}
		return d.items != nil
	}})
	return id
}

func (b *builder) addFinal(op *history.Op) {
	b.add(op.Call, op.Return, step{text: op.String(), client: op.Client, run: func(st *store) bool {
		for _, d := range st.debts {
			if d.certain {
				return false
			}
		}
		st.over = true
		return st.execute(op.Request) == op.Reply.String()
	}})
}

// narrow returns a plain pop with only one of its keys.
func narrow(r history.Request, key string) history.Request {
	args := r.Commands[0]
	switch last := args[len(args)-1]; {
	case len(r.PopKeys()) == 1:
		return r
	case r.Name() == "LMPOP":
		return history.Args(args[0], "1", key, last)
	default:
		return history.Args(args[0], key, last)
	}
}

func (s *store) execute(r history.Request) string {
	if r.Multi {
		return each(r.Commands, s.apply)
	}
	return s.apply(r.Commands[0])
}

// state is a store that no longer changes.
type state struct {
	store *store
	text  string
}

var hashSeed = maphash.MakeSeed()

var sequential = porcupine.Model{
	Init: func() any { return state{newStore(), newStore().String()} },
	Step: func(before, input, _ any) (bool, any) {
		s, st := input.(step), before.(state).store
		if st.over {
			return true, before
		}
		if st.progress[s.client] < s.after {
			return false, nil
		}
		if st = st.clone(); !s.run(st) || s.idle && st.String() == before.(state).text {
			return false, nil
		}
		if s.order > st.progress[s.client] {
			st.progress[s.client] = s.order
		}
		return true, state{st, st.String()}
	},
	Equal:             func(a, b any) bool { return a.(state).text == b.(state).text },
	Hash:              func(s any) uint64 { return maphash.String(hashSeed, s.(state).text) },
	DescribeOperation: func(input, _ any) string { return input.(step).text },
	DescribeState:     func(s any) string { return s.(state).text },
}

// searchTime bounds the search for one round's order.
const searchTime = time.Minute

func anyPop(*history.Op) bool { return true }

// seenAgain reports whether a later reply has one of the elements that op popped.
func (r Round) seenAgain(op *history.Op) bool {
	_, elements := op.Popped()
	return slices.ContainsFunc(append(slices.Clip(r.Ops), r.Final), func(later *history.Op) bool {
		return later != op && later.Return >= op.Call && slices.ContainsFunc(elements, func(element string) bool {
			return strings.Contains(later.Reply.String(), strconv.Quote(element))
		})
	})
}

func (r Round) steps(h *history.History, returns func(*history.Op) bool) []porcupine.Operation {
	b := builder{history: h, oneShard: r.OneShard, returns: returns, last: map[int]int{}}
	for i, op := range r.Ops {
		b.addOp(op, i+1, slices.ContainsFunc(r.Ops[i+1:], func(later *history.Op) bool { return later.Client == op.Client }))
	}
	b.addFinal(r.Final)
	return b.steps
}

// Check returns an error unless it finds an order that explains the round.
func (r Round) Check(h *history.History) error {
	// Each put-back that may have happened multiplies the search. An order without
	// those that left no trace is just as good a proof, and there nearly always is one.
	if porcupine.CheckOperationsTimeout(sequential, r.steps(h, r.seenAgain), searchTime) == porcupine.Ok {
		return nil
	}
	switch porcupine.CheckOperationsTimeout(sequential, r.steps(h, anyPop), searchTime) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("not linearizable: the round that ends with %s", r.Final)
	default:
		return fmt.Errorf("no order found in %v for the round that ends with %s", searchTime, r.Final)
	}
}

// Visualize writes a web page that shows how far the round can be explained.
func (r Round) Visualize(h *history.History, w io.Writer) error {
	steps, rows := r.steps(h, anyPop), map[int]int{}
	for i, s := range steps {
		if _, ok := rows[s.ClientId]; !ok {
			rows[s.ClientId] = len(rows)
		}
		steps[i].ClientId = rows[s.ClientId]
	}
	_, info := porcupine.CheckOperationsVerbose(sequential, steps, searchTime)
	return porcupine.Visualize(sequential, info, w)
}
