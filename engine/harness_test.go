package engine_test

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"quolist/engine"
	"quolist/engine/resp"
	"quolist/engine/slot"
	"quolist/engine/wire"
)

// bench drives a shard as routers and the coordinator would, one line of text to
// a log entry. A twin gets the same entries but is restored from a snapshot
// before each, so every test also shows that snapshots miss nothing.
type bench struct {
	t           testing.TB
	shard, twin *engine.Shard
	index       uint64
	now         int64
	elapsed     uint64 // since the last entry
	full        bool
	epoch       uint64
	routers     map[string]*testRouter
	runs        map[string]uint64 // a client's latest run
	names       map[uint64]string
	out         []outcome
}

type outcome struct {
	client string
	event  wire.Event
}

type testRouter struct {
	ref      wire.SessionRef
	number   uint64
	received uint64
	last     []byte // its latest batch
}

// foreignKey is the one key whose slot the shard under test does not own.
const foreignKey = "elsewhere"

func newBench(t testing.TB) *bench {
	owned := slot.Founding(1, 1)
	owned.Remove(slot.Of([]byte(foreignKey)))
	return &bench{
		t: t, shard: engine.New(owned), twin: engine.New(owned), now: 1e12,
		routers: map[string]*testRouter{}, runs: map[string]uint64{}, names: map[uint64]string{},
	}
}

type silentHost struct{}

func (silentHost) Result(uint64, []byte)    {}
func (silentHost) Foreign(wire.Item) []byte { return nil }

func snapshot(t testing.TB, s *engine.Shard) []byte {
	var b bytes.Buffer
	if err := s.Snapshot()(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func (b *bench) apply(kind wire.ItemKind, body []byte) {
	var err error
	if b.twin, err = engine.Restore(bufio.NewReader(bytes.NewReader(snapshot(b.t, b.twin)))); err != nil {
		b.t.Fatal(err)
	}
	b.index++
	entry := wire.Encode(&wire.Entry{Version: wire.Version, Time: b.now, Elapsed: b.elapsed, Full: b.full, Items: wire.Encode(&wire.Item{Kind: kind, Body: body})})
	b.elapsed = 0
	for _, s := range []*engine.Shard{b.shard, b.twin} {
		if err := s.Apply(b.index, 1, entry, silentHost{}); err != nil {
			b.t.Fatal(err)
		}
	}
	if !bytes.Equal(snapshot(b.t, b.shard), snapshot(b.t, b.twin)) {
		b.t.Fatalf("after entry %d, a replica restored from a snapshot differs", b.index)
	}
	b.shard.Touched(b.collect)
}

func (b *bench) collect(state engine.SessionState, open bool) {
	if !open {
		return
	}
	r := b.routers[state.Owner]
	for c := wire.Decoder(state.Events[r.received-state.Base:]); c.More(); {
		var event wire.Event
		if event.Code(&c); event.Kind == wire.Published {
			b.out = append(b.out, outcome{"router " + state.Owner, event})
		} else if event.Kind == wire.StoodIn {
			b.runs["for-"+b.names[event.N]] = event.ID
			b.out = append(b.out, outcome{b.names[event.N], event})
		} else if client, known := b.names[event.ID]; known {
			b.out = append(b.out, outcome{client, event})
		}
	}
	r.received = state.Base + uint64(len(state.Events))
}

// routerOf returns the router of a client named "client@router" or "client".
func (b *bench) routerOf(client string) *testRouter {
	_, name, ok := strings.Cut(client, "@")
	if !ok {
		name = "1"
	}
	if b.routers[name] == nil {
		b.routers[name] = &testRouter{ref: wire.SessionRef{Session: wire.SessionID(1 + slot.Of([]byte(name)))}}
		b.attach(name, true)
	}
	return b.routers[name]
}

func (b *bench) attach(name string, fresh bool) {
	r := b.routers[name]
	b.apply(wire.ItemAttach, wire.Encode(&wire.Attach{Session: r.ref.Session, Generation: r.ref.Generation, Fresh: fresh, Owner: name, Received: r.received}))
}

func (b *bench) request(client string, req wire.Request) {
	r := b.routerOf(client)
	r.number++
	r.last = wire.Encode(&wire.Batch{Session: r.ref.Session, Generation: r.ref.Generation, Number: r.number, Received: r.received, Requests: wire.Encode(&req)})
	b.apply(wire.ItemBatch, r.last)
}

func (b *bench) newRun(client string) uint64 {
	id := uint64(len(b.names) + 1)
	b.runs[client], b.names[id] = id, client
	return id
}

// encodeOps reads commands separated by ";". MULTI and EXEC enclose a transaction,
// STREAK before a push sets that flag, and REPEAT n before a pop sets that one.
func encodeOps(text string) (ops []byte) {
	var flags wire.OpFlags
	var index uint32
	for command := range strings.SplitSeq(text, ";") {
		op := wire.Op{Flags: flags, Index: index, Args: bytes.Fields([]byte(command))}
		switch string(op.Args[0]) {
		case "MULTI":
			op.Flags, op.Args, flags = wire.Begin, nil, wire.Joined|wire.Atomic
		case "EXEC":
			flags = 0
			continue
		case "STREAK":
			op.Flags, op.Args = wire.Streak, op.Args[1:]
			index += uint32(len(op.Args) - 3)
		case "REPEAT":
			times, _ := strconv.Atoi(string(op.Args[1]))
			op.Flags, op.Times, op.Args = wire.Repeated, uint32(times), op.Args[2:]
			index += op.Times - 1
		case "_watched":
			op.Flags |= wire.Silent
		}
		if ops = op.Append(ops); !op.Is(wire.Silent) {
			index++
		}
	}
	return ops
}

func (b *bench) number(text string) uint64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		b.t.Fatal(err)
	}
	return n
}

