package span

import (
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/resp"
)

// Move is one command of the LMOVE family, and its outcome.
type Move struct {
	Command
	// Patient says that the command can block, and so must not pass a waiter.
	Patient bool
	// Ticket is its place among the source's waiters, or 0 if it has none.
	Ticket uint64

	// Reply is nil if a Patient move has to wait.
	Reply []byte

	parsed command.Move
}

// listKey identifies a list within a wave.
type listKey struct {
	db   int
	name string
}

// Moves runs the moves as if one after another. It takes two round trips for
// each wave of them rather than for each move, which is what lets many consumers
// share a hot queue.
func Moves(x Cluster, moves []*Move) error {
	var wave []*Move
	filled := map[listKey]bool{}
	for _, m := range moves {
		var err error
		if m.parsed, err = command.ParseMove(m.Spec, m.Args); err != nil {
			m.answer(func(w *resp.Writer) { w.Error(err.Error()) })
			continue
		}
		// A wave takes everything before it gives anything.
		if filled[listKey{m.DB, string(m.parsed.Source)}] {
			if err := runWave(x, wave); err != nil {
				return err
			}
			wave = wave[:0]
			clear(filled)
		}
		wave = append(wave, m)
		filled[listKey{m.DB, string(m.parsed.Destination)}] = true
	}
	return runWave(x, wave)
}

func (m *Move) answer(write func(w *resp.Writer)) {
	w := resp.Writer{RESP3: m.RESP3}
	write(&w)
	m.Reply = w.Buf
}

// listState is what a wave knows of one key.
type listState struct {
	call   int // of its LLEN; its _queue is next
	length resp.Value
	queue  []resp.Value // tickets of the waiters that come first
}

func survey(x Cluster, wave []*Move) (map[listKey]*listState, error) {
	lists := map[listKey]*listState{}
	var calls []Call
	depth := strconv.AppendInt(nil, int64(len(wave))+1, 10)
	for _, m := range wave {
		for _, key := range [][]byte{m.parsed.Source, m.parsed.Destination} {
			if lists[listKey{m.DB, string(key)}] == nil {
				lists[listKey{m.DB, string(key)}] = &listState{call: len(calls)}
				calls = append(calls, about(x, m.DB, "llen", key), about(x, m.DB, "_queue", key, depth))
			}
		}
	}
	replies, err := x.Do(calls...)
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		list.length, list.queue = replies[list.call], replies[list.call+1].Elems
	}
	return lists, nil
}

func runWave(x Cluster, wave []*Move) error {
	if len(wave) == 0 {
		return nil
	}
	lists, err := survey(x, wave)
	if err != nil {
		return err
	}
	var takers []*Move
	var takes []Call
	for _, m := range wave {
		p := m.parsed
		source, destination := lists[listKey{m.DB, string(p.Source)}], lists[listKey{m.DB, string(p.Destination)}]
		count := min(p.Count, source.length.Int)
		next := len(source.queue) == 0 || uint64(source.queue[0].Int) == m.Ticket
		switch {
		case source.length.Kind == '-':
			m.Reply = source.length.Raw
		case count == 0 || p.Exactly && count < p.Count || m.Patient && !next:
			if !m.Patient {
				m.answer(func(w *resp.Writer) { p.Reply(w, nil) })
			}
		case destination.length.Kind == '-':
			m.Reply = destination.length.Raw
		default:
			source.length.Int -= count
			takers = append(takers, m)
			takes = append(takes, about(x, m.DB, "_take", p.Source, side(p.FromLeft), strconv.AppendInt(nil, count, 10), []byte("UPTO")))
			source.queue = slices.DeleteFunc(source.queue, func(v resp.Value) bool { return uint64(v.Int) == m.Ticket })
		}
	}
	taken, err := x.Do(takes...)
	if err != nil {
		return err
	}
	for i, m := range takers {
		if err := m.give(x, taken[i].Elems); err != nil {
			return err
		}
	}
	return nil
}

func side(left bool) []byte {
	if left {
		return []byte("LEFT")
	}
	return []byte("RIGHT")
}

// give pushes what was taken, and ends the move's wait.
func (m *Move) give(x Cluster, taken []resp.Value) error {
	p := m.parsed
	elements := make([][]byte, len(taken))
	for i, v := range taken {
		elements[i] = v.Str
	}
	push, reply := p.Arrange(elements)
	m.answer(func(w *resp.Writer) { p.Reply(w, reply) })
	name := "rpush"
	if p.ToLeft {
		name = "lpush"
	}
	if err := x.Post(about(x, m.DB, name, p.Destination, push...)); err != nil || m.Ticket == 0 {
		return err
	}
	return x.Post(about(x, m.DB, "_unpark", p.Source, strconv.AppendUint(nil, m.Ticket, 10)))
}
