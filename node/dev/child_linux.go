package dev

import "syscall"

// childAttributes keeps the terminal's Ctrl-C from reaching a node directly, and
// stops the node if this process is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