// do runs one line: "client: ..." or an event in the world.
func (b *bench) do(line string) {
	if client, rest, ok := strings.Cut(line, ": "); ok {
		b.doClient(client, rest)
		return
	}
	words := strings.Fields(line)
	switch words[0] {
	case "detach":
		b.apply(wire.ItemDetach, wire.Encode(&b.routerOf("@"+words[1]).ref))
	case "attach":
		b.routerOf("@" + words[1])
		b.attach(words[1], false)
	case "expire", "expire-dropping":
		r := b.routerOf("@" + words[1])
		b.apply(wire.ItemEnd, wire.Encode(&wire.SessionRef{Session: r.ref.Session, Generation: r.ref.Generation, Drop: words[0] != "expire"}))
	case "reopen":
		r := b.routers[words[1]]
		*r = testRouter{ref: wire.SessionRef{Session: r.ref.Session, Generation: r.ref.Generation + 1}}
		b.attach(words[1], true)
	case "resend":
		b.apply(wire.ItemBatch, b.routerOf("@"+words[1]).last)
	case "hold", "release":
		b.step(nil, words[1:])
	case "disown":
		at := slot.Of([]byte(words[1]))
		b.plan("@1", fmt.Sprintf("_disown %d %d", at, at+1), nil, true)
		b.out = slices.DeleteFunc(b.out, func(o outcome) bool { return o.client == "@1" })
	case "sweep":
		b.apply(wire.ItemSweep, nil)
	case "due":
		b.apply(wire.ItemDue, nil)
	case "agenda":
		b.describeAgenda()
	case "advance":
		b.now += int64(b.number(words[1]))
		b.elapsed += 1000 * b.number(words[1])
	case "full":
		b.full = true
	default:
		b.t.Fatalf("unknown line %q", line)
	}
}

func (b *bench) describeAgenda() {
	agenda := b.shard.Agenda(b.shard.Clock()+int64(b.elapsed), func([]byte) bool { return true })
	text := fmt.Sprintf("+local %t", agenda.Local)
	for _, list := range agenda.Remote {
		text += fmt.Sprintf(", %s to %s", list.Key.Name, list.Targets)
	}
	b.out = append(b.out, outcome{"agenda", wire.Event{Kind: wire.Done, Data: wire.AppendReply(nil, 0, []byte(text+"\r\n"))}})
}

func (b *bench) step(plans []wire.Committed, hold []string) {
	b.epoch++
	step := wire.Step{Epoch: wire.Epoch{Reign: 1, Number: b.epoch}, Plans: plans}
	for _, key := range hold {
		step.Hold = append(step.Hold, wire.Key{Name: []byte(key)})
	}
	// A step may be sent again after a failover.
	b.apply(wire.ItemStep, wire.Encode(&step))
	b.apply(wire.ItemStep, wire.Encode(&step))
}

