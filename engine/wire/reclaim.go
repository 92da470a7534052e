package wire

import "quolist/engine/slot"

// Overdue is a list whose oldest elements in flight are due to go to the targets,
// which are keys of the same database.
type Overdue struct {
	Key     Key
	Targets [][]byte
}

// Code implements Message.
func (o *Overdue) Code(c *Coder) {
	o.Key.Code(c)
	n := len(o.Targets)
	Number(c, &n)
	for i := 0; i < n && !c.failed; i++ {
		if c.decoding {
			o.Targets = append(o.Targets, nil)
		}
		c.Bytes(&o.Targets[i])
	}
}

// Reclaim asks the coordinator for reclaims that span shards. It only says what to
// hold: what is overdue is decided again under the holds, so it may be stale,
// repeated or lost.
type Reclaim struct{ Lists []Overdue }

// Code implements Message.
func (r *Reclaim) Code(c *Coder) { List(c, &r.Lists) }

// ReclaimResult answers a Reclaim.
type ReclaimResult struct {
	Moved int
	// Silent is a shard that was left out because it does not answer, or 0.
	Silent slot.Shard
}

// Code implements Message.
func (r *ReclaimResult) Code(c *Coder) {
	Number(c, &r.Moved)
	Number(c, &r.Silent)
}
