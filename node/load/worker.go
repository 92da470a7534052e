package load

import (
	"errors"
	"math/rand/v2"
	"time"
)

// lane is the keys that a set of producers and consumers share.
type lane struct {
	keys    []string
	backlog chan uint64 // one ticket for each batch pushed and not yet completed
}

// worker is one producer or consumer.
type worker struct {
	*conn
	*lane
	run    *run
	id     int
	jobs   int // how many it has made or taken
	random *rand.Rand
}

// timed is exchange, with its latency recorded if any of it falls in the measured
// time. Otherwise a stall at either end of that time would not show.
func (w *worker) timed() (int, error) {
	began, late := time.Now(), w.run.over.Load()
	n, err := w.exchange()
	if !late && w.run.begun.Load() {
		w.run.latencies.add(time.Since(began))
	}
	return n, err
}

// admit waits for room in the backlog and leaves a ticket there.
func (w *worker) admit(ticket uint64) error {
	select {
	case w.backlog <- ticket:
		w.run.unfinished.Add(1)
		return nil
	case <-w.run.active.Done():
		return w.run.active.Err()
	}
}

// submit sends the batch as a job once the backlog has room for it.
func (w *worker) submit() (int, error) {
	if err := w.admit(0); err != nil {
		return 0, err
	}
	_, err := w.timed()
	return 0, err
}

// complete takes a submitted batch of n jobs off the backlog.
func (w *worker) complete(n int) (int, error) {
	select {
	case <-w.backlog:
		w.run.unfinished.Add(-1)
		return n, nil
	default:
		return 0, errors.New("received more jobs than were pushed")
	}
}
