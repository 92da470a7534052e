// Package script runs Redis's dialect of Lua 5.1 on gopher-lua.
//
// A script runs once, on one node, and only the commands that it calls are
// replicated. So unlike the rest of the engine it may read a clock and draw
// random numbers.
//
// Invariants: a script reaches nothing but its Request; it leaves nothing
// behind for the next script; and it ends, within the limits in budget.go.
// gopher-lua supplies the parser, the compiler and the instruction loop. It
// can neither meter allocation nor protect a table, so rewrite.go turns every
// operation that allocates or stores into a call to operators.go, and the
// standard library is this package's own.
package script

import (
	"crypto/sha1"
	"encoding/hex"

	lua "github.com/yuin/gopher-lua"
)

// Call runs one command for a script and returns its one RESP reply, which may
// be a RESP error. A non-nil err ends the script, and pcall cannot catch it.
// The callee may keep args.
type Call func(args [][]byte, resp3 bool) (reply []byte, err error)

// Request is one run of a script.
type Request struct {
	SHA        string // of Source
	Source     []byte
	Keys, Args [][]byte
	RESP3      bool // the client's protocol
	Call       Call
}

// SHA returns the name by which EVALSHA knows a script.
func SHA(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// Check returns the error that a client should get for a script that does not compile.
func Check(source []byte) error {
	_, err := compileScript(source)
	return err
}

// The compiled scripts that a Runner keeps are bounded by the size of their
// source, counting each as at least leastCacheCost.
const (
	cacheBytes     = 4 << 20
	leastCacheCost = 1 << 10
)

// Runner runs scripts one at a time. It is not safe for concurrent use.
type Runner struct {
	machine *machine // made on demand
	limits  limits
	cache   map[string]compiled
	cached  int // the sum of the costs in cache
}

type compiled struct {
	code *lua.FunctionProto
	cost int
}

// NewRunner returns a Runner with the default limits.
func NewRunner() *Runner {
	return &Runner{limits: defaultLimits, cache: map[string]compiled{}}
}

// Run runs a script and returns the client's reply. A script that fails to
// compile or raises an error has that error as its reply, and the calls that it
// made stand. A non-nil err is either Call's or a *BudgetError, and means that
// every call must be discarded.
func (r *Runner) Run(q Request) (reply []byte, err error) {
	code, err := r.compiled(q)
	if err != nil {
		return encodeError(err.Error()), nil
	}
	if r.machine == nil {
		r.machine = newMachine()
	}
	reply, err = r.machine.run(code, q, r.limits)
	// A stopped machine may be in any state, and a machine's stacks can keep
	// the last script's values from being collected.
	const mostRetained = 16 << 20
	if err != nil || r.machine.spent > mostRetained {
		r.machine = nil
	}
	return reply, err
}

func (r *Runner) compiled(q Request) (*lua.FunctionProto, error) {
	if c, ok := r.cache[q.SHA]; ok {
		return c.code, nil
	}
	code, err := compileScript(q.Source)
	if err != nil {
		return nil, err
	}
	cost := max(len(q.Source), leastCacheCost)
	for sha, victim := range r.cache { // map order makes eviction random
		if r.cached+cost <= cacheBytes {
			break
		}
		delete(r.cache, sha)
		r.cached -= victim.cost
	}
	r.cache[q.SHA] = compiled{code, cost}
	r.cached += cost
	return code, nil
}
