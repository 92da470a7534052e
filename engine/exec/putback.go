package exec

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"quolist/engine/slot"
)

// PutBack undoes the pop that Observer.Popped reported with the same arguments.
// If the key has become another type, the elements go to the tail of its
// LostAndFound list instead, in the order popped.
func PutBack(c *Context, key []byte, from End, elements [][]byte) {
	if len(elements) == 0 || c.restore(key, from, elements) {
		return
	}
	// A client may have given that name another type too. The names grow, so
	// one of them is free.
	for {
		key = LostAndFound(key)
		if _, err := c.push(key, Right, elements); err == nil {
			return
		}
	}
}

// restore reports false, having changed nothing, if key has the wrong type.
func (c *Context) restore(key []byte, from End, elements [][]byte) bool {
	if from == Scored {
		return restoreScored(c, key, elements)
	}
	lastFirst := slices.Clone(elements)
	slices.Reverse(lastFirst)
	_, err := c.push(key, from, lastFirst)
	return err == nil
}

// LostAndFound names the list, in the same slot as key, that receives elements
// which cannot go back to it.
func LostAndFound(key []byte) []byte {
	return fmt.Appendf(nil, "quolist:lost+found:{%d}%s", slotTags()[slot.Of(key)], key)
}

// slotTags holds, for each slot, the least positive number whose decimal form
// hashes to it.
var slotTags = sync.OnceValue(func() *[slot.Count]uint32 {
	var tags [slot.Count]uint32
	var text []byte
	for n, missing := uint32(1), slot.Count; missing > 0; n++ {
		text = strconv.AppendUint(text[:0], uint64(n), 10)
		if s := slot.Of(text); tags[s] == 0 {
			tags[s] = n
			missing--
		}
	}
	return &tags
})
