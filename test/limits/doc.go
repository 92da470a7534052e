// Package limits tests real clusters at the edges: huge values, full memory,
// overload and endless traffic. Tests that need the machine to themselves run
// only with -heavy, and the benchmarks measure failover.
package limits
