package router

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"quolist/engine/command"
)

const (
	slowLogLength = 128
	slowKeyLength = 128
)

// slowLog holds the latest slow commands. Of their arguments it keeps only the
// first key: the others may be passwords or private payloads.
type slowLog struct {
	threshold time.Duration // zero turns it off

	mu      sync.Mutex
	entries []slowEntry // newest first
	nextID  int64
}

type slowEntry struct {
	id         int64
	at         time.Time
	took       time.Duration
	words      []string
	addr, name string
}

func (l *slowLog) wants(took time.Duration) bool { return l.threshold > 0 && took >= l.threshold }

// firstKey returns as much of a command's first key as the slow log keeps.
func firstKey(spec *command.Spec, args [][]byte) []byte {
	key := spec.FirstKey(args)
	return key[:min(len(key), slowKeyLength)]
}

// logSlow records a command that had the given number of arguments, counting its name.
func (c *conn) logSlow(spec *command.Spec, key []byte, args int, took time.Duration) {
	words := strings.Split(strings.ToUpper(spec.Name), "|")
	if len(key) > 0 {
		words = append(words, string(key))
	}
	if left := args - len(words); left > 0 {
		words = append(words, fmt.Sprintf("... (%d more arguments)", left))
	}
	entry := slowEntry{at: c.round.since, took: took, words: words, addr: c.sock.conn.RemoteAddr().String(), name: c.name}

	l := &c.router.slow
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.entries = slices.Insert(l.entries[:min(len(l.entries), slowLogLength-1)], 0, entry)
}

func (l *slowLog) all() []slowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

func (c *conn) slowLogLen([][]byte) { c.reply().Int(int64(len(c.router.slow.all()))) }

func (c *conn) slowLogReset([][]byte) {
	l := &c.router.slow
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	c.reply().OK()
}

func (c *conn) slowLogGet(args [][]byte) {
	w, entries, count := c.reply(), c.router.slow.all(), int64(10)
	if len(args) > 3 {
		w.Error(errSubcommand(args))
		return
	}
	if len(args) == 3 {
		var err error
		if count, err = command.ParseInt(args[2]); err != nil || count < -1 {
			w.Error("ERR count should be greater than or equal to -1")
			return
		}
	}
	if count >= 0 {
		entries = entries[:min(int64(len(entries)), count)]
	}
	w.Array(len(entries))
	for _, e := range entries {
		w.Array(6)
		w.Int(e.id)
		w.Int(e.at.Unix())
		w.Int(e.took.Microseconds())
		c.writeList(e.words)
		writeStrings(w, e.addr, e.name)
	}
}
