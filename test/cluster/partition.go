package cluster

import "sync"

// Cut silently stops peer traffic from one process to another, in that
// direction only. Datagrams are dropped. Connections stall, closes included,
// and go on after Heal as they would by retransmission. Clients are unaffected.
func (c *Cluster) Cut(from, to *Member) {
	c.t.Helper()
	if !c.options.Partitions {
		c.t.Fatalf("partitions need Options.Partitions")
	}
	c.network.cut(route{from, to})
}

// Separate cuts both directions between two processes.
func (c *Cluster) Separate(a, b *Member) {
	c.t.Helper()
	c.Cut(a, b)
	c.Cut(b, a)
}

// Isolate separates the given processes from all others, but not each other.
func (c *Cluster) Isolate(side ...*Member) {
	c.t.Helper()
	inside := map[*Member]bool{}
	for _, m := range side {
		inside[m] = true
	}
	for _, other := range c.Members() {
		if !inside[other] {
			for _, m := range side {
				c.Separate(m, other)
			}
		}
	}
}

// Heal undoes every cut.
func (c *Cluster) Heal() { c.network.heal() }

// route is one direction between two processes. A process from outside the
// cluster is nil.
type route struct{ from, to *Member }

// network records which routes are cut.
type network struct {
	mu   sync.Mutex
	cuts map[route]chan struct{} // each is closed when its route heals
}

func (n *network) cut(r route) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.cuts == nil {
		n.cuts = map[route]chan struct{}{}
	}
	if n.cuts[r] == nil {
		n.cuts[r] = make(chan struct{})
	}
}

func (n *network) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, healed := range n.cuts {
		close(healed)
	}
	clear(n.cuts)
}

func (n *network) anyCut() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.cuts) > 0
}

// healed returns nil if r is open, or else a channel that is closed when it is.
func (n *network) healed(r route) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cuts[r]
}

// wait returns once r is open.
func (n *network) wait(r route) {
	if healed := n.healed(r); healed != nil {
		<-healed
	}
}
