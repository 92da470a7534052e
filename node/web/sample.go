package web

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"quolist/node/cluster"
)

const (
	// freshFor is how long one answer from the peers serves every request.
	freshFor = 500 * time.Millisecond
	// queueLimit and keyLimit bound the series, and the bytes, that keys add.
	queueLimit = 20
	keyLimit   = 128
)

// cache shares a fetched value between callers, who must not change it.
type cache[T any] struct {
	// fetch is given the previous value and its age in seconds.
	fetch func(earlier T, seconds float64) T

	mu      sync.Mutex
	value   T
	fetched time.Time
}

func (c *cache[T]) get() T {
	c.mu.Lock()
	defer c.mu.Unlock()
	if age := time.Since(c.fetched); age >= freshFor {
		c.value = c.fetch(c.value, age.Seconds())
		c.fetched = time.Now()
	}
	return c.value
}

// present shortens the keys of a listing, and gives it rates from the previous one.
func present(listing, earlier cluster.Queues, seconds float64) cluster.Queues {
	for i, q := range listing.Queues {
		listing.Queues[i].Key = shorten(q.Key)
	}
	listing.SetRates(earlier, seconds)
	return listing
}

// shorten keeps distinct keys distinct: a shortened one ends in a hash of the
// whole, and is longer than any that is left alone.
func shorten(key cluster.Binary) cluster.Binary {
	if len(key) <= keyLimit {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return key[:keyLimit] + cluster.Binary(fmt.Sprintf("...%x", sum[:8]))
}
