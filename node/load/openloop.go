package load

import (
	"context"
	"errors"
	"time"
)

// RunOpenLoop pushes at a fixed rate per second whether or not replies keep up.
// Latency counts from when a push was due, so a stall is charged to every push
// that it delayed, and one still unanswered at the end counts with its age.
func RunOpenLoop(ctx context.Context, connections int, rate float64, o Options) (Result, error) {
	if rate <= 0 || o.Guest {
		return Result{}, errors.New("an open loop needs a positive rate, and cannot be a guest")
	}
	r := newRun(ctx, o)
	conns, err := r.dial(connections)
	if err != nil {
		return Result{}, err
	}
	keys := Push(connections, 1, elementSize, queues).Keys(o.Prefix)

	// Push n goes to connection n % connections.
	start, sent, late := time.Now(), 0, newHistogram()
	due := func(n int) time.Time { return start.Add(time.Duration(float64(n) / rate * float64(time.Second))) }
	r.workers.Go(func() {
		r.repeat(r.active, func() (int, error) {
			time.Sleep(time.Until(due(sent)))
			r.observe(late, due(sent))
			i := sent % connections
			sent++
			conns[i].add("RPUSH", keys[i%queues], element)
			_, err := conns[i].send()
			return 0, err
		})
	})
	unanswered := make([]int, connections) // each connection's oldest
	for i, c := range conns {
		unanswered[i] = i
		r.workers.Go(func() {
			r.repeat(r.active, func() (int, error) {
				n, err := c.receive(1)
				if err == nil {
					r.observe(r.latencies, due(unanswered[i]))
					unanswered[i] += connections
				}
				return n, err
			})
		})
	}
	result, err := r.measure()
	if err != nil {
		return Result{}, err
	}
	for _, n := range unanswered {
		for ; due(n).Before(r.to); n += connections {
			if !due(n).Before(r.from) {
				r.latencies.add(r.to.Sub(due(n)))
			}
		}
	}
	result.Latency, result.Late = r.latencies.latency(), late.latency()
	return result, nil
}
