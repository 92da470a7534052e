// Package shard joins the engine to Raft and to the routers' links.
//
// A Replica is one group's state machine. While it leads, its reign gathers what
// routers and the coordinator send into log entries, streams each session's
// events back, and does what depends on a clock or a link: it stamps time,
// detaches and expires sessions, sweeps expired keys, and sets reclaims and delayed
// elements going, all through the log.
package shard

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"quolist/engine"
	"quolist/engine/slot"
	"quolist/engine/wire"
	"quolist/node/cluster"
	"quolist/node/coordinator"
	"quolist/raft/link"
)

// ErrNotLeader says that the replica does not lead, or stopped leading before
// the outcome was known: what was proposed may or may not be applied.
var ErrNotLeader = errors.New("not the shard's leader")

// Config is what a Server needs from its node.
type Config struct {
	Mesh *link.Mesh
	View *cluster.View
	// Full reports whether a node with a replica of the shard is at its memory limit.
	Full func(slot.Shard) bool
	Log  *slog.Logger
}

// Server passes link messages to a node's replicas.
type Server struct {
	config  Config
	ctx     context.Context
	stop    context.CancelFunc
	exports sync.Map // wire.Epoch to the *time.Timer that drops that export

	mu       sync.RWMutex
	replicas map[slot.Shard]*Replica
}

// NewServer registers its handlers, so it must be called before Mesh.Start.
func NewServer(config Config) *Server {
	s := &Server{config: config, replicas: map[slot.Shard]*Replica{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	mesh := config.Mesh
	mesh.Watch(s.linkChanged)
	s.handle(wire.KindAttach, (*reign).onAttach)
	s.handle(wire.KindBatch, (*reign).onBatch)
	s.handle(wire.KindReads, (*reign).onReads)
	s.handle(wire.KindTxns, (*reign).onTxns)
	s.handle(wire.KindEnd, (*reign).onEnd)
	s.serveProposal(wire.KindStep, wire.ItemStep, func() wire.Message { return new(wire.Step) })
	s.serveProposal(wire.KindStage, wire.ItemStage, func() wire.Message { return new(wire.Stage) })
	s.serveProposal(wire.KindImport, wire.ItemImport, func() wire.Message { return new(wire.Import) })
	mesh.Serve(wire.KindExport, s.serveExport)
	mesh.Serve(wire.KindReclaim, s.serveReclaim)
	mesh.Serve(wire.KindTrial, s.serveTrial)
	return s
}

// handle passes a router's messages to the reign they are meant for. Others are
// dropped: the router hears of the new reign and sends them again.
func (s *Server) handle(kind link.Kind, handler func(*reign, *link.Conn, wire.Envelope)) {
	s.config.Mesh.Handle(kind, func(conn *link.Conn, payload []byte) {
		var env wire.Envelope
		c := wire.Decoder(payload)
		env.Code(&c)
		if g := s.reignOf(env.Shard); g != nil && g.Index == env.Reign {
			handler(g, conn, env)
		}
	})
}

// serveProposal logs the coordinator's calls of one kind and returns their results.
func (s *Server) serveProposal(kind link.Kind, item wire.ItemKind, message func() wire.Message) {
	s.config.Mesh.Serve(kind, func(_ link.ID, request []byte) ([]byte, error) {
		var env wire.Envelope
		// A malformed item would halt every replica, so it must not reach the log.
		if wire.Decode(request, &env) != nil || wire.Decode(env.Body, message()) != nil {
			return nil, wire.ErrMalformed
		}
		g := s.reignOf(env.Shard)
		if g == nil {
			return nil, ErrNotLeader
		}
		return g.Propose(s.ctx, item, env.Body)
	})
}

func (s *Server) serveTrial(from link.ID, request []byte) ([]byte, error) {
	var env wire.Envelope
	var trial wire.Trial
	if wire.Decode(request, &env) != nil || wire.Decode(env.Body, &trial) != nil {
		return nil, wire.ErrMalformed
	}
	var result wire.TrialResult
	s.inspect(env.Shard, func(e *engine.Shard) { result = e.Try(&trial) })
	if !result.Current {
		return nil, ErrNotLeader
	}
	if g := s.reignOf(env.Shard); g != nil && trial.Many {
		g.hasten(from)
	}
	return wire.Encode(&result), nil
}

// inspect calls f with the engine of this node's replica, if it has one.
func (s *Server) inspect(id slot.Shard, f func(*engine.Shard)) {
	if r := s.replica(id); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		f(r.engine)
	}
}

func (s *Server) replica(id slot.Shard) *Replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.replicas[id]
}

func (s *Server) reignOf(id slot.Shard) *reign {
	if r := s.replica(id); r != nil {
		return r.reign.Load()
	}
	return nil
}

func (s *Server) linkChanged(conn *link.Conn, up bool) {
	s.mu.RLock()
	replicas := slices.Collect(maps.Values(s.replicas))
	s.mu.RUnlock()
	for _, r := range replicas {
		switch g := r.reign.Load(); {
		case g == nil:
		case up:
			g.announce(conn, wire.KindLeading)
		default:
			g.onLinkDown(conn)
		}
	}
}

// Open makes the state machine of a group that starts with the given slots.
// control is nil except for the control group.
func (s *Server) Open(id slot.Shard, founding slot.Set, control Control) *Replica {
	r := newReplica(s, id, founding, control)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas[id] = r
	return r
}

// Drop forgets a replica whose group has stopped.
func (s *Server) Drop(id slot.Shard) {
	s.mu.Lock()
	r := s.replicas[id]
	delete(s.replicas, id)
	s.mu.Unlock()
	if r != nil {
		r.Follow()
	}
}

// Coordinator returns nil unless this node leads the control group.
func (s *Server) Coordinator() *coordinator.Coordinator {
	if g := s.reignOf(slot.Control); g != nil {
		return g.coordinator
	}
	return nil
}

// Close ends every reign.
func (s *Server) Close() { s.stop() }
