// Package policy checks queue policies, delays and push IDs on real processes, and
// runs the recipes in docs/recipes.md.
//
// The tests assert that nothing happens early, which holds however slow the machine
// is. How late things happen is only measured, by BenchmarkDelay.
package policy
