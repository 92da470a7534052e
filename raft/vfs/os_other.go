//go:build !linux

package vfs

// Outside Linux, direct files go through the page cache and are synced by
// os.File.Sync, which on macOS is F_FULLFSYNC and so flushes the drive's cache.
const directFlag = 0
