//go:build !linux

package raft

// yieldCPU has no system call to make here.
func yieldCPU() {}
