// Package scenario checks quolist's promises from outside, on real processes.
//
// Each test sets up one situation that has hurt users of queue servers and
// proxies, and states the one right outcome. Clients never retry, so a failover
// that shows through as an error or a closed connection fails the test.
//
// Tests that mostly wait run in parallel. Those that load the machine or time a
// reply run alone.
package scenario
