package load

import (
	"context"
	"fmt"
	"time"
)

const (
	// GuestBytes is about the most that a guest's pushes keep in the queues when
	// nothing pops them.
	GuestBytes = 32 << 20

	settleTimeout = 3 * time.Second
	deleteTimeout = 10 * time.Second

	// stragglerWait outlasts the session of a lost router, at whose end the shards
	// put back the pops that it had not confirmed.
	stragglerWait = 7 * time.Second
)

// settle waits for the producers to end and the consumers to empty the backlog.
// A push or pop that is cut off could bring a key back after its deletion.
func (r *run) settle() {
	deadline := time.Now().Add(settleTimeout)
	for r.unfinished.Load() > 0 {
		if time.Now().After(deadline) {
			r.lost.Store(true)
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// leave deletes a guest's keys, by name, so its cost does not grow with the
// server's other data. If commands may have been cut off, it does so again once
// they have had their effect.
func (r *run) leave(w Workload) error {
	keys := w.Keys(r.Prefix)
	if w.made != nil {
		keys = append(keys, w.made(keys)...)
	}
	err := r.deleteAnywhere(keys)
	if r.lost.Load() {
		time.Sleep(stragglerWait)
		err = r.deleteAnywhere(keys)
	}
	if err != nil {
		return fmt.Errorf("keys that start with %q may be left: %w", r.Prefix, err)
	}
	return nil
}

func (r *run) deleteAnywhere(keys []string) (err error) {
	for _, addr := range r.Addrs {
		if err = r.deleteAt(addr, keys); err == nil {
			break
		}
	}
	return err
}

func (r *run) deleteAt(addr string, keys []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), deleteTimeout)
	defer cancel()
	c, err := r.connect(ctx, addr)
	if err != nil {
		return err
	}
	c.add(append([]string{"DEL"}, keys...)...)
	if _, err = c.exchange(); err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s did not answer within %v", addr, deleteTimeout)
	}
	return err
}
