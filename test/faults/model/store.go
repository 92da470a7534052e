package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Scripts that the model can run.
const (
	// MoveScript moves the head of KEYS[1] to the tail of KEYS[2], and counts
	// it in the string KEYS[3].
	MoveScript = `local v = redis.call('LPOP', KEYS[1]) ` +
		`if v then redis.call('RPUSH', KEYS[2], v) redis.call('INCR', KEYS[3]) end return v`
	// DueScript moves the first member of the sorted set KEYS[1] to the tail of
	// the list ARGV[1], which it does not declare.
	DueScript = `local v = redis.call('ZPOPMIN', KEYS[1])[1] ` +
		`if v then redis.call('RPUSH', ARGV[1], v) end return v`
)

const (
	null  = "nil"
	okay  = "OK"
	left  = "LEFT"
	right = "RIGHT"
	least = "MIN" // the end of a sorted set
)

// item is a list's element or a string, or else a field and its value, or a
// member and its score.
type item struct {
	name   string
	number int
}

// debt is what a plain pop took and may have to give back.
type debt struct {
	key, end string
	items    []item // in the order taken; none once cancelled or paid
	certain  bool   // no client received them, so they must come back
}

// store is the state of one Redis. A workload uses each key for one type only.
// Slices are never changed in place, so a shallow copy is independent.
type store struct {
	keys     map[string][]item
	debts    map[int]debt // by operation
	progress map[int]int  // for each connection, the last operation to take effect in order
	over     bool         // the final read has happened, so nothing matters any more

	taken debt // by the last pop
}

func newStore() *store {
	return &store{keys: map[string][]item{}, debts: map[int]debt{}, progress: map[int]int{}}
}

func (s *store) clone() *store {
	return &store{keys: maps.Clone(s.keys), debts: maps.Clone(s.debts), progress: maps.Clone(s.progress)}
}

// String is the same for equal states, since fmt sorts maps.
func (s *store) String() string { return fmt.Sprint(s.keys, s.debts, s.progress, s.over) }

// apply runs a command and returns its reply as client.Reply.String renders it.
func (s *store) apply(args []string) string {
	key, rest := args[1], args[2:]
	switch name := args[0]; name {
	case "LPUSH", "RPUSH":
		for _, element := range rest {
			s.push(key, endOf(name[0]), item{name: element})
		}
		return s.length(key)
	case "LPOP", "RPOP":
		if len(rest) == 0 || s.keys[key] == nil {
			return first(s.pop(key, endOf(name[0]), 1))
		}
		return array(s.pop(key, endOf(name[0]), number(rest[0])))
	case "BLPOP", "BRPOP":
		return s.popFirst(args[1:len(args)-1], endOf(name[1]), first)
	case "LMPOP":
		return s.popFirst(args[2:len(args)-1], args[len(args)-1], array)
	case "LMOVE", "BLMOVE":
		return s.move(key, rest[1], rest[0], rest[2])
	case "LRANGE": // 0 -1
		return array(s.keys[key])
	case "LLEN", "HLEN", "SCARD", "ZCARD":
		return s.length(key)
	case "EXISTS", "DEL":
		return s.count(args[1:], name == "DEL")
	case "SET", "MSET":
		for pair := range slices.Chunk(args[1:], 2) {
			s.keys[pair[0]] = []item{{name: pair[1]}}
		}
		return okay
	case "GET":
		return first(s.keys[key])
	case "MGET":
		return each(args[1:], func(key string) string { return first(s.keys[key]) })
	case "INCR":
		n := 1
		if value := s.keys[key]; value != nil {
			n += number(value[0].name)
		}
		s.keys[key] = []item{{name: strconv.Itoa(n)}}
		return strconv.Itoa(n)
	case "HSET":
		return s.add(key, item{rest[0], number(rest[1])})
	case "HINCRBY":
		old, _ := s.find(key, rest[0])
		s.add(key, item{rest[0], old.number + number(rest[1])})
		return strconv.Itoa(old.number + number(rest[1]))
	case "HMGET":
		return each(rest, func(field string) string {
			if it, ok := s.find(key, field); ok {
				return score(it)
			}
			return null
		})
	case "SADD":
		return s.add(key, item{name: rest[0]})
	case "HDEL", "SREM":
		return flag(s.remove(key, rest[0]))
	case "SMISMEMBER":
		return each(rest, func(member string) string {
			_, ok := s.find(key, member)
			return flag(ok)
		})
	case "ZADD":
		return s.add(key, item{rest[1], number(rest[0])})
	case "ZRANGE": // 0 -1
		return array(s.keys[key])
	case "ZPOPMIN":
		return "[" + scored(s.pop(key, least, 1)) + "]"
	case "BZPOPMIN":
		return s.popFirst(args[1:len(args)-1], least, scored)
	case "EVAL":
		return s.eval(key, rest[1:])
	}
	panic(fmt.Sprintf("the model does not know %q", args))
}

