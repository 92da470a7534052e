package load

import (
	"context"
	"errors"
	"slices"
	"time"
)

// RunOpenLoop pushes at a fixed rate per second whether or not replies keep up.
// Latency counts from when a push was due, so a stall is charged to every push
// that it delayed, and one still unanswered at the end counts with its age.
func RunOpenLoop(ctx context.Context, connections int, rate float64, o Options) (Result, error) {
	if rate <= 0 {
		return Result{}, errors.New("the rate must be positive")
	}
	r := newRun(ctx, o)
	conns, err := r.dial(connections)
	if err != nil {
		return Result{}, err
	}
	// Push n goes to connection n % connections.
	due := func(n int) time.Duration { return time.Duration(float64(n) / rate * float64(time.Second)) }
	answered := make([][]time.Duration, connections)
	keys := make([]string, connections)
	for i := range keys {
		keys[i] = o.Prefix + queue(i%queues)
	}

	start, sent := time.Now(), 0
	r.loop(func() (int, error) {
		time.Sleep(due(sent) - time.Since(start))
		i := sent % connections
		sent++
		conns[i].add("RPUSH", keys[i], element)
		_, err := conns[i].send()
		return 0, err
	})
	for i, c := range conns {
		r.loop(func() (int, error) {
			n, err := c.receive(1)
			answered[i] = append(answered[i], time.Since(start))
			return n, err
		})
	}
	result, err := r.measure()
	if err != nil {
		return Result{}, err
	}

	end := time.Since(start)
	var latencies []time.Duration
	for n := int(o.Warmup.Seconds() * rate); due(n) < o.Warmup+o.Duration; n++ {
		at := end
		if times := answered[n%connections]; n/connections < len(times) {
			at = times[n/connections]
		}
		latencies = append(latencies, at-due(n))
	}
	if len(latencies) > 0 {
		slices.Sort(latencies)
		result.P99 = latencies[len(latencies)*99/100]
	}
	return result, nil
}
