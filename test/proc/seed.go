package proc

import (
	"cmp"
	"os"
	"strconv"
)

// Seed returns the seed for a test's random choices: TEST_SEED, or else 1. A
// test that fails says which it was.
func Seed(t T) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("TEST_SEED"), "1"), 10, 64)
	if err != nil {
		t.Fatalf("TEST_SEED: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("replay with TEST_SEED=%d", seed)
		}
	})
	return seed
}
