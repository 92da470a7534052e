package exec

// Meter counts what happens to queues. Like an Observer, it must not keep key.
type Meter interface {
	Count(db int, key []byte, what Happening, n int)
}

// Happening is something that a Meter counts.
type Happening uint8

// The first four count elements, and the others commands.
const (
	Pushed       Happening = iota // added at an end of a list, by any means
	Popped                        // taken from an end by a pop or a move
	Reclaimed                     // returned to its source
	DeadLettered                  // sent to a dead-letter list instead
	Refused                       // past MAX-LENGTH
	Duplicate                     // a QPUSH whose ID was known
	Happenings                    // how many there are
)

func (c *Context) count(key []byte, what Happening, n int) {
	if c.Meter != nil && n > 0 {
		c.Meter.Count(c.DB, key, what, n)
	}
}
