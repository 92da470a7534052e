package engine_test

import (
	"testing"

	"quolist/engine/wire"
)

func TestKeysExpireWhileEpochAfterEpochHoldsTheShard(t *testing.T) {
	b := newBench(t)
	holdAll := func(epoch uint64) {
		b.apply(wire.ItemStep, wire.Encode(&wire.Step{Epoch: wire.Epoch{Reign: 1, Number: epoch}, HoldAll: true}))
	}
	b.do("ann: SET brief v PX 10; SET lasting v")
	holdAll(1)
	b.do("advance 20")
	b.do("sweep")
	holdAll(1) // sent again
	if n := b.shard.Stats().Keys[0]; n != 2 {
		t.Fatalf("%d keys: one went while it was held", n)
	}
	holdAll(2)
	if n := b.shard.Stats().Keys[0]; n != 1 {
		t.Fatalf("%d keys: the expired one outlived a change of epoch", n)
	}
}