func (b *bench) plan(client, commands string, more []byte, tried bool) {
	plan := wire.Plan{Time: b.now, Ops: append(encodeOps(commands), more...)}
	if tried {
		plan.ServeFrom = uint64(len(plan.Ops))
	}
	plan.Cuts = []wire.Cut{{Session: b.routerOf(client).ref.Session, ID: b.newRun(client), End: uint64(len(plan.Ops))}}
	b.step([]wire.Committed{{Index: b.index, Plan: wire.Encode(&plan)}}, nil)
}

func (b *bench) doClient(client, line string) {
	verb, rest, _ := strings.Cut(line, " ")
	follow := map[string]wire.Verb{"accept": wire.Accept, "renew": wire.Renew, "cancel": wire.Cancel, "give-up": wire.GiveUp}
	switch verb {
	case "accept", "renew", "cancel", "give-up":
		b.request(client, wire.Request{Verb: follow[verb], ID: b.runs[client]})
	case "wrote":
		b.request(client, wire.Request{Verb: wire.Confirm, ID: b.runs[client], N: b.number(rest)})
	case "probe":
		b.request(client, wire.Request{Verb: wire.Probe, ID: b.newRun(client), Ops: encodeOps(rest)})
	case "remote":
		b.request(client, wire.Request{Verb: wire.Watch, ID: b.newRun(client), Ops: encodeOps(rest)})
	case "ticket":
		ticket, rest, _ := strings.Cut(rest, " ")
		b.request(client, wire.Request{Verb: wire.Run, ID: b.newRun(client), N: b.number(ticket), Ops: encodeOps(rest)})
	case "plan", "tried-plan":
		b.plan(client, rest, nil, verb == "tried-plan")
	case "try":
		result := b.shard.Try(&wire.Trial{Epoch: wire.Epoch{Reign: 1, Number: b.epoch}, Time: b.now, Ops: encodeOps(rest)})
		b.out = append(b.out, outcome{client, wire.Event{Kind: wire.Done, Data: result.Replies}})
	case "read":
		var event wire.Event
		events, _ := b.shard.Read(nil, wire.Request{Ops: encodeOps(rest)}, b.now)
		if err := wire.Decode(events, &event); err != nil {
			b.t.Fatal(err)
		}
		b.out = append(b.out, outcome{client, event})
	default:
		b.request(client, wire.Request{Verb: wire.Run, ID: b.newRun(client), Ops: encodeOps(line)})
	}
}

// take returns the outcomes since the last call.
func (b *bench) take() []outcome {
	out := b.out
	b.out = nil
	return out
}

func (o outcome) replies() (values []resp.Value) {
	for _, reply := range wire.Replies(o.event.Data) {
		v, _, _ := resp.Parse(reply)
		values = append(values, v)
	}
	return values
}

func (o outcome) String() string {
	words := map[wire.EventKind]string{
		wire.Parked: fmt.Sprintf("waiting with ticket %d", o.event.N), wire.Offered: "offered", wire.Empty: "empty",
		wire.Cancelled: "cancelled", wire.Moved: "moved", wire.NeedsLog: "needs the log", wire.StoodIn: "has a stand-in",
	}
	text := words[o.event.Kind]
	switch {
	case o.event.Kind == wire.Done:
		text = join(o.replies(), "; ")
	case o.event.Kind == wire.Published:
		text = fmt.Sprintf("%s on %s", o.event.Data[o.event.N:], o.event.Data[:o.event.N])
	case o.event.Flag:
		text += ", not always empty"
	}
	return o.client + ": " + text
}

func join(values []resp.Value, separator string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		switch v.Kind {
		case 0:
			texts[i] = "-"
		case '_':
			texts[i] = "null"
		case ':':
			texts[i] = strconv.FormatInt(v.Int, 10)
		case '*':
			texts[i] = "[" + join(v.Elems, " ") + "]"
		case '-':
			texts[i], _, _ = strings.Cut(string(v.Str), " ")
		default:
			texts[i] = string(v.Str)
		}
	}
	return strings.Join(texts, separator)
}

func (b *bench) routerNames() []string { return slices.Sorted(maps.Keys(b.routers)) }
