package load

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/faults/history"
)

func op(command string, outcome history.Outcome, reply ...string) *history.Op {
	o := &history.Op{Request: history.Command("%s", command), Via: "r", Outcome: outcome}
	for _, text := range reply {
		o.Reply.Text, o.Reply.Elems = text, append(o.Reply.Elems, client.Reply{Text: text})
	}
	return o
}

func TestAuditNamesEachWayOfGettingItWrong(t *testing.T) {
	var (
		pushed    = op("RPUSH q x", history.Done)
		popped    = op("LPOP q 1", history.Done, "x")
		moved     = op("BLMOVE q d LEFT RIGHT 1", history.Done, "x")
		remaining = op("LRANGE q 0 -1", history.Done, "x")
		arrived   = op("LRANGE d 0 -1", history.Done, "x")
	)
	for _, c := range []struct {
		want string
		ops  []*history.Op
	}{
		{"", []*history.Op{pushed, popped}},
		{"", []*history.Op{pushed, moved, arrived}},
		{"", []*history.Op{op("RPUSH q x", history.Uncertain)}},
		{"", []*history.Op{pushed, op("BLMOVE q d LEFT RIGHT 1", history.Uncertain), arrived}},
		{"no client was told", []*history.Op{pushed, op("BLMOVE q d LEFT RIGHT 1", history.Refused), arrived}},
		{"is lost", []*history.Op{pushed, op("LPOP q 1", history.Uncertain)}},
		{"is duplicated", []*history.Op{pushed, popped, remaining}},
		{"did not stay moved", []*history.Op{pushed, moved, remaining}},
		{"was refused", []*history.Op{op("RPUSH q x", history.Refused), remaining}},
		{"never pushed", []*history.Op{popped}},
	} {
		got := audit(history.New(), c.ops)
		if (got == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("got %v, want %q", got, c.want)
		}
	}
}

func TestOnlyAnUnlinkedWaiterMayBePassedOver(t *testing.T) {
	first, second := op("BLPOP q 6", history.Done, "q", "1"), op("BLPOP q 6", history.Done, "q", "0")
	first.Via = "flaky"
	l, h := line{waiters: []*history.Op{first, second}, push: op("RPUSH q 0 1", history.Done)}, history.New()
	if l.fair(h) {
		t.Error("the second waiter got the first element, and that passed")
	}
	h.Excuse(history.Outage{Member: "flaky", Severity: history.Unlinked, To: time.Second})
	if !l.fair(h) {
		t.Error("passing over an unlinked waiter did not pass")
	}
}
