package node

import (
	"syscall"
	"time"
)

// timerSlack is how late the kernel may end this process's sleeps. While system
// calls are frequent, Go's monitor thread polls every 20 µs, and its wake-ups
// cost a tenth of a busy node's CPU. No timer here needs that precision.
const timerSlack = time.Millisecond

// relaxTimers is only an economy, so it may fail, as it does in a build with cgo.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(timerSlack), 0)
}
