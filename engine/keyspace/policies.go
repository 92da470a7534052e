package keyspace

import (
	"bytes"
	"encoding/binary"
	"math"

	"quolist/engine/policy"
)

// policyOverhead is a generous guess at one policy's memory.
const policyOverhead = 256

// policiesValue is the cluster's policies as the one value of the Rules database.
// Being a value, they are cloned, tried, exported and backed up like any other.
type policiesValue struct{ set *policy.Set }

func init() { Register(Policies, func() Value { return new(policiesValue) }) }

// Policies returns the policies in force.
func (k *Keyspace) Policies() *policy.Set { return k.policies }

// SetPolicies replaces them. If they differ, it takes time for each key that has elements in
// flight, delayed elements or IDs.
func (k *Keyspace) SetPolicies(set *policy.Set) {
	old, _ := (&policiesValue{k.policies}).Dump(nil, nil, math.MaxInt)
	switch wanted, _ := (&policiesValue{set}).Dump(nil, nil, math.MaxInt); {
	case bytes.Equal(old, wanted):
	case set.Len() == 0:
		k.Delete(Rules, nil)
	default:
		k.Put(Rules, nil, &policiesValue{set}, 0)
	}
}

// rulesChanged follows every change to the Rules database.
func (k *Keyspace) rulesChanged() {
	k.policies = nil
	if e := k.Find(Rules, nil, 0); e != nil {
		if v, ok := e.value.(*policiesValue); ok {
			k.policies = v.set
		}
	}
	k.resetTimers()
}

func (*policiesValue) Type() Type       { return Policies }
func (*policiesValue) Encoding() string { return "list" }
func (v *policiesValue) Len() int       { return v.set.Len() }
func (v *policiesValue) Bytes() int64   { return int64(v.Len()) * policyOverhead }
func (v *policiesValue) Clone() Value   { return &policiesValue{v.set} }

// Dump gives each policy as a field whose own fields are its arguments.
func (v *policiesValue) Dump(dst, cursor []byte, limit int) (payload, next []byte) {
	start := len(dst)
	for rank, _ := binary.Uvarint(cursor); rank < uint64(v.Len()); rank++ {
		if len(dst)-start > limit {
			return dst, binary.AppendUvarint(nil, rank)
		}
		var fields []byte
		for _, arg := range v.set.At(int(rank)).Args() {
			fields = AppendField(fields, arg)
		}
		dst = AppendField(dst, fields)
	}
	return dst, nil
}

func (v *policiesValue) Load(payload []byte) error {
	all, ok := cutFields(payload)
	if !ok {
		return ErrCorrupt
	}
	for _, fields := range all {
		args, ok := cutFields(fields)
		p, err := policy.Parse(args)
		if err == nil {
			v.set, err = v.set.With(p)
		}
		if !ok || err != nil {
			return ErrCorrupt
		}
	}
	return nil
}

func cutFields(payload []byte) (fields [][]byte, ok bool) {
	for len(payload) > 0 {
		var field []byte
		if field, payload, ok = CutField(payload); !ok {
			return nil, false
		}
		fields = append(fields, field)
	}
	return fields, true
}
