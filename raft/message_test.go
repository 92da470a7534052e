package raft

import (
	"bytes"
	"reflect"
	"testing"

	hraft "github.com/hashicorp/raft"
)

func FuzzMessages(f *testing.F) {
	members := hraft.EncodeConfiguration(hraft.Configuration{Servers: []hraft.Server{{ID: "a", Address: "a"}}})
	a := appendRequest{group: 3, call: 9, term: 7, previous: position{6, 40}, commit: 41, entries: []*hraft.Log{
		{Index: 41, Term: 6, Data: []byte("entry")},
		{Index: 42, Term: 7, Type: hraft.LogNoop, Data: []byte{}},
		{Index: 43, Term: 7, Type: hraft.LogConfiguration, Data: members},
	}}
	encoded := bytes.Join(a.encode(), nil)
	if got, err := decodeAppend(encoded); err != nil || !reflect.DeepEqual(got, a) {
		f.Fatalf("decoded %+v, %v", got, err)
	}
	for n := range encoded {
		if _, err := decodeAppend(encoded[:n]); err == nil {
			f.Fatalf("accepted the first %d bytes", n)
		}
	}
	f.Add(encoded)
	f.Add(appendReply{1, 2, rejected, 3, 4}.encode())
	f.Add(termCheck{1, 2, 3}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		roundTrip(t, b, decodeAppend, func(a appendRequest) []byte { return bytes.Join(a.encode(), nil) })
		roundTrip(t, b, decodeAppendReply, appendReply.encode)
		roundTrip(t, b, decodeTermCheck, termCheck.encode)
	})
}

func roundTrip[M any](t *testing.T, b []byte, decode func([]byte) (M, error), encode func(M) []byte) {
	if m, err := decode(b); err == nil {
		if again, err := decode(encode(m)); err != nil || !reflect.DeepEqual(m, again) {
			t.Errorf("%+v became %+v, %v", m, again, err)
		}
	}
}
