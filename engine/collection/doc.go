// Package collection holds the values other than lists: strings, hashes,
// sets, sorted sets and streams.
//
// Invariant: values that went through equal changes iterate, scan and dump
// identically, also across Dump and Load. Nothing here depends on map order
// or on a per-process hash seed.
//
// Each type is a keyspace.Value through a pointer, and its zero value is
// empty. After a Clone both sides copy what they change, so each may be used
// on its own goroutine. Clone raises one atomic flag in its receiver and
// writes nothing else there, so it may run beside reads and other Clones.
//
// Arguments are copied. Returned slices must not be changed, and are valid
// until the value next changes.
package collection
