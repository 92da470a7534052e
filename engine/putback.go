package engine

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"quolist/engine/command"
	"quolist/engine/exec"
	"quolist/engine/wire"
)

const (
	allWritten = math.MaxUint64
	// Receipts are recycled, up to this many and this size.
	spareReceipts, spareReceiptBytes = 256, 64 << 10
)

// owed tracks elements that were popped but may not have reached their client.
type owed struct {
	keys      keyMap[*owedKey]
	pops      uint64 // numbers the pops
	returning []pop  // to be put back as soon as their keys are not held
	due       bool   // returning is worth a look
	putBacks  uint64

	// These are not replicated.
	spare []*receipt
	last  *owedKey // claimed most recently
}

// owedKey is shared by the unconfirmed pops from one key, so that a DEL cancels
// them all in one step.
type owedKey struct {
	key       wire.Key
	pops      int
	cancelled bool
}

// pop is what one command took.
type pop struct {
	key      *owedKey
	number   uint64
	index    uint32 // of the reply that carries the elements
	earlier  uint32 // if not 0, each element has a reply of its own, and index is the last
	from     exec.End
	elements []byte // length-prefixed
}

// receipt is the pops of one run.
type receipt struct {
	pops   []pop
	buffer []byte // backs the pops' elements
}

// record completes a pop and adds it to a receipt, starting one if r is nil.
func (o *owed) record(r *receipt, p pop, db int, key []byte, elements [][]byte) *receipt {
	if r == nil {
		if n := len(o.spare); n > 0 {
			r, o.spare = o.spare[n-1], o.spare[:n-1]
		} else {
			r = &receipt{}
		}
	}
	c := wire.Encoder(r.buffer)
	for i := range elements {
		c.Bytes(&elements[i])
	}
	o.pops++
	p.key, p.number, p.elements = o.claim(db, key), o.pops, c.Buffer()[len(r.buffer):]
	r.pops, r.buffer = append(r.pops, p), c.Buffer()
	return r
}

func (o *owed) claim(db int, key []byte) *owedKey {
	k := o.last
	if k == nil || k.pops == 0 || k.cancelled || int(k.key.DB) != db || !bytes.Equal(k.key.Name, key) {
		var ok bool
		if k, ok = o.keys.get(db, key); !ok {
			k = &owedKey{key: wire.Key{DB: uint8(db), Name: slices.Clone(key)}}
			o.keys.put(db, key, k)
		}
		o.last = k
	}
	k.pops++
	return k
}

func (o *owed) release(k *owedKey) {
	if k.pops--; k.pops == 0 && !k.cancelled {
		o.keys.remove(int(k.key.DB), k.key.Name)
	}
}

// cancel makes sure that nothing popped so far returns to a deleted key.
func (o *owed) cancel(db int, key []byte) {
	if k, ok := o.keys.get(db, key); ok {
		k.cancelled = true
		o.keys.remove(db, key)
	}
}

// settle closes a receipt: replies with an index below written were delivered.
func (o *owed) settle(r *receipt, written uint64) {
	if r == nil {
		return
	}
	for _, p := range r.pops {
		if uint64(p.index) < written {
			o.release(p.key)
		} else {
			p.elements = slices.Clone(p.unwritten(written))
			o.returning, o.due = append(o.returning, p), true
		}
	}
	if len(o.spare) < spareReceipts && cap(r.buffer) <= spareReceiptBytes {
		clear(r.pops)
		r.pops, r.buffer = r.pops[:0], r.buffer[:0]
		o.spare = append(o.spare, r)
	}
}

// unwritten returns the elements of the pop's replies from the given index on.
func (p *pop) unwritten(written uint64) []byte {
	first := uint64(p.index - p.earlier)
	if written <= first {
		return p.elements
	}
	each := uint64(len(p.unpack(nil))) / uint64(p.earlier+1) // an element may have a tag
	c := wire.Decoder(p.elements)
	for range (written - first) * each {
		c.Bytes(new([]byte))
	}
	return c.Buffer()
}

func (s *Shard) confirm(sess *session, id, written uint64) {
	s.owed.settle(sess.receipts[id], written)
	delete(sess.receipts, id)
}

// returnElements undoes pops, the newest first, which restores their order.
func (s *Shard) returnElements() {
	o := &s.owed
	if !o.due {
		return
	}
	o.due = false
	slices.SortFunc(o.returning, func(a, b pop) int { return cmp.Compare(b.number, a.number) })
	r := &s.server
	r.start(nil, s.now)
	o.returning = slices.DeleteFunc(o.returning, func(p pop) bool {
		key := p.key.key
		if !p.key.cancelled {
			if s.holds.has(int(key.DB), key.Name) || s.holds.has(int(key.DB), exec.LostAndFound(key.Name)) {
				return false
			}
			args := p.unpack([][]byte{[]byte(putBackSpec.Name), key.Name, {byte(p.from)}})
			r.spec, r.op = putBackSpec, wire.Op{Flags: wire.Silent, DB: key.DB, Args: args}
			r.perform(0, false)
			o.putBacks += uint64(len(args) - 3)
		}
		o.release(p.key)
		return true
	})
}

var putBackSpec = command.Named("_putback")

// putBack is _putback key end element...
func (r *runner) putBack(args [][]byte) {
	if len(args[2]) == 1 {
		exec.PutBack(&r.ctx, args[1], exec.End(args[2][0]), args[3:])
	}
	r.ctx.Out.OK()
}

// within reports whether a pop from one of the slots may still be put back.
func (o *owed) within(slots wire.SlotRange) bool {
	for key := range o.keys.all() {
		if slots.Has(key.Name) {
			return true
		}
	}
	return false
}

// unpack appends the pop's elements.
func (p *pop) unpack(elements [][]byte) [][]byte {
	for c := wire.Decoder(p.elements); c.More(); {
		var element []byte
		c.Bytes(&element)
		elements = append(elements, element)
	}
	return elements
}
