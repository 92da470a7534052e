//go:build faults

package vfs

import (
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"quolist/node/fault"
)

// Default returns the file system that a node runs on. Given a fault directory
// that is a CrashFS, seeded by QUOLIST_FAULT_SEED or else at random, so that
// kill -9 is a power cut. The directory's "disk" file sets its Condition:
// "full", "fsync-error", or "slow" and a duration.
func Default() FS {
	if !fault.Active() {
		return OS{}
	}
	return processFS()
}

var processFS = sync.OnceValue(func() *CrashFS {
	seed, err := strconv.ParseUint(os.Getenv("QUOLIST_FAULT_SEED"), 10, 64)
	if err != nil {
		seed = rand.Uint64()
	}
	c := NewCrashFS(seed)
	c.condition = func() Condition {
		word, rest, _ := strings.Cut(fault.Disk(), " ")
		cond := Condition{Full: word == "full", SyncFails: word == "fsync-error"}
		if word == "slow" {
			cond.SyncDelay, _ = time.ParseDuration(rest)
		}
		return cond
	}
	return c
})
