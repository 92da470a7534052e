package cluster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The methods here write the files that node/fault and raft/vfs describe. They
// need Options.Faults, and outlast a restart of the process.

// faultPickup is how long a running process is given to see a change. It looks
// every 20 ms and has no way to say that it has.
const faultPickup = 100 * time.Millisecond

// CrashAt makes the process kill itself the next time it reaches the point.
func (m *Member) CrashAt(point string) {
	m.cluster.t.Helper()
	m.mayEnd = true
	m.setFault("point."+point, "kill")
}

// FreezeAt makes the process stop the next time it reaches the point, until
// Thaw. Status is not asked of it from now until then.
func (m *Member) FreezeAt(point string) {
	m.cluster.t.Helper()
	m.frozen = true
	m.setFault("point."+point, "stop")
}

// Reached reports whether a point armed by CrashAt or FreezeAt has fired.
func (m *Member) Reached(point string) bool {
	m.cluster.t.Helper()
	_, err := os.Stat(filepath.Join(m.faultDir(), "point."+point))
	return errors.Is(err, fs.ErrNotExist)
}

// Disarm cancels CrashAt or FreezeAt.
func (m *Member) Disarm(point string) {
	m.cluster.t.Helper()
	m.setFault("point."+point, "")
}

// RemoveSafeguard takes out "fsync", "duplicate-check", "read-check" or
// "map-updates".
func (m *Member) RemoveSafeguard(name string) {
	m.cluster.t.Helper()
	m.setFault("remove."+name, "removed")
}

// RestoreSafeguard undoes RemoveSafeguard.
func (m *Member) RestoreSafeguard(name string) {
	m.cluster.t.Helper()
	m.setFault("remove."+name, "")
}

// SetDisk makes the disk "full", "fsync-error" or "slow 2s"; "" repairs it.
func (m *Member) SetDisk(condition string) {
	m.cluster.t.Helper()
	m.setFault("disk", condition)
}

// SetClock sets how far the process's wall clock is from the real one.
func (m *Member) SetClock(offset time.Duration) {
	m.cluster.t.Helper()
	m.setFault("clock", offset.String())
}

// setFault replaces a fault file in one step, or removes it if content is empty.
func (m *Member) setFault(name, content string) {
	m.cluster.t.Helper()
	path := filepath.Join(m.faultDir(), name)
	var err error
	if content == "" {
		err = os.RemoveAll(path)
	} else {
		draft := m.faultDir() + ".draft"
		err = errors.Join(os.WriteFile(draft, []byte(content), 0o600), os.Rename(draft, path))
	}
	if err != nil {
		m.cluster.t.Fatalf("%v", err)
	}
	if m.Running() {
		time.Sleep(faultPickup)
	}
}

func (m *Member) faultDir() string {
	c := m.cluster
	c.t.Helper()
	if !c.options.Faults {
		c.t.Fatalf("fault files need Options.Faults")
	}
	dir := filepath.Join(c.dir, m.Name+".faults")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		c.t.Fatalf("%v", err)
	}
	return dir
}
