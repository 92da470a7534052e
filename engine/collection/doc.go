// Package collection holds the values other than lists: strings, hashes,
// sets, sorted sets and streams.
//
// Invariant: values that went through equal changes iterate, scan and dump
// identically, also across Dump and Load. Nothing here depends on map order
// or on a per-process hash seed.
//
// Every type is ready for use as its zero value, must be used through a
// pointer, and has these methods:
//
//   - Clone is O(1). Both sides then copy what they change, so each may be
//     used on its own goroutine. Clone counts as a read: it may run beside
//     other reads and Clones of the same value.
//   - Bytes estimates the memory held, in O(1).
//   - Dump(dst, from, limit) appends a payload of about limit bytes, and at
//     least one element, starting at position from. It returns the next
//     position, or 0 after the last. The value must not change in between.
//   - Load adds one such payload, and returns ErrMalformed for anything else.
//
// Arguments are copied. Returned slices must not be changed, and are valid
// until the value next changes.
package collection
