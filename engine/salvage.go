package engine

import (
	"slices"
	"strconv"

	"quolist/engine/slot"
	"quolist/engine/wire"
)

// Salvage cuts a replica's state loose from a cluster that is lost. It applies
// those of the control group's committed plans that it lacks, ends every session,
// and forgets all that counts in the old control group's log. It returns how many
// unconfirmed elements went back to their queues: none if drop is set.
func (s *Shard) Salvage(plans []wire.Committed, drop bool) (putBack uint64) {
	before := s.owed.putBacks
	// No waiter may take an element, and no queued command was acknowledged.
	for _, sess := range sorted(s.sessions) {
		s.setDetached(sess, true)
	}
	s.queued = nil
	// The replica that was to adopt some slots may not have survived, so their old
	// owner keeps them until Reassign. A partial copy is never adopted.
	plans = slices.DeleteFunc(slices.Clone(plans), func(p wire.Committed) bool {
		name, args := firstCommand(p.Plan)
		return name == "_disown" || name == "_adopt" && (!s.incoming.sealed || slotRange(args) != s.holds.slots)
	})
	s.step(&wire.Step{Epoch: wire.Epoch{Reign: s.holds.epoch.Reign + 1}, Plans: plans})
	for _, sess := range sorted(s.sessions) {
		s.end(sess, drop)
	}
	s.settle()
	s.holds, s.incoming.id, s.outbox = holds{}, wire.Epoch{}, nil
	return s.owed.putBacks - before
}

func firstCommand(encoded []byte) (name string, args [][]byte) {
	var plan wire.Plan
	var op wire.Op
	if wire.Decode(encoded, &plan) != nil {
		return "", nil
	}
	if spec, _, err := op.Parse(plan.Ops); err == nil && spec != nil {
		return spec.Name, op.Args
	}
	return "", nil
}

// Owns reports whether the shard serves a slot.
func (s *Shard) Owns(at slot.Slot) bool { return s.owned.Has(at) }

// Reassign makes a salvaged shard own exactly the given slots, dropping the keys
// of any others, and gives it the queue policies of model.
func (s *Shard) Reassign(owned slot.Set, model *Shard) {
	r := &s.main
	for from := slot.Slot(0); from < slot.Count; from++ {
		to := from
		for to < slot.Count && s.owned.Has(to) && !owned.Has(to) {
			to++
		}
		if to > from {
			r.start(nil, s.now)
			r.disown([][]byte{nil, []byte(strconv.Itoa(int(from))), []byte(strconv.Itoa(int(to)))})
			from = to
		}
	}
	s.owned = owned
	s.keys.SetPolicies(model.keys.Policies())
}
