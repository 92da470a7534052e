package span

import (
	"slices"
	"strconv"

	"quolist/engine/command"
	"quolist/engine/policy"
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

	parsed  command.Move
	tracked bool // its destination has RECLAIM-AFTER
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
	call   int // of its LLEN; its _queue and _room are next
	length resp.Value
	queue  []resp.Value // tickets of the waiters that come first

	maxLength, delayed int64
	tracked            bool
}

func survey(x Cluster, wave []*Move) (map[listKey]*listState, error) {
	lists := map[listKey]*listState{}
	var calls []Call
	depth := strconv.AppendInt(nil, int64(len(wave))+1, 10)
	for _, m := range wave {
		for _, key := range [][]byte{m.parsed.Source, m.parsed.Destination} {
			if lists[listKey{m.DB, string(key)}] == nil {
				lists[listKey{m.DB, string(key)}] = &listState{call: len(calls)}
				calls = append(calls, about(x, m.DB, "llen", key), about(x, m.DB, "_queue", key, depth), about(x, m.DB, "_room", key))
			}
		}
	}
	replies, err := x.Do(calls...)
	if err != nil {
		return nil, err
	}
	for _, list := range lists {
		list.length, list.queue = replies[list.call], replies[list.call+1].Elems
		room := replies[list.call+2].Elems
		list.maxLength, list.delayed, list.tracked = room[0].Int, room[1].Int, room[2].Int != 0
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
		case source != destination && destination.tracked && !policy.CanTrack(p):
			m.answer(func(w *resp.Writer) { w.Error(policy.ErrLongSource.Error()) })
		case source != destination && destination.maxLength != 0 && destination.length.Int+destination.delayed+count > destination.maxLength:
			m.answer(func(w *resp.Writer) { w.Error(policy.Full(p.Destination, destination.maxLength).Error()) })
			if err := x.Post(about(x, m.DB, "_refused", p.Destination)); err != nil {
				return err
			}
		default:
			source.length.Int -= count
			destination.length.Int += count
			m.tracked = destination.tracked
			takers, takes = append(takers, m), append(takes, m.take(x, count))
			source.queue = slices.DeleteFunc(source.queue, func(v resp.Value) bool { return uint64(v.Int) == m.Ticket })
		}
	}
	taken, err := x.Do(takes...)
	if err != nil {
		return err
	}
	for i, m := range takers {
		if err := m.finish(x, taken[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *Move) rotates() bool { return slices.Equal(m.parsed.Source, m.parsed.Destination) }

// take returns the call that pops. A rotation runs whole, so that its elements keep
// their records.
func (m *Move) take(x Cluster, count int64) Call {
	p := m.parsed
	if m.rotates() {
		return m.On(x.Owner(p.Source))
	}
	return about(x, m.DB, "_take", p.Source, command.Side(p.FromLeft), strconv.AppendInt(nil, count, 10), []byte("UPTO"))
}

// finish pushes what was taken, and ends the move's wait.
func (m *Move) finish(x Cluster, taken resp.Value) error {
	if m.rotates() {
		m.Reply = taken.Raw
	} else if err := x.Post(m.give(x, taken.Elems)); err != nil {
		return err
	}
	if m.Ticket == 0 {
		return nil
	}
	return x.Post(about(x, m.DB, "_unpark", m.parsed.Source, strconv.AppendUint(nil, m.Ticket, 10)))
}

// give answers the move, and returns the call that pushes.
func (m *Move) give(x Cluster, taken []resp.Value) Call {
	p := m.parsed
	elements, tags := make([][]byte, len(taken)), make([][]byte, len(taken))
	for i, v := range taken {
		if elements[i] = v.Str; len(v.Elems) == 2 {
			tags[i], elements[i] = v.Elems[0].Str, v.Elems[1].Str
		}
	}
	push, reply := p.Arrange(elements)
	m.answer(func(w *resp.Writer) { p.Reply(w, reply) })
	if m.tracked {
		tags = policy.Deliver(p, len(push), tags)
	} else {
		clear(tags)
	}
	return about(x, m.DB, "_give", p.Destination, append([][]byte{command.Side(p.ToLeft)}, policy.Zip(tags, push)...)...)
}
