package dispatch

import "slices"

// When a slot moves, stand-ins keep a parked run's places until its command has
// parked again. Nobody behind a stand-in is served meanwhile, so each is
// cancelled as soon as it is of no more use. A shard may announce one before or
// after its run has ended.

// standIn is a waiter that a shard made for a run.
type standIn struct {
	lane *lane
	id   uint64
}

func (s standIn) cancel() { s.lane.cancel(s.id, true) }

// claim files a stand-in with its run, or cancels it if that is over.
func (d *Dispatcher) claim(s standIn, run uint64) {
	c := d.find(run)
	if c == nil {
		c = d.displaced[run]
	}
	if c == nil {
		s.cancel()
		return
	}
	c.standIns = append(c.standIns, s)
}

// displace keeps the stand-ins of a run that ends while its command goes on.
func (d *Dispatcher) displace(c *call) {
	d.displaced[c.id] = c
	c.client.displaced = append(c.client.displaced, c)
	c.client.anyDisplaced.Store(true)
}

func (c *call) cancelStandIns() {
	for _, s := range c.standIns {
		s.cancel()
	}
	c.standIns = nil
}

// releaseDisplaced gives up the places of the client's displaced runs, except those
// that w still takes for its posts.
func (c *Client) releaseDisplaced(w *parking) {
	if !c.anyDisplaced.Load() {
		return
	}
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	c.displaced = slices.DeleteFunc(c.displaced, func(run *call) bool {
		if w.find(run.id) >= 0 {
			return false
		}
		delete(d.displaced, run.id)
		run.cancelStandIns()
		return true
	})
	c.anyDisplaced.Store(len(c.displaced) > 0)
}
