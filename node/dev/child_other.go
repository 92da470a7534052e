//go:build !linux

package dev

import "syscall"

// childAttributes keeps the terminal's Ctrl-C from reaching a node directly.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