func (s *store) eval(script string, args []string) string {
	switch script {
	case MoveScript:
		moved := s.move(args[0], left, args[1], right)
		if moved != null {
			s.apply([]string{"INCR", args[2]})
		}
		return moved
	case DueScript:
		return s.move(args[0], least, args[1], right)
	}
	panic(fmt.Sprintf("the model does not know the script %q", script))
}

func (s *store) length(key string) string { return strconv.Itoa(len(s.keys[key])) }

// put makes a key hold the items. A key exists only while it has some.
func (s *store) put(key string, items []item) {
	if s.keys[key] = items; len(items) == 0 {
		delete(s.keys, key)
	}
}

func (s *store) push(key, end string, it item) {
	switch end {
	case left:
		s.put(key, slices.Concat([]item{it}, s.keys[key]))
	case right:
		s.put(key, slices.Concat(s.keys[key], []item{it}))
	default:
		s.add(key, it)
	}
}

func (s *store) pop(key, end string, n int) (taken []item) {
	items := s.keys[key]
	for ; n > 0 && len(items) > 0; n-- {
		if last := len(items) - 1; end == right {
			taken, items = append(taken, items[last]), items[:last]
		} else {
			taken, items = append(taken, items[0]), items[1:]
		}
	}
	s.put(key, items)
	s.taken = debt{key: key, end: end, items: taken}
	return taken
}

// popFirst pops from the first key that has an element.
func (s *store) popFirst(keys []string, end string, render func([]item) string) string {
	for _, key := range keys {
		if taken := s.pop(key, end, 1); taken != nil {
			return fmt.Sprintf("[%q %s]", key, render(taken))
		}
	}
	return null
}

func (s *store) move(source, from, destination, to string) string {
	taken := s.pop(source, from, 1)
	if taken != nil {
		s.push(destination, to, item{name: taken[0].name})
	}
	return first(taken)
}

// count counts the keys that exist. Deleting one cancels its put-backs, even if
// it does not exist.
func (s *store) count(keys []string, deleting bool) string {
	n := 0
	for _, key := range keys {
		if s.keys[key] != nil {
			n++
		}
		if !deleting {
			continue
		}
		delete(s.keys, key)
		for op, d := range s.debts {
			if d.key == key {
				s.debts[op] = debt{}
			}
		}
	}
	return strconv.Itoa(n)
}

func (s *store) find(key, name string) (item, bool) {
	for _, it := range s.keys[key] {
		if it.name == name {
			return it, true
		}
	}
	return item{}, false
}

func (s *store) remove(key, name string) (existed bool) {
	before := s.keys[key]
	s.put(key, slices.DeleteFunc(slices.Clone(before), func(it item) bool { return it.name == name }))
	return len(s.keys[key]) < len(before)
}

// add keeps hashes, sets and sorted sets alike, in order of number and name.
func (s *store) add(key string, it item) (isNew string) {
	existed := s.remove(key, it.name)
	items := slices.Concat(s.keys[key], []item{it})
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.name, b.name))
	})
	s.put(key, items)
	return flag(!existed)
}

func endOf(initial byte) string {
	if initial == 'L' {
		return left
	}
	return right
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(err)
	}
	return n
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}

func each[T any](values []T, render func(T) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = render(v)
	}
	return fmt.Sprint(texts)
}

func array(items []item) string {
	return each(items, func(it item) string { return strconv.Quote(it.name) })
}

func first(items []item) string {
	if len(items) == 0 {
		return null
	}
	return strconv.Quote(items[0].name)
}

func score(it item) string { return strconv.Quote(strconv.Itoa(it.number)) }

func scored(items []item) string {
	if len(items) == 0 {
		return ""
	}
	return first(items) + " " + score(items[0])
}
