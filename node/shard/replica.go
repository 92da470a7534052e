package shard

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/raft"
)

// Control is the membership state that the control group replicates beside its
// engine. It must be deterministic.
type Control interface {
	Apply(data []byte) (result []byte)
	Snapshot() []byte
	Restore(snapshot []byte) error
}

// Replica is this node's copy of one group. It implements raft.StateMachine.
type Replica struct {
	server  *Server
	id      slot.Shard
	control Control
	group   *raft.Group // set before bound is closed
	bound   chan struct{}
	reign   atomic.Pointer[reign]
	survey  survey

	// mu guards the engine and what follows. It is taken before reign.mu.
	mu     sync.Mutex
	engine *engine.Shard
	index  uint64 // of the entry being applied

	statsMu sync.Mutex // so that Stats never waits for an entry
	stats   engine.Stats
	marked  uint64
	sum     [sha256.Size]byte
}

func newReplica(s *Server, id slot.Shard, founding slot.Set, control Control) *Replica {
	return &Replica{server: s, id: id, control: control, bound: make(chan struct{}), engine: engine.New(founding)}
}

// Bind gives the replica its group, once the host has started it.
func (r *Replica) Bind(group *raft.Group) {
	r.group = group
	close(r.bound)
}

func (r *Replica) isBound() bool {
	select {
	case <-r.bound:
		return true
	default:
		return false
	}
}

// Apply implements raft.StateMachine.
func (r *Replica) Apply(e raft.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.index = e.Index
	if err := r.engine.Apply(e.Index, e.Term, e.Data, (*engineHost)(r)); err != nil {
		r.server.config.Log.Error("stopping, since going on would make this replica differ from the others", "shard", r.id, "error", err)
		os.Exit(1) //nolint:gocritic // nothing may use the engine again, so it stays locked
	}
	if g := r.reign.Load(); g != nil {
		g.publish()
		g.noticeDue()
	} else {
		r.engine.Touched(func(engine.SessionState, bool) {})
	}
	r.updateStats()
}

// engineHost is a Replica during Apply.
type engineHost Replica

func (h *engineHost) Result(token uint64, result []byte) {
	if g := h.reign.Load(); g != nil {
		g.complete(token, result)
	}
}

func (h *engineHost) Foreign(item wire.Item) []byte {
	r := (*Replica)(h)
	if item.Kind == wire.ItemMark {
		go r.hash(r.index, r.capture())
		return binary.BigEndian.AppendUint64(nil, r.index)
	}
	if r.control == nil {
		return nil
	}
	return r.control.Apply(item.Body)
}

// Snapshot implements raft.StateMachine.
func (r *Replica) Snapshot() func(w io.Writer) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.capture()
}

// capture returns a writer of the length-prefixed membership, then the engine.
func (r *Replica) capture() func(w io.Writer) error {
	var membership []byte
	if r.control != nil {
		membership = r.control.Snapshot()
	}
	writeEngine := r.engine.Snapshot()
	return func(w io.Writer) error {
		if _, err := w.Write(append(binary.AppendUvarint(nil, uint64(len(membership))), membership...)); err != nil {
			return err
		}
		return writeEngine(w)
	}
}

// Restore implements raft.StateMachine.
func (r *Replica) Restore(from io.Reader) error {
	in := bufio.NewReaderSize(from, 1<<20)
	size, err := binary.ReadUvarint(in)
	if err != nil {
		return err
	}
	var membership bytes.Buffer
	if _, err := io.CopyN(&membership, in, int64(size)); err != nil {
		return err
	}
	restored, err := engine.Restore(in)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.control != nil {
		if err := r.control.Restore(membership.Bytes()); err != nil {
			return err
		}
	}
	r.engine = restored
	r.updateStats()
	return nil
}

// Lead implements raft.StateMachine.
func (r *Replica) Lead(term raft.Reign) {
	g := newReign(r, term)
	r.reign.Store(g)
	go g.rule()
}

// Follow implements raft.StateMachine.
func (r *Replica) Follow() {
	if g := r.reign.Swap(nil); g != nil {
		g.resign()
	}
}

// Next implements raft.StateMachine.
func (r *Replica) Next() (entry []byte, more bool) {
	if g := r.reign.Load(); g != nil {
		return g.nextEntry()
	}
	return nil, false
}

func (r *Replica) propose(ctx context.Context, kind wire.ItemKind, body []byte) ([]byte, error) {
	g := r.reign.Load()
	if g == nil {
		return nil, ErrNotLeader
	}
	return g.Propose(ctx, kind, body)
}

// Submit commits a membership change and returns what Control.Apply made of it.
func (r *Replica) Submit(ctx context.Context, data []byte) ([]byte, error) {
	return r.propose(ctx, wire.ItemControl, data)
}

// Mark has every replica hash its state at the returned log index.
func (r *Replica) Mark(ctx context.Context) (index uint64, err error) {
	result, err := r.propose(ctx, wire.ItemMark, nil)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(result), nil
}

func (r *Replica) hash(index uint64, write func(io.Writer) error) {
	h := sha256.New()
	_ = write(h) // a hash accepts every write
	r.statsMu.Lock()
	defer r.statsMu.Unlock()
	if index > r.marked {
		r.marked, r.sum = index, [sha256.Size]byte(h.Sum(nil))
	}
}

// Hash returns the state's hash at the newest Mark that this replica has finished.
func (r *Replica) Hash() (index uint64, sum [sha256.Size]byte) {
	r.statsMu.Lock()
	defer r.statsMu.Unlock()
	return r.marked, r.sum
}

func (r *Replica) updateStats() {
	stats := r.engine.Stats()
	if r.id == slot.Control { // its keys are cached scripts
		clear(stats.Keys[:])
	}
	r.statsMu.Lock()
	defer r.statsMu.Unlock()
	r.stats = stats
}

// Stats describes the state after the last entry.
func (r *Replica) Stats() engine.Stats {
	r.statsMu.Lock()
	defer r.statsMu.Unlock()
	return r.stats
}

// Size implements raft.Sized.
func (r *Replica) Size() int64 { return r.Stats().Bytes }
