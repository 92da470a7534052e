package backup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

func piece(db uint8, name string, last bool) []byte {
	return wire.Encode(&wire.Change{Key: wire.Key{DB: db, Name: []byte(name)}, Payload: []byte("payload"), Last: last})
}

var about = About{Taken: time.Unix(1e9, 0).UTC(), Cluster: "c", Release: "r", DropUnconfirmed: true}

func file(t *testing.T, frames ...[]byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w := NewWriter(&b, about)
	for _, changes := range frames {
		if err := w.Add(changes); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestOnlyWholeValuesOfClientsCountAsKeys(t *testing.T) {
	whole := file(t, piece(0, "long", false), nil, slices.Concat(piece(0, "long", true), piece(15, "b", true)), piece(keyspace.Databases+1, "hidden", true))
	got, err := Verify(bytes.NewReader(whole))
	if want := (Summary{about, 2, int64(len(whole))}); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEveryDamageIsRefused(t *testing.T) {
	a, b := piece(0, "a", true), piece(0, "b", true)
	whole := file(t, a, b)
	frame := frameHead + len(a) + 2*checksumSize
	second := len(whole) - frameHead - 2*checksumSize - frame
	damaged := [][]byte{
		append(slices.Clone(whole), 0),
		slices.Concat(whole[:second-frame], whole[second:]),
		file(t, piece(0, "unfinished", false)),
		file(t, wire.Encode(&wire.Change{Op: []byte("a command")})),
		file(t, a[:len(a)-1]),
	}
	for i := range whole {
		damaged = append(damaged, whole[:i])
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1 << bit
			damaged = append(damaged, flipped)
		}
	}
	for _, data := range damaged {
		if _, err := Verify(bytes.NewReader(data)); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%q: got %v", data, err)
		}
	}
}

func TestNewerFormatIsNotCalledDamage(t *testing.T) {
	var b bytes.Buffer
	(&Writer{w: &b}).part(binary.LittleEndian.AppendUint32([]byte(magic), version+1))
	if _, err := Verify(&b); err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "has format 2") {
		t.Fatalf("got %v", err)
	}
}
