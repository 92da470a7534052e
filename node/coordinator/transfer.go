package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/fault"
	"quolist/raft/wakeup"
)

const (
	// transferPatience is how long one step of a copy may go unanswered.
	transferPatience = 5 * time.Second
	// Held slots wait for routers to confirm their pops for settleTime, plus
	// settleRounds times as long as the hold took, or a slow disk would never let a
	// busy slot move. After that they are released, and the handover is tried again.
	settleTime   = 40 * time.Millisecond
	settleRounds = 4
	settleTries  = 5
	settlePoll   = 2 * time.Millisecond
	retryPause   = 200 * time.Millisecond
)

var (
	errUnsettled = errors.New("a client has popped from the slots and not yet read its reply")
	errCalledOff = errors.New("the move has been changed or called off")
)

// stream is one export from a shard or import into it.
type stream struct {
	courier *courier
	id      wire.Epoch
	number  uint64
	used    time.Time
}

func (e *epoch) stream(shard slot.Shard) (*stream, error) {
	p := e.parts[shard]
	if p == nil || p.courier == nil {
		return nil, fmt.Errorf("there is no shard %d", shard)
	}
	e.coordinator.streams += 2 // the odd number is for abort
	return &stream{courier: p.courier, id: wire.Epoch{Reign: e.coordinator.config.Reign, Number: e.coordinator.streams}}, nil
}

// pull reads the export's next part.
func (s *stream) pull(ctx context.Context, slots wire.SlotRange, held wire.Epoch) (wire.ExportResult, error) {
	s.number++
	return s.export(ctx, wire.Export{Number: s.number - 1, Slots: slots, Held: held})
}

// keepAlive stops the shard from dropping an export that is not being read.
func (s *stream) keepAlive(ctx context.Context) (err error) {
	if time.Since(s.used) > transferPatience {
		_, err = s.export(ctx, wire.Export{Number: s.number, Idle: true})
	}
	return err
}

func (s *stream) export(ctx context.Context, req wire.Export) (result wire.ExportResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferPatience)
	defer cancel()
	if req.ID, s.used = s.id, time.Now(); s.courier.call(ctx, wire.KindExport, &req, &result) != nil {
		return result, ErrInterrupted
	}
	return result, nil
}

// errFull says that the receiving shard is at its memory limit.
var errFull = errors.New("the receiving shard is at its memory limit")

// push logs the import's next part.
func (s *stream) push(ctx context.Context, changes []byte, seal wire.Epoch) error {
	ctx, cancel := context.WithTimeout(ctx, transferPatience)
	defer cancel()
	var result wire.StepResult
	err := s.courier.call(ctx, wire.KindImport, &wire.Import{ID: s.id, Number: s.number, Seal: seal, Changes: changes}, &result)
	switch s.number++; {
	case err != nil || !result.Current:
		return ErrInterrupted
	case result.Full && len(changes) > 0:
		return errFull
	}
	return nil
}

// abort frees what an unfinished import holds, by starting an empty one.
func (s *stream) abort(ctx context.Context) {
	s.id.Number, s.number = s.id.Number+1, 0
	_ = s.push(context.WithoutCancel(ctx), nil, wire.Epoch{}) // or the next import or coordinator will
}

// Handover is a move of slots that is about to be committed.
type Handover func(m *cluster.Map, slots wire.SlotRange, to slot.Shard) (controlEntry []byte)

// MoveSlots moves the first slots of a range to another shard: as many as can
// change hands in one short pause. They are copied while they stay in use, and
// held only for the last changes. The membership entry that handover returns
// must give them to their new owner; it commits together with the move, or
// neither does. MoveSlots returns the slots that moved.
func (c *Coordinator) MoveSlots(ctx context.Context, slots wire.SlotRange, to slot.Shard, handover Handover) (moved wire.SlotRange, err error) {
	mv := slotMove{to: to, handover: handover}
	if err := c.do(ctx, chore{hold: func(e *epoch) error { return mv.begin(e, slots) }, plan: func(*epoch) error { return nil }}); err != nil {
		return moved, err
	}
	defer func() {
		if err != nil {
			mv.target.abort(ctx)
		}
	}()
	started, err := mv.source.pull(ctx, mv.slots, wire.Epoch{})
	if err != nil {
		return moved, err
	}
	mv.slots = started.Slots
	for tries := 1; ; tries++ {
		if err = mv.catchUp(ctx); err != nil {
			return moved, err
		}
		fault.Point("slots-copied")
		if err = c.do(ctx, chore{hold: mv.hold, plan: mv.finish}); !errors.Is(err, errUnsettled) || tries == settleTries {
			return mv.slots, err
		}
		if !wakeup.Sleep(ctx, retryPause) {
			return moved, ctx.Err()
		}
	}
}

