package cluster

import (
	"strconv"
	"strings"

	"quolist/engine/slot"
)

// Binary is a key or an element. Its text form, in JSON too, is printable and
// reversible: a backslash and whatever cannot be shown are escaped as in Go.
type Binary string

func (b Binary) String() string {
	quoted := strconv.Quote(string(b))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// MarshalText implements encoding.TextMarshaler.
func (b Binary) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Binary) UnmarshalText(text []byte) error {
	raw, err := strconv.Unquote(`"` + strings.ReplaceAll(string(text), `"`, `\"`) + `"`)
	*b = Binary(raw)
	return err
}

// Queues is the reply to QUOLIST QUEUE LIST.
type Queues struct {
	Queues []Queue `json:"queues"` // deepest first
	// Missing are the shards whose leader did not answer.
	Missing []slot.Shard `json:"missing_shards"`
}

// Queue is a list, or a key that has waiters, delayed elements or recent traffic.
type Queue struct {
	DB       int        `json:"db"`
	Key      Binary     `json:"key"`
	Shard    slot.Shard `json:"shard"`
	Length   int        `json:"length"`
	Bytes    int64      `json:"bytes"`
	Waiters  int        `json:"waiters"`
	InFlight int        `json:"in_flight"`
	Delayed  int        `json:"delayed"`
	// Pushed and Popped count elements on the named leader. They may start again from 0.
	Leader string `json:"leader"`
	Pushed uint64 `json:"pushed"`
	Popped uint64 `json:"popped"`
	// The rates are in elements a second.
	PushRate float64 `json:"push_rate"`
	PopRate  float64 `json:"pop_rate"`
}

// SetRates derives the rates from a listing taken the given time earlier.
func (qs Queues) SetRates(earlier Queues, seconds float64) {
	type counter struct {
		db     int
		key    Binary
		leader string
	}
	before := map[counter]Queue{}
	for _, q := range earlier.Queues {
		before[counter{q.DB, q.Key, q.Leader}] = q
	}
	for i := range qs.Queues {
		q := &qs.Queues[i]
		if was, found := before[counter{q.DB, q.Key, q.Leader}]; found && was.Pushed <= q.Pushed && was.Popped <= q.Popped {
			q.PushRate, q.PopRate = float64(q.Pushed-was.Pushed)/seconds, float64(q.Popped-was.Popped)/seconds
		}
	}
}
