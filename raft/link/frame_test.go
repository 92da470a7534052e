package link

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

func FuzzFrames(f *testing.F) {
	f.Add(append(appendHeader(nil, 1, 2, 0), "hi"...))
	f.Add(append(appendHeader(append(appendHeader(nil, 20, 1, 1), 'a'), 20, 1, 0), 'b'))
	f.Add(append(appendHeader(nil, 48|tagReply, 9, 0), make([]byte, 9)...))
	f.Add(append(appendHeader(nil, 48|tagRequest, 8, 0), make([]byte, 8)...))
	f.Add(append(appendHeader(nil, 1, 1, MaxMessage-1), 'a'))
	f.Add([]byte("\x00\x0a{\"id\":\"a\"}"))
	m := New(Config{Self: "self"})
	f.Fuzz(func(t *testing.T, b []byte) {
		_, _ = readHello(bytes.NewReader(b))
		c := newConn(m, nil, hello{})
		a := assembler{r: bytes.NewReader(b), onChunk: func() {}}
		for total := 0; ; {
			tag, payload, err := a.next()
			if err != nil || c.deliver(tag, payload) != nil {
				break
			}
			if total += len(payload); total > len(b) {
				t.Fatalf("%d bytes became %d", len(b), total)
			}
		}
		for _, p := range a.partial {
			if cap(p.data) > 8*len(b) {
				t.Errorf("%d bytes hold %d", len(b), cap(p.data))
			}
		}
	})
}

func TestMalformedFrames(t *testing.T) {
	started := append(appendHeader(nil, 1, 1, 5), 'a')
	for name, b := range map[string][]byte{
		"frame too large":   appendHeader(nil, 1, chunkSize+1, 0),
		"message too large": appendHeader(nil, 1, 1, MaxMessage),
		"ping with a body":  appendHeader(nil, tagPing, 1, 0),
		"kind changes":      appendHeader(bytes.Clone(started), 2, 5, 0),
		"length changes":    appendHeader(bytes.Clone(started), 1, 6, 0),
	} {
		a := assembler{r: bytes.NewReader(b), onChunk: func() {}}
		if _, _, err := a.next(); !errors.Is(err, errMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBigMessageHoldsUpOnlyItsOwnLane(t *testing.T) {
	c := newConn(New(Config{}), &socket{}, hello{})
	c.Queue(1, make([]byte, 4*chunkSize))
	c.Queue(2, []byte("behind it"))
	c.frameBacklog()
	c.Queue(16, []byte("other lane"))
	for len(c.backlog[0]) > 0 {
		c.frameBacklog()
	}
	a := assembler{r: bytes.NewReader(c.framed), onChunk: func() {}}
	for _, want := range []tag{16, 1, 2} {
		if got, _, err := a.next(); got != want || err != nil {
			t.Fatalf("got kind %d, %v; want %d", got, err, want)
		}
	}
}

func TestLateTicksCountForLess(t *testing.T) {
	for late, want := range map[bool]int{false: silentTicks, true: silentTicks * punctualWeight} {
		var s silence
		ticks := 1
		for !s.tick(false, late) {
			ticks++
		}
		if ticks != want || s.tick(true, late) {
			t.Errorf("late=%v: silent after %d ticks, want %d and a reset", late, ticks, want)
		}
	}
}

func TestUnknownProtocolIsRefused(t *testing.T) {
	for preamble, want := range map[string]string{magic + "\x09\x00": "version 9", "*1\r\n$4": "does not speak"} {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = io.ReadFull(theirs, make([]byte, preambleSize))
			_, _ = io.WriteString(theirs, preamble)
		}()
		if err := New(Config{}).exchangePreambles(newSocket(ours)); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", preamble, err)
		}
	}
}
