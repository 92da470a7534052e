//go:build !linux

package vfs

// Contiguous is Aligned for a long-lived buffer of large writes.
func Contiguous(n int) []byte { return Aligned(n) }
