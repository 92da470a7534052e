package shard

import (
	"slices"
	"sync"
	"time"

	"quolist/engine"
	"quolist/engine/slot"
)

// surveyRest is how many times longer than it took a survey is reused. That holds
// surveys to a small share of one core, however many keys and callers there are.
const surveyRest = 20

// survey is the latest ranking of a replica's queues.
type survey struct {
	mu     sync.Mutex
	queues []engine.Queue
	limit  int
	stale  time.Time
}

// Queues returns up to limit of the shard's queues, the deepest first. It walks a
// copy of the keys on the caller's goroutine, so the shard does not wait for it.
func (r *Replica) Queues(limit int) []engine.Queue {
	if r.id == slot.Control || limit <= 0 {
		return nil
	}
	s := &r.survey
	s.mu.Lock()
	defer s.mu.Unlock()
	if started := time.Now(); limit > s.limit || started.After(s.stale) {
		r.mu.Lock()
		rank := r.engine.Survey(limit)
		r.mu.Unlock()
		s.queues, s.limit = rank(), limit
		s.stale = started.Add(surveyRest * time.Since(started))
	}
	return slices.Clone(s.queues[:min(limit, len(s.queues))])
}
