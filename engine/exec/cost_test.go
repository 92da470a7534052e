package exec_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
)

// cycles are the hot paths. Each leaves the queue as long as it found it.
var cycles = []struct {
	name    string
	backlog int
	lines   []string
}{
	{"push-pop", 10000, []string{"RPUSH queue:1 JOB", "LPOP queue:1"}},
	{"push-blpop", 10000, []string{"RPUSH queue:1 JOB", "BLPOP queue:1 2"}},
	{"emptying", 0, []string{"RPUSH queue:1 JOB", "BLPOP queue:1 0.5"}},
	{"safe-queue", 10000, []string{"LPUSH queue:1 JOB", "LMOVE queue:1 working RIGHT LEFT", "LREM working 1 JOB"}},
}

// newCycle returns a function that runs the lines among 16 other queues.
func newCycle(backlog int, lines []string) func() {
	s := newServer()
	s.ctx.MayBlock = true
	job := strings.Repeat("j", 100)
	for i := range 16 {
		s.do("RPUSH other:" + strconv.Itoa(i) + " x")
	}
	s.do("RPUSH queue:1" + strings.Repeat(" "+job, backlog))
	var commands [][][]byte
	for _, line := range lines {
		commands = append(commands, bytes.Fields([]byte(strings.ReplaceAll(line, "JOB", job))))
	}
	return func() {
		for _, args := range commands {
			s.run(args)
		}
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for _, c := range cycles {
		cycle := newCycle(c.backlog, c.lines)
		thousand := func() {
			for range 1000 {
				cycle()
			}
		}
		if n := testing.AllocsPerRun(5, thousand); n > 0 {
			t.Errorf("%s: %v allocations in 1000 cycles", c.name, n)
		}
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for _, c := range cycles {
		b.Run(c.name, func(b *testing.B) {
			cycle := newCycle(c.backlog, c.lines)
			for b.Loop() {
				cycle()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(c.lines)), "ns/command")
		})
	}
}
