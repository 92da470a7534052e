package exec

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"quolist/engine/policy"
	"quolist/engine/slot"
)

// PutBack undoes the pop that Observer.Popped reported with the same arguments.
// If the key has become another type, the elements go to the tail of its
// LostAndFound list instead, in the order popped.
// An element that was in flight is so again, from now.
func PutBack(c *Context, key []byte, from End, elements [][]byte) {
	var tags [][]byte
	if from == TaggedLeft || from == TaggedRight {
		from = endOf(from == TaggedLeft)
		tags, elements = policy.Unzip(elements)
	}
	if len(elements) > 0 && !c.restore(key, from, elements, tags) {
		c.deliver(LostAndFound(key), Right, elements, nil)
	}
}

// restore reports false, having changed nothing, if key has the wrong type.
func (c *Context) restore(key []byte, from End, elements, tags [][]byte) bool {
	if from == Scored {
		return restoreScored(c, key, elements)
	}
	lastFirst := slices.Clone(elements)
	slices.Reverse(lastFirst)
	slices.Reverse(tags)
	_, err := c.push(key, from, lastFirst, tags)
	return err == nil
}

// deliver pushes elements that must not be refused: to the tail of the key's
// LostAndFound list, if it has another type.
func (c *Context) deliver(key []byte, to End, elements, tags [][]byte) {
	// A client may have given that name another type too. The names grow, so
	// one of them is free.
	for len(elements) > 0 {
		if _, err := c.push(key, to, elements, tags); err == nil {
			return
		}
		key, to, tags = LostAndFound(key), Right, nil
	}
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
