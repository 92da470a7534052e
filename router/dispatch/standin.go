package dispatch

import "slices"

// When a slot moves, stand-ins keep a parked run's places until its command has
// parked again. Nobody behind a stand-in is served meanwhile, so each is
// cancelled as soon as it is of no more use. A shard may announce one before or
// after its run has ended.

// standInTicks is how long a run's places are kept if its command cannot park again,
// as when its old shard has lost its majority. That outlasts a failover, and ends
// before the commands behind the stand-in are refused.
const standInTicks = downTicks - 5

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
	if c == nil || c.stoodFor >= standInTicks {
		s.cancel()
		return
	}
	c.standIns, d.standing[run] = append(c.standIns, s), c
}

// displace keeps the stand-ins of a run that ends while its command goes on.
func (d *Dispatcher) displace(c *call) {
	d.displaced[c.id] = c
	c.client.displaced = append(c.client.displaced, c)
	c.client.anyDisplaced.Store(true)
}

func (d *Dispatcher) cancelStandIns(c *call) {
	for _, s := range c.standIns {
		s.cancel()
	}
	c.standIns = nil
	delete(d.standing, c.id)
}

func (d *Dispatcher) timeStandIns() {
	for _, c := range d.standing {
		if c.stoodFor++; c.stoodFor >= standInTicks {
			d.cancelStandIns(c)
		}
	}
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
		d.cancelStandIns(run)
		return true
	})
	c.anyDisplaced.Store(len(c.displaced) > 0)
}
