package raft

import "golang.org/x/sys/unix"

// yieldCPU lets other threads that are waiting for this core run first.
func yieldCPU() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
