package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"quolist/test/client"
)

// Request is what takes effect in one step: a command, or a transaction.
// Command names are in upper case.
type Request struct {
	Commands [][]string
	Multi    bool
}

// Command formats a command and splits it at spaces.
func Command(format string, args ...any) Request { return Args(client.Line(format, args...)...) }

// Args makes a request of one command.
func Args(args ...string) Request { return Request{Commands: [][]string{args}} }

// Multi makes one transaction of the requests' commands.
func Multi(requests ...Request) Request {
	multi := Request{Multi: true}
	for _, r := range requests {
		multi.Commands = append(multi.Commands, r.Commands...)
	}
	return multi
}

// Name returns the command's name, or MULTI.
func (r Request) Name() string {
	if r.Multi {
		return "MULTI"
	}
	return r.Commands[0][0]
}

func (r Request) String() string {
	var commands []string
	for _, args := range r.wire() {
		commands = append(commands, fmt.Sprintf("%.300s", strings.Join(args, " ")))
	}
	return strings.Join(commands, "; ")
}

func (r Request) wire() [][]string {
	if r.Multi {
		return slices.Concat([][]string{{"MULTI"}}, r.Commands, [][]string{{"EXEC"}})
	}
	return r.Commands
}

// Timeout returns how long a request that may park asks to wait.
func (r Request) Timeout() (d time.Duration, blocks bool) {
	switch r.Name() {
	case "BLPOP", "BRPOP", "BLMOVE", "BZPOPMIN":
		args := r.Commands[0]
		seconds, err := strconv.ParseFloat(args[len(args)-1], 64)
		return time.Duration(seconds * float64(time.Second)), err == nil
	}
	return 0, false
}

// PopKeys returns the keys of a plain pop, which is one whose elements may be
// put back, in order of priority. It returns nil for any other request.
func (r Request) PopKeys() []string {
	switch args := r.Commands[0]; r.Name() {
	case "LPOP", "RPOP", "ZPOPMIN":
		return args[1:2]
	case "BLPOP", "BRPOP", "BZPOPMIN":
		return args[1 : len(args)-1]
	case "LMPOP": // with no COUNT
		return args[2 : len(args)-1]
	}
	return nil
}

// Popped returns what an answered plain pop took, if anything.
func (op *Op) Popped() (key string, elements []string) {
	r, keys := op.Reply, op.PopKeys()
	switch name := op.Name(); {
	case keys == nil || op.Outcome != Done || r.Null || r.IsError() || r.Elems != nil && len(r.Elems) == 0:
		return "", nil
	case name == "LMPOP":
		return r.Elems[0].Text, r.Elems[1].Strings()
	case name == "ZPOPMIN":
		return keys[0], r.Strings()[:1]
	case name[0] == 'B':
		return r.Elems[0].Text, r.Strings()[1:2]
	case r.Elems != nil:
		return keys[0], r.Strings()
	default:
		return keys[0], []string{r.Text}
	}
}
