package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"quolist/engine"
	"quolist/engine/command"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/span"
	"quolist/engine/wire"
	"quolist/raft/link"
)

// unheldError abandons a transaction that reached for what the epoch does not hold.
type unheldError struct{ shard slot.Shard }

func (e *unheldError) Error() string { return fmt.Sprintf("a key on shard %d is not held", e.shard) }

// errWaitersFirst leaves a command for the next epoch, so that waiters are served first.
var errWaitersFirst = errors.New("an earlier command has woken a waiter")

// reach checks that a call may run, and returns its shard's part.
func (e *epoch) reach(call span.Call) (*part, *command.Spec, error) {
	spec, err := command.LookupInternal(call.Args)
	if err != nil {
		return nil, nil, err
	}
	p := e.parts[call.Shard]
	covered := p.holdAll || !spec.Is(command.AllShards)
	if !p.holdAll && spec != loadSpec {
		var positions [4]int
		for _, k := range spec.KeyIndexes(positions[:0], call.Args) {
			covered = covered && e.held[heldKey{uint8(call.DB), string(call.Args[k])}]
		}
		if spec.Span == command.SpanCopy {
			cp, err := command.ParseCopy(call.Args)
			covered = covered && (err != nil || cp.DB < 0 || e.held[heldKey{uint8(cp.DB), string(cp.Destination)}])
		}
	}
	if !p.held || !covered {
		return nil, nil, &unheldError{call.Shard}
	}
	return p, spec, nil
}

var loadSpec = command.Named("_load")

func opOf(call span.Call, index int) wire.Op {
	op := wire.Op{Flags: wire.Atomic, DB: uint8(call.DB), Index: uint32(index), Args: call.Args}
	if call.RESP3 {
		op.Flags |= wire.RESP3
	}
	return op
}

// join marks the op that starts at offset at as part of the current unit.
func (e *epoch) join(p *part, at int) {
	if p.Ops[at] &^= byte(wire.Joined); p.unit == e.unit {
		p.Ops[at] |= byte(wire.Joined)
	}
	p.unit = e.unit
}

func (e *epoch) add(p *part, op wire.Op) {
	at := len(p.Ops)
	p.Ops = op.Append(p.Ops)
	e.join(p, at)
}

// Post implements span.Cluster.
func (e *epoch) Post(call span.Call) error {
	p, _, err := e.reach(call)
	if err == nil {
		op := opOf(call, 0)
		op.Flags |= wire.Silent
		e.add(p, op)
	}
	return err
}

// Unique implements span.Cluster.
func (e *epoch) Unique() []byte {
	e.names++
	return strconv.AppendInt(nil, int64(e.names), 10)
}

// Stage implements span.Cluster.
func (e *epoch) Stage(call span.Call) error {
	p, _, err := e.reach(call)
	if err != nil {
		return err
	}
	op := opOf(call, int(p.staged))
	var result wire.StepResult
	if err := e.call(p, refuseAfter, wire.KindStage, &wire.Stage{Epoch: e.id, Ops: op.Append(nil)}, &result); err != nil || !result.Current {
		p.held = false
		return &unheldError{p.shard}
	}
	p.staged, p.tried = p.staged+1, 0
	return nil
}

func (e *epoch) call(p *part, patience time.Duration, kind link.Kind, request, result wire.Message) error {
	ctx, cancel := context.WithTimeout(e.ctx, patience)
	defer cancel()
	return p.courier.call(ctx, kind, request, result)
}

// question is what one Do asks of one shard.
type question struct {
	part    *part
	from    int // the offset of its first write in the plan
	reads   []byte
	replies []byte
}

// Do implements span.Cluster.
func (e *epoch) Do(calls ...span.Call) ([]resp.Value, error) {
	var questions []*question
	for i, call := range calls {
		p, spec, err := e.reach(call)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(questions, func(q *question) bool { return q.part == p })
		if at < 0 {
			at, questions = len(questions), append(questions, &question{part: p, from: len(p.Ops)})
		}
		if op := opOf(call, i); spec.Is(command.Write) {
			op.Flags |= wire.Silent
			e.add(p, op)
		} else {
			questions[at].reads = op.Append(questions[at].reads)
		}
	}
	for _, q := range questions {
		if q.part.asked = true; q.part.closed {
			return nil, errWaitersFirst
		}
	}

	var remote errgroup.Group
	for _, q := range questions {
		if !e.askHere(q) {
			remote.Go(func() error { return e.askLeader(q) })
		}
	}
	if err := remote.Wait(); err != nil {
		return nil, err
	}
	values := make([]resp.Value, len(calls))
	for _, q := range questions {
		if q.part.closed {
			return nil, errWaitersFirst
		}
		for index, reply := range wire.Replies(q.replies) {
			var err error
			if values[index], _, err = resp.Parse(reply); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// ask puts a question through try, and reports whether it was answered.
func (e *epoch) ask(q *question, try func(*wire.Trial) wire.TrialResult) bool {
	p := q.part
	trial := wire.Trial{Time: e.time, AskFrom: uint64(q.from), Reads: q.reads, Staged: p.staged}
	if p.courier != nil {
		trial.Epoch = e.id
	}
	for _, from := range []int{p.tried, 0} {
		trial.From, trial.Ops, trial.Revision = uint64(from), p.Ops[from:], p.revision
		result := try(&trial)
		if result.Current && !result.Restart {
			p.tried, p.closed, q.replies = len(p.Ops), result.Steals, result.Replies
			return true
		}
		if !result.Current {
			break
		}
	}
	return false
}

// askHere uses this node's replica, if it has one that has taken the holds.
func (e *epoch) askHere(q *question) bool {
	return e.ask(q, func(trial *wire.Trial) (result wire.TrialResult) {
		e.coordinator.config.Inspect(q.part.shard, func(s *engine.Shard) { result = s.Try(trial) })
		return result
	})
}

// fewTrips to a leader cost less than bringing this node's replica up to date.
const fewTrips = 2

func (e *epoch) askLeader(q *question) error {
	p := q.part
	if p.courier != nil && e.ask(q, func(trial *wire.Trial) (result wire.TrialResult) {
		p.trips++
		trial.Many = p.trips > fewTrips
		if e.call(p, refuseAfter/2, wire.KindTrial, trial, &result) != nil {
			return wire.TrialResult{}
		}
		return result
	}) {
		return nil
	}
	p.held = false
	return &unheldError{p.shard}
}
