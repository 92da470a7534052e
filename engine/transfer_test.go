package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"quolist/engine/command"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/test/workload"
)

// mover plays the coordinator in a move of slots between two benches.
type mover struct {
	from, to *bench
	id       wire.Epoch
	slots    wire.SlotRange
	parts    uint64
}

func (m *mover) copyPart(held, seal wire.Epoch) wire.ExportResult {
	part, ok := m.from.shard.Export(&wire.Export{ID: m.id, Number: m.parts, Slots: m.slots, Held: held})
	if !ok {
		m.from.t.Fatal("the export was given up")
	}
	load := wire.Encode(&wire.Import{ID: m.id, Number: m.parts, Seal: seal, Changes: part.Changes})
	m.to.apply(wire.ItemImport, load)
	m.to.apply(wire.ItemImport, load) // as after a failover
	m.parts++
	return part
}

// contents returns the canonical form of a shard's keys in the slots.
func contents(b *bench, slots wire.SlotRange) []byte {
	id := wire.Epoch{Reign: 99}
	var all []byte
	for n, more := uint64(0), true; more; n++ {
		part, _ := b.shard.Export(&wire.Export{ID: id, Number: n, Slots: slots})
		all, more = append(all, part.Changes...), part.More
	}
	return all
}

var queueCommands = []string{
	"QPOLICY SET *|a|b|[cd] RECLAIM-AFTER 9000|60000 [ MAX-DELIVERIES 2 DEAD-LETTER e|f ] [ MAX-LENGTH 9 ] [ ID-WINDOW 20000 ]",
	"QPOLICY DEL a|b|[cd]",
	"QPUSH <key> LEFT|RIGHT [ ID <value> ] [ DELAY 3000|50000 ] ELEMENTS <value> <value>",
	"LMOVE <key> <key> LEFT|RIGHT LEFT|RIGHT",
	"LMOVEM <key> <key> LEFT|RIGHT LEFT|RIGHT COUNT 2 OBO|BULK",
	"QTOUCH <key> <value>",
}

func TestSlotsMoveWhileTheyAreInUse(t *testing.T) {
	keys := []string{"a", "b", "c", "d", "e", "f"} // b, c and f are in the lower half
	slots := wire.SlotRange{To: slot.Count / 2}
	for seed := range uint64(20) {
		from, to := newBench(t), newBench(t)
		generator, random := workload.New(seed, keys), rand.New(rand.NewPCG(seed, 1))
		work := func() {
			for range 40 {
				op := wire.Op{Args: generator.Next()}
				if seed%2 == 1 && random.IntN(3) > 0 {
					op.Args = generator.From(queueCommands...)
				}
				if spec, err := command.Lookup(op.Args); err != nil || spec.Is(command.Local) {
					continue
				}
				from.request("c", wire.Request{Verb: wire.Probe, ID: from.newRun("c"), Ops: op.Append(nil)})
				from.do(fmt.Sprintf("c: wrote %d", random.IntN(2)))
				if from.do(fmt.Sprintf("advance %d", random.IntN(5000))); random.IntN(10) == 0 {
					from.do("sweep")
					from.do("due")
				}
			}
		}
		for _, b := range []*bench{from, to} {
			b.plan("c", fmt.Sprintf("_adopt 0 %d", slot.Count), nil, true)
		}
		to.do("advance 123456") // the shards' clocks differ
		m := mover{from: from, to: to, id: wire.Epoch{Reign: 1, Number: 1}, slots: slots}
		for range 5 {
			work()
			m.copyPart(wire.Epoch{}, wire.Epoch{})
		}
		work()
		from.do("release")
		last := m.copyPart(wire.Epoch{Reign: 1, Number: from.epoch}, wire.Epoch{Reign: 1, Number: to.epoch})
		if !last.Settled {
			t.Fatalf("seed %d: not settled", seed)
		}
		to.plan("c", fmt.Sprintf("_adopt %d %d %d %d", slots.From, slots.To, last.Age, last.Tickets), nil, true)
		if want, got := contents(from, slots), contents(to, slots); !bytes.Equal(got, want) {
			t.Fatalf("seed %d: the copy has\n%q\nbut the original has\n%q", seed, got, want)
		}
	}
}

// moveForeignSlot runs lines on a shard that has foreignKey, and returns another
// shard that has then been given the key.
func moveForeignSlot(t *testing.T, lines ...string) *bench {
	from, to := newBench(t), newBench(t)
	at := slot.Of([]byte(foreignKey))
	from.plan("c", fmt.Sprintf("_adopt %d %d", at, at+1), nil, true)
	for _, line := range lines {
		from.do(line)
	}
	to.do("release")
	m := mover{from: from, to: to, id: wire.Epoch{Reign: 1, Number: 1}, slots: wire.SlotRange{From: at, To: at + 1}}
	m.copyPart(wire.Epoch{}, wire.Epoch{})
	last := m.copyPart(wire.Epoch{Reign: 1, Number: from.epoch}, wire.Epoch{Reign: 1, Number: to.epoch})
	to.plan("c", fmt.Sprintf("_adopt %d %d %d %d", at, at+1, last.Age, last.Tickets), last.Guests, true)
	to.take()
	return to
}

func (b *bench) want(outcomes string, lines ...string) {
	b.t.Helper()
	for _, line := range lines {
		b.do(line)
	}
	if got := fmt.Sprint(b.take()); got != outcomes {
		b.t.Fatalf("got %s, want %s", got, outcomes)
	}
}

func TestWaitersAndWatchesMoveWithTheirSlot(t *testing.T) {
	to := moveForeignSlot(t, "ann: BLPOP elsewhere 0", "bob: BLPOP elsewhere 0", "cat: _watch elsewhere 7")
	// Bob comes back first, and even after the push.
	to.want("[cat: OK; 2 bob: waiting with ticket 2 ann: waiting with ticket 1 ann: [elsewhere x] bob: [elsewhere y]]",
		"cat: MULTI; _watched elsewhere 7; RPUSH elsewhere x y; EXEC", "bob: ticket 2 BLPOP elsewhere 0", "ann: ticket 1 BLPOP elsewhere 0")
}

func TestWaiterWhoseSessionExpiredKeepsItsTicketThroughAMove(t *testing.T) {
	to := moveForeignSlot(t, "cat: BLPOP other 0", "ann@2: BLPOP elsewhere 0", "expire 2")
	to.want("[bob: waiting with ticket 3 ann: waiting with ticket 2 ann: [elsewhere x] cat: 1]",
		"bob: BLPOP elsewhere 0", "ann: ticket 2 BLPOP elsewhere 0", "cat: RPUSH elsewhere x")
}
