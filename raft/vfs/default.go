//go:build !faults

package vfs

// Default returns the file system that a node runs on.
func Default() FS { return OS{} }
