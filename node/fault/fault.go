//go:build !faults

// Package fault lets tests crash a real process at a chosen step, or take a
// safeguard out to prove that the harness notices. Without the "faults" build
// tag every function here is empty, so released binaries have no such switches.
package fault

import "time"

// Point marks a step at which a test may kill or freeze the process.
func Point(string) {}

// Removed reports whether a test has taken the named safeguard out.
func Removed(string) bool { return false }

// Now returns the wall clock, which a test may step.
func Now() time.Time { return time.Now() }
