package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// read runs commands without the log. meanwhile runs before a deferred answer is taken.
func (b *bench) read(commands string, meanwhile func()) (o outcome, deferred bool) {
	b.t.Helper()
	events, later := b.shard.Read(nil, wire.Request{ID: 1 << 60, Ops: encodeOps(commands)}, b.now)
	if later != nil {
		meanwhile()
		events = later()
	}
	if err := wire.Decode(events, &o.event); err != nil || o.event.ID != 1<<60 {
		b.t.Fatalf("event %d: %v", o.event.ID, err)
	}
	return o, later != nil
}

// load applies commands with no twin, for states that are too large to snapshot often.
func (b *bench) load(commands string) {
	b.t.Helper()
	b.index++
	plan := wire.Plan{Time: b.now, Ops: encodeOps(commands)}
	plan.Cuts = []wire.Cut{{Session: b.routerOf("").ref.Session, End: uint64(len(plan.Ops))}}
	b.epoch++
	step := wire.Step{Epoch: wire.Epoch{Reign: 1, Number: b.epoch}, Plans: []wire.Committed{{Index: b.index, Plan: wire.Encode(&plan)}}}
	entry := wire.Entry{Version: wire.Version, Time: b.now, Items: wire.Encode(&wire.Item{Kind: wire.ItemStep, Body: wire.Encode(&step)})}
	if err := b.shard.Apply(b.index, 1, wire.Encode(&entry), silentHost{}); err != nil {
		b.t.Fatal(err)
	}
}

func TestReadsWithAndWithoutKeysShareARun(t *testing.T) {
	b := newBench(t)
	b.shard, b.twin = engine.New(slot.Founding(1, 1)), engine.New(slot.Founding(1, 1))
	b.do("ann: SET k v; _subscribe channel news 2")
	o, _ := b.read("SCAN 0; GET k; PUBSUB NUMSUB news; SCAN 0 COUNT x; PUBSUB CHANNELS; PUBSUB NUMPAT; GET k", nil)
	if got, want := o.String(), ": [0 [k]]; v; [news 2]; ERR; [news]; 0; v"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALongRunOfScansIsAnsweredFromACopy(t *testing.T) {
	b := newBench(t)
	var keys strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&keys, " {k}%d v", i)
	}
	b.load("MSET" + keys.String())
	scan := fmt.Sprintf("SCAN %d COUNT 5000 MATCH *999", uint64(slot.Of([]byte("k")))<<32)
	alone, _ := b.read(scan, nil)
	want := join(alone.replies(), "")

	// PUBSUB needs the shard, and so ends a long run, or keeps its own short.
	o, _ := b.read("PUBSUB NUMPAT"+strings.Repeat(";"+scan, 100), nil)
	if n := len(o.replies()); n < 2 || n > 100 {
		t.Errorf("%d replies at once", n)
	}
	o, deferred := b.read(strings.Repeat(scan+";", 100)+"PUBSUB NUMPAT", func() { b.load("FLUSHALL") })
	if got := join(o.replies(), ""); !deferred || !strings.Contains(want, "{k}999") || got != strings.Repeat(want, 100) {
		t.Errorf("deferred %t: got %.100s, want 100 of %s", deferred, got, want)
	}
}

func TestALargeReplyOutlastsLaterReads(t *testing.T) {
	b := newBench(t)
	element := strings.Repeat("e", 1000)
	b.load("SETRANGE s 2000000 end; SETRANGE s 8190 across; RPUSH l first" + strings.Repeat(" "+element, 1500))
	holes := strings.Repeat("\x00", 2000000)
	for command, want := range map[string]string{
		"GET s":         holes[:8190] + "across" + holes[8196:] + "end",
		"LRANGE l 0 -2": "[first" + strings.Repeat(" "+element, 1499) + "]",
	} {
		b.read("LRANGE l 0 500", nil) // leaves its bytes in the buffer
		o, _ := b.read(command, func() { b.read("LRANGE l 1 -1", func() {}) })
		if got := join(o.replies(), ""); got != want {
			t.Errorf("%s: got %d bytes that differ from the %d wanted", command, len(got), len(want))
		}
	}
	b.read("LRANGE l 0 500", nil)
	if o, _ := b.read("GETRANGE s 8000 30000", nil); join(o.replies(), "") != holes[:190]+"across"+holes[8196:30001] {
		t.Error("unwritten bytes of a string are not zero")
	}
}
