package load

import (
	"strconv"
	"strings"

	"quolist/engine/slot"
)

// prefix starts every key of a run.
type prefix string

func (p prefix) keys(names ...string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = string(p) + name
	}
	return keys
}

// place returns a key with a number added that puts its slot in the given one of
// n equal ranges, so that a workload's spread over shards is not left to luck. A
// hash tag in the prefix decides the slot instead.
func (p prefix) place(name string, part, n int) string {
	stem := string(p) + name + ":"
	if strings.Contains(string(p), "}") {
		return stem + strconv.Itoa(part)
	}
	for i := 0; ; i++ {
		key := stem + strconv.Itoa(i)
		if int(slot.Of([]byte(key)))*n/slot.Count == part {
			return key
		}
	}
}

// queuesOf gives each of n lanes one queue, spread evenly over the slots.
func queuesOf(n int) func(prefix, int) []string {
	return func(p prefix, lane int) []string { return []string{p.place("queue", lane, n)} }
}

// apart gives a lane a key for each name, spread evenly over the slots.
func apart(names ...string) func(prefix, int) []string {
	return func(p prefix, _ int) []string {
		keys := make([]string, len(names))
		for i, name := range names {
			keys[i] = p.place(name, i, len(names))
		}
		return keys
	}
}
