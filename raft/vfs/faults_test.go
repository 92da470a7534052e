//go:build faults

package vfs

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"quolist/node/fault"
)

func TestProcessObeysFaultFiles(t *testing.T) {
	if fault.Active() {
		obey(t, os.Getenv("QUOLIST_FAULT_DIR"))
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=30s")
	child.Env = append(os.Environ(), "QUOLIST_FAULT_DIR="+dir, "QUOLIST_FAULT_SEED=1")
	out, err := child.CombinedOutput()
	if status, _ := child.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		t.Fatalf("the child was not killed: %v\n%s", err, out)
	}
	if _, err := os.Stat(filepath.Join(dir, "point.last")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the point is still armed: %v", err)
	}
	if _, err := ReadRecord(OS{}, filepath.Join(dir, "record"), "test", 1); err != nil {
		t.Errorf("a synced record was lost: %v", err)
	}
}

// obey runs in the child, which gives itself one order after another.
func obey(t *testing.T, dir string) {
	order := func(name, content string, obeyed func() bool) {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), fileMode))
		for !obeyed() {
			time.Sleep(time.Millisecond)
		}
	}
	write := func() error { return WriteRecord(Default(), filepath.Join(dir, "record"), "test", 1, nil) }
	order("clock", "-3h", func() bool { return time.Since(fault.Now()) > 2*time.Hour })
	order("remove.fsync", "", func() bool { return fault.Removed("fsync") })
	order("disk", "full", func() bool { return errors.Is(write(), syscall.ENOSPC) })
	order("disk", "fsync-error", func() bool { return errors.Is(write(), syscall.EIO) })
	order("disk", "slow 30ms", func() bool {
		start := time.Now()
		return write() == nil && time.Since(start) >= 30*time.Millisecond
	})
	order("point.last", "kill", func() bool { fault.Point("last"); return false })
}
