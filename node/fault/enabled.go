//go:build faults

// Package fault lets tests crash a real process at a chosen step, or take a
// safeguard out to prove that the harness notices.
//
// This build obeys files in the directory named by QUOLIST_FAULT_DIR, which it
// reads at start and every 20 ms after:
//
//	point.NAME   "kill" or "stop": the next Point(NAME) removes the file and
//	             sends the process SIGKILL or SIGSTOP
//	remove.NAME  Removed(NAME) is true while the file exists
//	clock        a duration such as "-3h", which Now adds
//	disk         "full", "fsync-error" or "slow 2s": see vfs.Default
package fault

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const pollInterval = 20 * time.Millisecond

// orders is one reading of the fault directory.
type orders struct {
	points  map[string]syscall.Signal
	removed map[string]bool
	clock   time.Duration
	disk    string
}

var (
	dir     = os.Getenv("QUOLIST_FAULT_DIR")
	current atomic.Pointer[orders]
)

func init() {
	current.Store(&orders{})
	if dir == "" {
		return
	}
	current.Store(read(dir))
	go func() {
		for range time.Tick(pollInterval) {
			current.Store(read(dir))
		}
	}()
}

// read ignores whatever it cannot read or parse: the test may be half way
// through writing it, and the next poll will see the rest.
func read(dir string) *orders {
	o := &orders{points: map[string]syscall.Signal{}, removed: map[string]bool{}}
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		content := func() string {
			b, _ := os.ReadFile(filepath.Join(dir, f.Name()))
			return strings.TrimSpace(string(b))
		}
		switch kind, name, _ := strings.Cut(f.Name(), "."); {
		case kind == "point":
			switch content() {
			case "kill":
				o.points[name] = syscall.SIGKILL
			case "stop":
				o.points[name] = syscall.SIGSTOP
			}
		case kind == "remove":
			o.removed[name] = true
		case f.Name() == "clock":
			o.clock, _ = time.ParseDuration(content())
		case f.Name() == "disk":
			o.disk = content()
		}
	}
	return o
}

// Point marks a step at which a test may kill or freeze the process.
func Point(name string) {
	sig, armed := current.Load().points[name]
	if !armed || os.Remove(filepath.Join(dir, "point."+name)) != nil {
		return
	}
	// Another thread may take the signal, so this one must wait for it in
	// order not to run past the point.
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if syscall.Kill(os.Getpid(), sig) == nil {
		<-resumed
	}
}

// Removed reports whether a test has taken the named safeguard out.
func Removed(name string) bool { return current.Load().removed[name] }

// Now returns the wall clock, which a test may step.
func Now() time.Time { return time.Now().Add(current.Load().clock) }

// Active reports whether the process was given a fault directory.
func Active() bool { return dir != "" }

// Disk returns the content of the "disk" file, or "" if there is none.
func Disk() string { return current.Load().disk }
