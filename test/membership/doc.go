// Package membership tests, on real processes, how nodes join, move, lose their
// disks and leave, and what quolistctl does about it.
package membership
