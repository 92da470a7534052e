package wire

import (
	"bytes"
	"math"
	"reflect"
	"testing"
)

// samples has every message, with no field left at zero.
func samples() []Message {
	b, epoch, slots := []byte("bytes"), Epoch{1, 2}, SlotRange{3, 4}
	key, event := Key{5, b}, Event{Done, true, 6, 7, b, b}
	plans := []Committed{{8, 9, b}}
	return []Message{
		&Envelope{1, 2, 3, b}, &Stream{1, b}, &Entry{Version, -1, 2, true, b}, &Item{ItemBatch, 1, b},
		&Attach{Session: 1, Generation: 2, Fresh: true, Owner: "owner", Drop: true, Received: 3},
		&SessionRef{1, 2, true}, &Batch{1, 2, 3, 4, b}, &Request{Run, 1, 2, b}, &event,
		&Txn{Session: 1, ID: 2, Floor: 3, Ticket: 4, Ops: b},
		&Step{Epoch: epoch, Plans: plans, HoldAll: true, HoldSlots: slots, Hold: []Key{key}}, &Stage{epoch, b},
		&Trial{Epoch: epoch, Time: 1, Staged: 2, Revision: 3, From: 4, AskFrom: 5, Ops: b, Reads: b},
		&TrialResult{Current: true, Restart: true, Steals: true, Replies: b},
		&Plan{Time: 1, ServeFrom: 2, Cuts: []Cut{{1, 2, 3}}, Ops: b},
		&Commit{Term: 1, Control: b, Delivered: plans, Plans: plans, Verdicts: []Verdict{{1, 2, event}}},
		&Export{ID: epoch, Number: 1, Slots: slots, Held: epoch, Idle: true},
		&ExportResult{Slots: slots, More: true, Settled: true, Age: 1, Tickets: 2, Guests: b, Changes: b},
		&Import{ID: epoch, Number: 1, Seal: epoch, Changes: b},
		&Change{Key: key, Payload: b, Last: true, ExpireAt: 1}, &Change{Op: b, Time: 1, Seed: 2},
	}
}

func blank(like Message) Message {
	m, _ := reflect.New(reflect.TypeOf(like).Elem()).Interface().(Message)
	return m
}

func TestMessagesSurviveTheWire(t *testing.T) {
	for _, sent := range samples() {
		got := blank(sent)
		if err := Decode(Encode(sent), got); err != nil || !bytes.Equal(Encode(got), Encode(sent)) {
			t.Errorf("%#v came back as %#v, %v", sent, got, err)
		}
	}
}

func TestEncodingInPartsGivesTheSameBytes(t *testing.T) {
	for _, size := range []int{0, 127, 128, 1 << 14} {
		data := bytes.Repeat([]byte("d"), size)
		event := Event{Kind: Done, Flag: true, ID: math.MaxUint64, N: math.MaxUint64, Data: data}
		if got := event.EncodeAround(append(make([]byte, EventRoom), data...)); !bytes.Equal(got, Encode(&event)) {
			t.Errorf("an event with %d bytes of data starts %.50q", size, got)
		}
		got := append(Envelope{1, 2, 3, nil}.Wrap(&Stream{Applied: 4}), data...)
		if !bytes.Equal(got, Encode(&Envelope{1, 2, 3, Encode(&Stream{4, data})})) {
			t.Errorf("an envelope with %d bytes of events starts %.50q", size, got)
		}
	}
}

// FuzzDecode checks that any bytes are refused, or decode to a message that
// encodes and decodes to itself.
func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		f.Add(Encode(m))
	}
	f.Add((&Op{Args: [][]byte{[]byte("lpop"), []byte("q")}}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, like := range samples() {
			first, second := blank(like), blank(like)
			if Decode(data, first) == nil && (Decode(Encode(first), second) != nil || !bytes.Equal(Encode(first), Encode(second))) {
				t.Errorf("%#v changes on the wire", first)
			}
		}
		var op, again Op
		if _, _, err := op.Parse(data); err == nil {
			if _, rest, err := again.Parse(op.Append(nil)); err != nil || len(rest) > 0 || !bytes.Equal(op.Append(nil), again.Append(nil)) {
				t.Errorf("%#v changes on the wire", op)
			}
		}
		for _, reply := range Replies(data) {
			if len(reply) > len(data) {
				t.Errorf("a reply of %d bytes in %d", len(reply), len(data))
			}
		}
	})
}

// Logs and snapshots hold these numbers, so a new constant goes after the others.
func TestStoredNumbersStay(t *testing.T) {
	countsFromOne(t, Run, Probe, Watch, Accept, Renew, Cancel, Confirm, GiveUp)
	countsFromOne(t, ItemBatch, ItemAttach, ItemDetach, ItemEnd, ItemSweep, ItemStep, ItemStage,
		ItemCommit, ItemControl, ItemMark, ItemImport, ItemDue)
	countsFromOne(t, Done, Parked, Offered, Empty, Cancelled, Moved,
		NeedsLog, Planned, Refused, Published, StoodIn)
	for bit, flag := range []OpFlags{RESP3, Begin, Joined, Atomic, Silent, Streak, Repeated} {
		if flag != 1<<bit {
			t.Errorf("the flag stored as %d is now %d", 1<<bit, flag)
		}
	}
}

func countsFromOne[T ~uint8](t *testing.T, constants ...T) {
	t.Helper()
	for i, constant := range constants {
		if int(constant) != i+1 {
			t.Errorf("the %T stored as %d is now %d", constant, i+1, constant)
		}
	}
}
