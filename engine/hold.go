package engine

import (
	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// holds are the keys that the coordinator's current epoch has frozen. Nothing
// reads or changes a held key until the epoch's plan is applied or given up.
type holds struct {
	epoch   wire.Epoch
	all     bool
	slots   wire.SlotRange
	keys    keyMap[struct{}]
	applied uint64 // the control group's index of the newest plan applied
	staged  uint32 // pieces loaded in this epoch
}

func (h *holds) has(db int, key []byte) bool {
	_, ok := h.keys.get(db, key)
	return ok || h.all || h.slots.Has(key)
}

// step moves to a new epoch. A coordinator lists every committed plan that it has
// not seen applied, so the holds that a plan relies on cannot be released first.
func (s *Shard) step(step *wire.Step) []byte {
	h := &s.holds
	if step.Epoch.After(h.epoch) {
		newReign := step.Epoch.Reign != h.epoch.Reign
		h.epoch, h.all, h.slots, h.staged = step.Epoch, false, wire.SlotRange{}, 0
		for db := range h.keys.dbs {
			clear(h.keys.dbs[db])
		}
		s.overlay.discard()
		s.waiting.resume()
		for _, p := range step.Plans {
			if p.Index > h.applied {
				h.applied = p.Index
				s.applyPlan(p.Plan)
			}
		}
		s.keys.Flush(keyspace.Scratch)
		if newReign || s.incoming.sealed {
			s.incoming.discard()
		}
		s.owed.due, s.retry = len(s.owed.returning) > 0, true
		s.settle()
		// A busy key is held by one epoch after another, and free only here.
		s.attend(stepLook)
		s.settle()

		h.all, h.slots = step.HoldAll, step.HoldSlots
		for _, key := range step.Hold {
			h.keys.put(int(key.DB), key.Name, struct{}{})
		}
	}
	return s.stepResult(step.Epoch)
}

func (s *Shard) stepResult(epoch wire.Epoch) []byte {
	return wire.Encode(&wire.StepResult{Current: epoch == s.holds.epoch, Full: s.full})
}

// planSeed gives the op at an offset the same randomness in a trial and for real.
func planSeed(time int64, offset uint64) uint64 { return uint64(time)<<20 ^ offset }

func (s *Shard) applyPlan(encoded []byte) {
	var plan wire.Plan
	if wire.Decode(encoded, &plan) != nil {
		return
	}
	r, ops := &s.main, plan.Ops
	offset := func() uint64 { return uint64(len(plan.Ops) - len(ops)) }
	for _, cut := range plan.Cuts {
		r.start(s.sessions[cut.Session], plan.Time)
		for len(ops) > 0 && offset() < cut.End {
			at := offset()
			if at >= plan.ServeFrom && !wire.Continues(ops) {
				s.serveReady()
			}
			var ok bool
			if ops, ok = r.next(ops); ok && r.spec != nil {
				r.perform(planSeed(plan.Time, at), false)
			} else {
				r.refuse(errUnreadable)
			}
		}
		r.finish(cut.ID)
	}
}

// stage loads a piece of a value into the hidden database. Its ops carry their
// piece's number, so that one sent again after a failover is not loaded twice.
func (s *Shard) stage(stage *wire.Stage) []byte {
	r := &s.main
	r.start(nil, s.now)
	if _, ok := r.next(stage.Ops); ok && r.spec != nil && stage.Epoch == s.holds.epoch && r.op.Index == s.holds.staged {
		s.holds.staged++
		s.overlay.discard()
		r.perform(0, false)
	}
	return s.stepResult(stage.Epoch)
}
