package keyspace

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"quolist/test/proc"
)

func encode(t testing.TB, k *Keyspace) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := k.Encode(&buf); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func decode(b []byte) (*Keyspace, error) { return Decode(bufio.NewReader(bytes.NewReader(b))) }

func TestEncodingRoundTripsAndIsCanonical(t *testing.T) {
	w := newTwin(proc.Seed(t))
	long := slices.Repeat([]string{"small", strings.Repeat("x", 3*pieceSize), ""}, 3)
	push(w.keys, 5, "long", long...)
	w.model[place{5, "long"}] = modelled{elements: long}
	for range 10 {
		w.change(1000)
		encoded := encode(t, w.keys)

		rebuilt := New() // in another order, with other chunks
		for at, r := range w.model {
			e := rebuilt.Create(at.db, []byte(at.key), List)
			for _, element := range slices.Backward(r.elements) {
				e.Value().(*ListValue).PushFront([]byte(element))
			}
			rebuilt.SetExpiry(at.db, []byte(at.key), r.expireAt)
		}
		if !bytes.Equal(encode(t, rebuilt), encoded) {
			t.Fatal("equal contents gave different bytes")
		}

		r := bufio.NewReader(bytes.NewReader(append(encoded, "after"...)))
		var err error
		if w.keys, err = Decode(r); err != nil {
			t.Fatal(err)
		}
		if rest, _ := io.ReadAll(r); string(rest) != "after" {
			t.Fatalf("Decode left %q unread", rest)
		}
		w.check(t)
	}
}

// sample is stored as it is, because snapshots outlive the code that wrote them.
var sample = "\x01" + "\x01" + "\x01\x09\x01q\x06\x00\x01a\x02bc\x00" + strings.Repeat("\x00", 33)

func TestFormatIsStable(t *testing.T) {
	k := New()
	push(k, 0, "q", "a", "bc")
	k.SetExpiry(0, []byte("q"), 9)
	if got := encode(t, k); string(got) != sample {
		t.Errorf("got %q, want %q", got, sample)
	}
	if got := Hash32([]byte("a")); got != 0xa98c6e5b {
		t.Errorf("the order of keys has changed: hash %#x", got)
	}
}

func TestDecodeRefusesDamage(t *testing.T) {
	for n := range len(sample) {
		if _, err := decode([]byte(sample[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: got %v", n, err)
		}
	}
	const key = "\x01\x00\x01q\x03\x00\x01a\x00"
	for want, input := range map[string]string{
		"format version 2": "\x02",
		"unknown type":     "\x01\x01\x63",
		"empty list":       "\x01\x01\x01\x00\x01q\x01\x00\x00",
		"out of order":     "\x01\x02" + key + key,
		"unexpected EOF":   "\x01\x01\x01\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
	} {
		if _, err := decode([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEncodeReportsAFailedWrite(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	if err := New().Encode(w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
