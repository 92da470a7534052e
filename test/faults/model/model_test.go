package model

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"quolist/test/client"
	"quolist/test/faults/history"
)

// parse reads "client call return command -> result". Times are in seconds, and
// a result is an outcome or a reply with no nested arrays.
func parse(t *testing.T, line string) *history.Op {
	t.Helper()
	head, result, _ := strings.Cut(line, " -> ")
	op := &history.Op{Via: "r", Request: history.Args(strings.Fields(head)[3:]...)}
	var call, end int
	if _, err := fmt.Sscan(head, &op.Client, &call, &end); err != nil {
		t.Fatal(err)
	}
	op.Call, op.Return = time.Duration(call)*time.Second, time.Duration(end)*time.Second
	for _, outcome := range []history.Outcome{history.Refused, history.Uncertain, history.Unanswered} {
		if result == outcome.String() {
			op.Outcome = outcome
		}
	}
	op.Reply = reply(result)
	return op
}

func reply(text string) client.Reply {
	if inside, isArray := strings.CutPrefix(text, "["); isArray {
		r := client.Reply{Elems: []client.Reply{}}
		for word := range strings.FieldsSeq(strings.TrimSuffix(inside, "]")) {
			r.Elems = append(r.Elems, reply(word))
		}
		return r
	}
	if _, err := strconv.Atoi(text); err == nil {
		return client.Reply{Kind: ':', Text: text}
	}
	return client.Reply{Kind: '$', Text: text, Null: text == null}
}

func TestVerdicts(t *testing.T) {
	const pushed = "1 0 1 RPUSH q x y -> 2; "
	for _, c := range []struct {
		name, ops, final string // final is the list q
		oneShard         bool
		routerDies       bool // at 4 s
		legal            bool
	}{
		{name: "plain", ops: pushed + "2 2 3 LPOP q -> x", final: "[y]", legal: true},
		{name: "lost write", ops: pushed + "2 2 3 LLEN q -> 2", final: "[]"},
		{name: "stale read", ops: pushed + "2 2 3 LLEN q -> 0", final: "[x y]"},
		{name: "overlapping read", ops: pushed + "2 0 3 LLEN q -> 0", final: "[x y]", legal: true},

		{name: "refused and absent", ops: "1 0 1 RPUSH q x -> refused", final: "[]", legal: true},
		{name: "refused and present", ops: "1 0 1 RPUSH q x -> refused", final: "[x]"},
		{name: "uncertain and absent", ops: "1 0 1 RPUSH q x -> uncertain", final: "[]", legal: true},
		{name: "uncertain and late", ops: "1 0 1 RPUSH q x -> uncertain; 1 2 3 RPUSH q y -> 1", final: "[y x]", legal: true},
		{name: "uncertain and twice", ops: "1 0 1 RPUSH q x -> uncertain", final: "[x x]"},

		{name: "pipeline out of order", ops: "1 0 9 RPUSH h x -> 1; 1 0 9 RPUSH q x -> 1; 2 1 2 LLEN q -> 1; 2 3 4 LLEN h -> 0", final: "[x]"},
		{name: "unanswered prefix", ops: "1 0 1 LLEN q -> unanswered; 1 0 1 RPUSH q x -> unanswered; 1 0 1 RPUSH q y -> unanswered", final: "[x]", legal: true},
		{name: "unanswered gap", ops: "1 0 1 RPUSH q x -> unanswered; 1 0 1 RPUSH q y -> unanswered", final: "[y]"},

		{name: "undelivered pop returns", ops: pushed + "2 2 3 LPOP q 2 -> uncertain; 1 4 5 RPUSH q z -> 1", final: "[x y z]", legal: true},
		{name: "undelivered pop is dropped", ops: pushed + "2 2 3 LPOP q -> unanswered", final: "[y]"},
		{name: "put back at the wrong end", ops: pushed + "2 2 3 LPOP q -> uncertain", final: "[y x]"},
		{name: "put back after DEL", ops: pushed + "2 2 3 LPOP q -> uncertain; 1 4 5 DEL q -> 1", final: "[x]"},
		{name: "uncertain move stays", ops: pushed + "2 2 3 LMOVE q p LEFT LEFT -> uncertain", final: "[y]", legal: true},
		{name: "delivered twice", ops: pushed + "2 2 3 LPOP q -> x", final: "[x y]"},
		{name: "delivered twice by a dying router", ops: pushed + "2 2 3 LPOP q -> x", final: "[x y]", routerDies: true, legal: true},
		{name: "put back long after delivery", ops: "1 0 1 RPUSH q x -> 1; 1 0 1 LPOP q -> x", final: "[x]", routerDies: true},

		{name: "earlier key held all along", ops: pushed + "1 2 3 RPUSH h z -> 1; 2 4 5 BLPOP h q 1 -> [q x]", final: "[y]"},
		{name: "earlier key filled meanwhile", ops: "2 0 9 BLPOP h q 1 -> [q x]; 1 1 2 RPUSH h z -> 1; 1 3 4 RPUSH q x -> 1", final: "[]", legal: true},
		{name: "the same on one shard", ops: "2 0 9 BLPOP h q 1 -> [q x]; 1 1 2 RPUSH h z -> 1; 1 3 4 RPUSH q x -> 1", final: "[]", oneShard: true},
		{name: "null while an element moves", ops: "1 0 1 RPUSH h x -> 1; 2 2 9 BLPOP q h 1 -> nil; 1 3 4 LMOVE h q LEFT LEFT -> x", final: "[x]"},
	} {
		h := history.New()
		if c.routerDies {
			h.Excuse(history.Outage{Member: "r", Severity: history.Lost, From: 4 * time.Second, To: 4 * time.Second})
		}
		round := Round{OneShard: c.oneShard, Final: parse(t, "9 20 21 LRANGE q 0 -1 -> "+c.final)}
		for line := range strings.SplitSeq(c.ops, "; ") {
			round.Ops = append(round.Ops, parse(t, line))
		}
		if err := round.Check(h); (err == nil) != c.legal {
			t.Errorf("%s: legal is %v, but the verdict is %v", c.name, c.legal, err)
		}
	}
}
