package engine

import (
	"maps"
	"slices"

	"quolist/engine/slot"
	"quolist/engine/wire"
)

// commit records an epoch's outcome in the control group. Its result is a
// Committed with the index of the plans, or nil if the commit is void.
func (s *Shard) commit(index, term uint64, m *wire.Commit, host Host) []byte {
	if m.Term != term || len(m.Control) > 0 && len(host.Foreign(wire.Item{Kind: wire.ItemControl, Body: m.Control})) == 0 {
		return nil
	}
	s.outbox = slices.DeleteFunc(s.outbox, func(p wire.Committed) bool {
		return !slices.ContainsFunc(m.Delivered, func(d wire.Committed) bool { return d.Shard == p.Shard && d.Index < p.Index })
	})
	for _, p := range m.Plans {
		if p.Shard == slot.Control {
			s.overlay.discard()
			s.applyPlan(p.Plan)
		} else {
			p.Index = index
			s.outbox = append(s.outbox, p)
		}
	}
	for _, v := range m.Verdicts {
		sess := s.sessions[v.Session]
		if sess == nil {
			continue
		}
		if v.Floor > sess.txnFloor {
			sess.txnFloor = v.Floor
			maps.DeleteFunc(sess.txnsDone, func(id uint64, _ struct{}) bool { return id < v.Floor })
		}
		sess.txnsDone[v.Event.ID] = struct{}{}
		s.emit(sess, v.Event)
	}
	return wire.Encode(&wire.Committed{Index: index})
}

// Outbox returns the committed plans that their shards may lack, oldest first.
func (s *Shard) Outbox() []wire.Committed { return slices.Clone(s.outbox) }

// Undecided reports whether a Txn may still run: its session is open in the
// given generation, and it has neither a verdict nor been given up.
func (s *Shard) Undecided(id wire.SessionID, generation, txn uint64) bool {
	sess := s.session(id, generation)
	if sess == nil {
		return false
	}
	_, done := sess.txnsDone[txn]
	return !done && txn >= sess.txnFloor
}
