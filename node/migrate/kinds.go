package migrate

import (
	"errors"
	"slices"
	"strconv"
)

// kind says how to read and write one type. A cursor is empty before the first
// page and after the last.
type kind struct {
	read  func(key, cursor string, count int) []any
	parse func(reply any, cursor string, count int) (page, error)
	// verb adds the items of a page, width of them for each element.
	verb  string
	width int
}

// page is a part of a value.
type page struct {
	items []any
	next  string
}

var errReply = errors.New("the reply is not in the form that Redis gives")

var (
	stringKind = &kind{
		read:  func(key, _ string, _ int) []any { return []any{"GET", key} },
		parse: func(reply any, _ string, _ int) (page, error) { return page{items: []any{reply}}, nil },
		verb:  "SET", width: 1,
	}
	streamKind = &kind{read: readStream, parse: parseStream, verb: "XADD", width: 1}
)

var kinds = map[string]*kind{
	"string": stringKind,
	"list":   {read: readList, parse: parseList, verb: "RPUSH", width: 1},
	"hash":   {read: scanWith("HSCAN"), parse: parseScan, verb: "HSET", width: 2},
	"set":    {read: scanWith("SSCAN"), parse: parseScan, verb: "SADD", width: 1},
	"zset":   {read: scanWith("ZSCAN"), parse: parseScored, verb: "ZADD", width: 2},
	"stream": streamKind,
}

// readList asks for one element more than a page, to tell whether it is the last.
func readList(key, cursor string, count int) []any {
	from, _ := strconv.Atoi(cursor)
	return []any{"LRANGE", key, from, from + count}
}

func parseList(reply any, cursor string, count int) (page, error) {
	items, ok := reply.([]any)
	if !ok {
		return page{}, errReply
	}
	if len(items) <= count {
		return page{items: items}, nil
	}
	from, _ := strconv.Atoi(cursor)
	return page{items[:count], strconv.Itoa(from + count)}, nil
}

func scanWith(verb string) func(string, string, int) []any {
	return func(key, cursor string, count int) []any {
		if cursor == "" {
			cursor = "0"
		}
		return []any{verb, key, cursor, "COUNT", count}
	}
}

// labelled splits a reply that is a string and then an array.
func labelled(reply any) (label string, items []any, err error) {
	if pair, _ := reply.([]any); len(pair) == 2 {
		label, isString := pair[0].(string)
		if items, isArray := pair[1].([]any); isString && isArray {
			return label, items, nil
		}
	}
	return "", nil, errReply
}

func parseScan(reply any, _ string, _ int) (p page, err error) {
	if p.next, p.items, err = labelled(reply); p.next == "0" {
		p.next = ""
	}
	return p, err
}

func parseScored(reply any, cursor string, count int) (page, error) {
	p, err := parseScan(reply, cursor, count)
	for pair := range slices.Chunk(p.items, 2) {
		slices.Reverse(pair) // ZADD takes the score first
	}
	return p, err
}

func readStream(key, cursor string, count int) []any {
	if cursor == "" {
		cursor = "-"
	}
	return []any{"XRANGE", key, cursor, "+", "COUNT", count + 1}
}

// parseStream makes each item all the arguments of one XADD.
func parseStream(reply any, _ string, count int) (p page, err error) {
	entries, ok := reply.([]any)
	if !ok {
		return p, errReply
	}
	for i, entry := range entries {
		id, fields, err := labelled(entry)
		if err != nil || i == count {
			p.next = id
			return p, err
		}
		p.items = append(p.items, append([]any{id}, fields...))
	}
	return p, nil
}

const (
	// A write carries about writeBytes at most, or one element.
	writeBytes = 1 << 20
	// maxElement is the longest argument that a cluster accepts.
	maxElement = 128 << 20
)

var errTooLarge = errors.New("it has an element of more than 128 MiB")

// writes returns the commands that add items to key.
func (k *kind) writes(key string, items []any) (commands [][]any, err error) {
	size := 0
	for element := range slices.Chunk(items, k.width) {
		entry, alone := element[0].([]any)
		if alone {
			element = entry
		}
		if len(commands) == 0 || alone || size >= writeBytes {
			commands, size = append(commands, []any{k.verb, key}), 0
		}
		for _, item := range element {
			text, _ := item.(string)
			if size += len(text) + 1; len(text) > maxElement {
				return nil, errTooLarge
			}
		}
		commands[len(commands)-1] = append(commands[len(commands)-1], element...)
	}
	return commands, nil
}
