package coordinator

import (
	"context"
	"slices"
	"strconv"

	"quolist/engine/exec"
	"quolist/engine/span"
	"quolist/engine/wire"
)

// An epoch starts on no more lists once it reclaims this many elements.
const reclaimElements = 4000

// Reclaim returns overdue elements to lists on other shards, in one epoch. Like any
// plan, it is applied on all the shards or on none, whoever crashes.
func (c *Coordinator) Reclaim(ctx context.Context, req *wire.Reclaim) (wire.ReclaimResult, error) {
	r := &reclaiming{lists: req.Lists}
	if err := c.do(ctx, chore{hold: r.hold, plan: r.plan}); err != nil {
		return wire.ReclaimResult{}, err
	}
	return r.result, nil
}

type reclaiming struct {
	lists  []wire.Overdue
	result wire.ReclaimResult
}

// hold leaves out the lists that need a silent shard, so that the others go on.
func (r *reclaiming) hold(e *epoch) error {
	r.lists = slices.DeleteFunc(r.lists, func(list wire.Overdue) bool {
		names := [][]byte{list.Key.Name}
		for _, target := range list.Targets {
			names = append(names, target, exec.LostAndFound(target))
		}
		for _, name := range names {
			if p := e.parts[e.Owner(name)]; p == nil || p.courier == nil || p.late {
				r.result.Silent = e.Owner(name)
				return true
			}
		}
		for _, name := range names {
			e.holdKey(wire.Key{DB: list.Key.DB, Name: name})
		}
		return false
	})
	return nil
}

// plan takes from every list before it gives to any, so no list's count is outdated.
func (r *reclaiming) plan(e *epoch) error {
	calls := make([]span.Call, len(r.lists))
	for i, list := range r.lists {
		args := append([][]byte{[]byte("_overdue"), list.Key.Name}, list.Targets...)
		calls[i] = span.Call{Shard: e.Owner(list.Key.Name), DB: int(list.Key.DB), Args: args}
	}
	counts, err := e.Do(calls...)
	if err != nil {
		return ErrInterrupted
	}
	var takes []span.Call
	for i, call := range calls {
		if n := counts[i].Int; n > 0 && r.result.Moved < reclaimElements {
			call.Args = [][]byte{[]byte("_reclaim"), call.Args[1], strconv.AppendInt(nil, n, 10)}
			takes, r.result.Moved = append(takes, call), r.result.Moved+int(n)
		}
	}
	taken, err := e.Do(takes...)
	if err != nil {
		return ErrInterrupted
	}
	for i, take := range takes {
		for _, give := range taken[i].Elems {
			args := give.Bulks()
			if err := e.Post(span.Call{Shard: e.Owner(args[1]), DB: take.DB, Args: args}); err != nil {
				return err
			}
		}
	}
	return nil
}
