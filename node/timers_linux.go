package node

import (
	"runtime"
	"syscall"
	"time"
)

// timerSlack is how late the kernel may end this process's sleeps. While system
// calls are frequent, Go's monitor thread polls every 20 µs, and on fewCores its
// wake-ups cost a tenth of a busy node's CPU. No timer here needs that precision.
//
// With more cores they matter less, and the slack would hurt: a thread that looks
// for work naps too, and no other is woken meanwhile.
const (
	timerSlack = time.Millisecond
	fewCores   = 2
)

// relaxTimers is only an economy, so it may fail, as it does in a build with cgo.
func relaxTimers() {
	if runtime.GOMAXPROCS(0) <= fewCores {
		_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(timerSlack), 0)
	}
}
