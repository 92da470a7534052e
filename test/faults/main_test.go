package faults

import (
	"flag"
	"fmt"
	"runtime"
	"testing"
)

// A run mostly waits, and uses under half of a core, so one more than there are
// cores can go on at once. -parallel overrides this.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", fmt.Sprint(runtime.GOMAXPROCS(0)+1)); err != nil {
		panic(err)
	}
	m.Run()
}
