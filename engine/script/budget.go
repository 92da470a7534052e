package script

import (
	"context"
	"fmt"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// BudgetError reports a script that was stopped. Its text is the client's error.
type BudgetError struct {
	reason string
}

func (e *BudgetError) Error() string {
	return "ERR script stopped because it " + e.reason + "; nothing was written"
}

var errTooDeep = &BudgetError{"nested too deeply"}

type limits struct {
	// time is how long a script may compute. Waiting for a command counts half,
	// and the longest single pause does not count, so that a failover or a
	// stalled process does not stop an innocent script.
	time time.Duration
	// bytes is how much a script may allocate in all, beyond inputAllowance
	// times its keys and arguments. Garbage is not refunded: the collector
	// cannot tell whose it was.
	bytes int
}

var defaultLimits = limits{time: time.Second, bytes: 256 << 20}

const inputAllowance = 8

// What gopher-lua's values cost, roughly, with room for growth.
const (
	stringCost    = 16
	slotCost      = 32  // one element of a table's array part
	fieldCost     = 160 // one key of its hash part
	tableCost     = 512
	closureCost   = 128
	upvalueCost   = 64
	coroutineCost = 256 << 10 // its stacks at their largest
	sourceCost    = 200       // compiling one byte
)

// maxArray bounds a table's array part. gopher-lua fills that densely, so that
// a job id used as a key could cost a gigabyte; larger keys are hashed.
const maxArray = 1 << 21

func init() {
	lua.MaxArrayIndex = maxArray
}

const (
	// maxStride is the most steps between two readings of the clock.
	maxStride = 256
	// strideBytes is how many bytes those steps may scan. One instruction can
	// compare a whole string or search a whole table, so the stride shortens
	// as the script allocates.
	strideBytes = 32 << 20
)

// A budget meters one run. Once it has stopped the script it stays stopped:
// every further instruction fails, so no pcall or coroutine can carry on.
type budget struct {
	stopped error

	limits  limits
	spent   int // bytes
	largest int // the largest single allocation
	steps   int // left until the clock is read

	started time.Time
	read    time.Duration // the last reading of the clock, since started
	used    time.Duration
	longest time.Duration
}

func (b *budget) start(l limits) {
	*b = budget{limits: l, steps: maxStride, started: time.Now()} //nolint:forbidigo // Only a script's calls are replicated.
}

func (b *budget) elapsed() time.Duration {
	return time.Since(b.started) //nolint:forbidigo // As in start.
}

// stop ends the script. It does not return.
func (b *budget) stop(err error) {
	if b.stopped == nil {
		b.stopped = err
	}
	unwind(lua.LNil)
}

// check ends the script if something that it called has been stopped.
func (b *budget) check() {
	if b.stopped != nil {
		b.stop(b.stopped)
	}
}

// spend accounts for n bytes, before they are allocated.
func (b *budget) spend(n int) {
	if n > b.limits.bytes-b.spent {
		b.stop(&BudgetError{fmt.Sprintf("allocated more than %d MiB", b.limits.bytes>>20)})
	}
	b.spent += n
	b.largest = max(b.largest, n)
	b.scan(n)
}

// scan accounts for reading n bytes.
func (b *budget) scan(n int) { b.work(1 + n/64) }

// work accounts for n steps, each about as long as an instruction.
func (b *budget) work(n int) {
	if b.steps -= n; b.steps <= 0 {
		b.tick(1)
	}
}

// tick reads the clock, and counts one part in divisor of the time that has passed.
func (b *budget) tick(divisor time.Duration) {
	b.check()
	now := b.elapsed()
	pause := (now - b.read) / divisor
	b.read, b.used, b.longest = now, b.used+pause, max(b.longest, pause)
	if b.used-b.longest > b.limits.time {
		b.stop(&BudgetError{fmt.Sprint("ran for more than ", b.limits.time)})
	}
	b.steps = min(maxStride, strideBytes/(max(b.largest, b.spent/16)+1))
}

// A meter is gopher-lua's only hook into its instruction loop: a context whose
// Done it calls before every instruction.
type meter struct {
	context.Context
	budget *budget
}

func (m *meter) Done() <-chan struct{} {
	m.budget.check()
	m.budget.work(1)
	return nil
}
