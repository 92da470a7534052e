package engine

import (
	"iter"
	"maps"
	"slices"

	"quolist/engine/keyspace"
	"quolist/engine/wire"
)

// keyMap attaches values to keys. Most shards have none most of the time, and
// then a lookup is one comparison.
type keyMap[V any] struct {
	dbs [keyspace.AllDatabases]map[string]V
}

func (m *keyMap[V]) get(db int, key []byte) (v V, ok bool) {
	if len(m.dbs[db]) > 0 {
		v, ok = m.dbs[db][string(key)]
	}
	return v, ok
}

func (m *keyMap[V]) put(db int, key []byte, v V) {
	if m.dbs[db] == nil {
		m.dbs[db] = map[string]V{}
	}
	m.dbs[db][string(key)] = v
}

func (m *keyMap[V]) remove(db int, key []byte) {
	if len(m.dbs[db]) > 0 {
		delete(m.dbs[db], string(key))
	}
}

// in yields one database's entries in key order. The loop may remove the
// current one.
func (m *keyMap[V]) in(db int) iter.Seq2[wire.Key, V] {
	return func(yield func(wire.Key, V) bool) {
		for _, name := range slices.Sorted(maps.Keys(m.dbs[db])) {
			if !yield(wire.Key{DB: uint8(db), Name: []byte(name)}, m.dbs[db][name]) {
				return
			}
		}
	}
}

// all is in for every database.
func (m *keyMap[V]) all() iter.Seq2[wire.Key, V] {
	return func(yield func(wire.Key, V) bool) {
		for db := range m.dbs {
			for key, v := range m.in(db) {
				if !yield(key, v) {
					return
				}
			}
		}
	}
}

// sorted yields a map's values in the order of their keys.
func sorted[K ~uint64 | ~string, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, k := range slices.Sorted(maps.Keys(m)) {
			if v, ok := m[k]; ok && !yield(k, v) {
				return
			}
		}
	}
}
