package cluster

import (
	"sync"
	"sync/atomic"
)

// View holds the newest Map that a process has seen. The zero value is ready
// for use, from any goroutine.
type View struct {
	current atomic.Pointer[Map]

	mu      sync.Mutex
	changed chan struct{}
}

// Load returns the newest map, or nil until one is known.
func (v *View) Load() *Map { return v.current.Load() }

// Publish keeps m if it is the first map, or a newer one of the same cluster.
func (v *View) Publish(m *Map) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if old := v.Load(); old != nil && (old.ID != m.ID || old.Version >= m.Version) {
		return
	}
	v.current.Store(m)
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Changed returns a channel that is closed at the next change. Call it before
// Load, so that no change falls between the two.
func (v *View) Changed() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.changed
}
