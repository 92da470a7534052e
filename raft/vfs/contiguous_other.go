//go:build !linux

package vfs

// Contiguous is Aligned for a buffer of many large reads or writes.
func Contiguous(n int) []byte { return Aligned(n) }