// RemoveShard commits the membership entry that removes a shard with no slots.
// Holding the shard first makes sure that it has answered for all its plans.
func (c *Coordinator) RemoveShard(ctx context.Context, id slot.Shard, entry func(*cluster.Map) []byte) error {
	hold := func(e *epoch) error {
		if s := e.m.Shard(id); s == nil || len(s.Slots) > 0 {
			return ErrInterrupted
		}
		e.parts[id].holdAll = true
		return nil
	}
	return c.do(ctx, chore{hold: hold, plan: func(e *epoch) error {
		e.control, e.confirm = entry(e.m), true
		return nil
	}})
}

type slotMove struct {
	slots          wire.SlotRange
	from, to       slot.Shard
	source, target *stream
	handover       Handover
	holdAsked      time.Time
}

func (mv *slotMove) begin(e *epoch, slots wire.SlotRange) (err error) {
	mv.from, mv.slots = e.m.Owner(slots.From), wire.SlotRange{From: slots.From, To: slots.From}
	for mv.slots.To < slots.To && e.m.Owner(mv.slots.To) == mv.from {
		mv.slots.To++
	}
	if mv.from == mv.to || mv.slots.Empty() {
		return fmt.Errorf("slot %d is on shard %d already", slots.From, mv.to)
	}
	if mv.source, err = e.stream(mv.from); err == nil {
		mv.target, err = e.stream(mv.to)
	}
	if err == nil {
		// An import needs its shard to have heard from this coordinator.
		e.parts[mv.to].holdSlots = mv.slots
	}
	return err
}

func (mv *slotMove) catchUp(ctx context.Context) error {
	for {
		part, err := mv.source.pull(ctx, mv.slots, wire.Epoch{})
		if err == nil {
			err = mv.target.push(ctx, part.Changes, wire.Epoch{})
		}
		if err != nil || !part.More {
			return err
		}
	}
}

func (mv *slotMove) hold(e *epoch) error {
	if e.parts[mv.from] == nil || e.parts[mv.to] == nil || e.m.Owner(mv.slots.From) != mv.from {
		return ErrInterrupted
	}
	if !slices.ContainsFunc(e.m.Shard(mv.to).Incoming, func(r cluster.Range) bool { return r.First <= mv.slots.From && mv.slots.To-1 <= r.Last }) {
		return errCalledOff
	}
	e.parts[mv.from].holdSlots, e.parts[mv.to].holdSlots = mv.slots, mv.slots
	mv.holdAsked = time.Now()
	return nil
}

// finish sends the last changes and plans the change of owner. It waits until no
// pop from the slots can be put back, so that a put-back never has to follow them.
func (mv *slotMove) finish(e *epoch) error {
	var part wire.ExportResult
	patience := min(settleTime+settleRounds*time.Since(mv.holdAsked), choreTime/2)
	for deadline := time.Now().Add(patience); !part.Settled; {
		var err error
		switch part, err = mv.source.pull(e.ctx, mv.slots, e.id); {
		case err != nil:
		case part.Settled:
			err = mv.target.push(e.ctx, part.Changes, e.id)
		case len(part.Changes) > 0:
			err = mv.target.push(e.ctx, part.Changes, wire.Epoch{})
		case time.Now().After(deadline):
			err = errUnsettled
		default:
			time.Sleep(settlePoll)
		}
		if err != nil {
			return err
		}
	}
	fault.Point("slots-held")
	e.planSlots(mv.from, "_disown", mv.slots)
	e.planSlots(mv.to, "_adopt", mv.slots, strconv.AppendInt(nil, part.Age, 10), strconv.AppendUint(nil, part.Tickets, 10))
	e.parts[mv.to].Ops = append(e.parts[mv.to].Ops, part.Guests...)
	e.control = mv.handover(e.m, mv.slots, mv.to)
	return nil
}

func (e *epoch) planSlots(shard slot.Shard, name string, slots wire.SlotRange, more ...[]byte) {
	from, to := strconv.Itoa(int(slots.From)), strconv.Itoa(int(slots.To))
	e.add(e.parts[shard], wire.Op{Flags: wire.Silent, Args: append([][]byte{[]byte(name), []byte(from), []byte(to)}, more...)})
}
