package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/shard"
	"quolist/raft"
	"quolist/raft/link"
)

// HostConfig is what a node needs to run groups.
type HostConfig struct {
	Host      *raft.Host
	Server    *shard.Server
	Version   string
	MaxMemory int64
	AtLimit   func() bool // whether the memory limit is being enforced
}

// Groups are the replicas that one node runs.
type Groups struct {
	HostConfig
	c        *Controller
	running  atomic.Pointer[map[slot.Shard]*group] // replaced, never changed
	stopping atomic.Bool
	backups  backupStreams
	stalled  atomic.Pointer[string] // why resharding makes no progress
}

type group struct {
	*raft.Group
	replica      *shard.Replica
	stopSteering func()
}

// Host makes this process able to run groups. Call it before the mesh starts.
func (c *Controller) Host(config HostConfig) *Groups {
	gs := &Groups{HostConfig: config, c: c}
	gs.running.Store(&map[slot.Shard]*group{})
	askReport.serve(c.mesh, surveyTimeout, gs.report)
	askEdit.serve(c.mesh, stepTimeout, gs.edit)
	askTransfer.serve(c.mesh, stepTimeout, gs.transfer)
	askMark.serve(c.mesh, stepTimeout, gs.mark)
	askHash.serve(c.mesh, hashTimeout, gs.hash)
	askQueues.serve(c.mesh, queuesTimeout, gs.queues)
	gs.serveBackups()
	return gs
}

func (gs *Groups) all() map[slot.Shard]*group { return *gs.running.Load() }

// Follow starts and drops groups so that this node runs those that m gives it.
// The caller has made m durable, so that a restart cannot act on an older map.
// Calls to Follow and Stop must not overlap.
func (gs *Groups) Follow(m *cluster.Map) error {
	unwanted := map[slot.Shard]bool{}
	for _, id := range gs.Host.Stored() {
		unwanted[slot.Shard(id)] = true
	}
	for id := range gs.all() {
		unwanted[id] = true
	}
	for _, s := range m.Shards {
		if !slices.Contains(s.Replicas, gs.c.mesh.Self()) {
			continue
		}
		delete(unwanted, s.ID)
		if gs.all()[s.ID] == nil {
			if err := gs.start(m, &s); err != nil {
				return fmt.Errorf("starting shard %d: %w", s.ID, err)
			}
		}
	}
	for id := range unwanted {
		if err := gs.drop(id); err != nil {
			return fmt.Errorf("dropping shard %d: %w", id, err)
		}
	}
	return nil
}

func (gs *Groups) start(m *cluster.Map, s *cluster.Shard) error {
	var state shard.Control
	if s.ID == slot.Control {
		state = NewState(gs.c.view)
	}
	var founders []link.ID
	if slices.Contains(s.Founders, gs.c.mesh.Self()) {
		founders = s.Founders
	}
	replica := gs.Server.Open(s.ID, slot.Founding(s.ID, m.FoundingShards), state)
	g, err := gs.Host.Start(raft.GroupID(s.ID), replica, founders)
	if err != nil {
		gs.Server.Drop(s.ID)
		return err
	}
	replica.Bind(g)

	ctx, cancel := context.WithCancel(context.Background())
	var steering sync.WaitGroup
	steering.Go(func() { gs.c.steer(ctx, s.ID, g) })
	if s.ID == slot.Control {
		go gs.reshard(ctx) // not waited for: it may be cleaning up after a silent shard
	}
	running := maps.Clone(gs.all())
	running[s.ID] = &group{Group: g, replica: replica, stopSteering: func() { cancel(); steering.Wait() }}
	gs.running.Store(&running)
	return nil
}

func (gs *Groups) drop(id slot.Shard) error {
	gs.c.log.Info("dropping a replica that has moved away", "shard", id)
	if g := gs.all()[id]; g != nil {
		running := maps.Clone(gs.all())
		delete(running, id)
		gs.running.Store(&running)
		g.stopSteering()
		defer gs.Server.Drop(id)
	}
	return gs.Host.Drop(raft.GroupID(id))
}

// Stop ends the steering, and tells peers not to hand leadership to this node.
func (gs *Groups) Stop() {
	gs.stopping.Store(true)
	for _, g := range gs.all() {
		g.stopSteering()
	}
}

// Bytes returns the memory that this node's replicas hold.
func (gs *Groups) Bytes() (bytes int64) {
	for _, g := range gs.all() {
		bytes += g.replica.Stats().Bytes
	}
	return bytes
}

// Snapshot snapshots every group, which lets the shared log shrink.
func (gs *Groups) Snapshot() error {
	var errs []error
	for _, g := range gs.all() {
		errs = append(errs, g.Snapshot())
	}
	return errors.Join(errs...)
}

func (gs *Groups) report(context.Context, struct{}) (report, error) {
	r := report{Version: gs.Version, MaxMemory: gs.MaxMemory, AtLimit: gs.AtLimit(), Groups: map[slot.Shard]groupReport{}}
	if why := gs.stalled.Load(); why != nil {
		r.ReshardStalled = *why
	}
	if gs.stopping.Load() {
		r.Unfit = "shutting down"
	} else if err := gs.Host.Fit(); err != nil {
		r.Unfit = err.Error()
	}
	for id, g := range gs.all() {
		r.Groups[id] = groupReport{Status: g.Status(), Stats: g.replica.Stats()}
	}
	return r, nil
}

func (gs *Groups) leading(id slot.Shard) (*group, error) {
	if g := gs.all()[id]; g != nil && g.Status().Leading {
		return g, nil
	}
	return nil, errNotLeading
}

func (gs *Groups) edit(ctx context.Context, e Edit) (editReply, error) {
	g, err := gs.leading(slot.Control)
	if err != nil {
		return editReply{}, err
	}
	return gs.c.edit(ctx, e, g.replica.Submit)
}

// transfer succeeds only on the node that is to lead, once it does.
func (gs *Groups) transfer(ctx context.Context, q transferRequest) (done struct{}, err error) {
	g, err := gs.leading(q.Shard)
	if err != nil || q.To == gs.c.mesh.Self() {
		return done, err
	}
	return done, cmp.Or(g.Transfer(ctx, q.To), errNotLeading)
}
