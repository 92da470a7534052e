package control

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/fault"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// surveyTimeout bounds the wait for a node whose link is up but that is too busy to answer.
const surveyTimeout = time.Second

// Controller is one process's access to the control plane. On a node it also
// runs the groups; see Groups. Its methods need the view to hold a map.
type Controller struct {
	mesh *link.Mesh
	view *cluster.View
	log  *slog.Logger

	editing sync.Mutex // on the control leader, one edit at a time
}

// New returns a Controller that passes every newer map on to the processes it
// is linked to, until ctx ends. Call it before mesh.Start.
func New(ctx context.Context, mesh *link.Mesh, view *cluster.View, log *slog.Logger) *Controller {
	c := &Controller{mesh: mesh, view: view, log: log}
	mesh.Handle(cluster.KindMap, c.receiveMap)
	mesh.Watch(func(conn *link.Conn, up bool) {
		if m := view.Load(); up && m != nil {
			conn.Send(cluster.KindMap, m.Encode())
		}
	})
	go c.pushMaps(ctx, view.Changed())
	return c
}

func (c *Controller) receiveMap(conn *link.Conn, payload []byte) {
	m, err := cluster.Decode(payload)
	switch {
	case err != nil:
		c.log.Warn("ignoring an unreadable cluster map", "from", conn.Peer(), "err", err)
	case fault.Removed("map-updates"):
	case c.view.Load() != nil || m.Node(c.mesh.Self()) != nil:
		// A process with no cluster yet does not join one merely because that
		// cluster used to have a node at this address.
		c.view.Publish(m)
	}
}

func (c *Controller) pushMaps(ctx context.Context, changed <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		changed = c.view.Changed()
		payload := c.view.Load().Encode()
		for _, conn := range c.mesh.Conns() {
			conn.Send(cluster.KindMap, payload)
		}
	}
}

func (c *Controller) up(id link.ID) bool { return c.mesh.Conn(id) != nil }

func (c *Controller) survey(ctx context.Context, m *cluster.Map) survey {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var (
		seen = survey{}
		mu   sync.Mutex
		wg   sync.WaitGroup
	)
	for _, n := range m.Nodes {
		wg.Go(func() {
			if r, err := askReport.call(ctx, c.mesh, n.ID, struct{}{}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				seen[n.ID] = r
			}
		})
	}
	wg.Wait()
	return seen
}

// surveyLeaders is survey, but waits out a leadership that is just changing hands.
func (c *Controller) surveyLeaders(ctx context.Context, m *cluster.Map) survey {
	for began := time.Now(); ; {
		seen := c.survey(ctx, m)
		leaderless := slices.ContainsFunc(m.Shards, func(s cluster.Shard) bool {
			leader, _ := seen.leader(s.ID)
			return leader == ""
		})
		if !leaderless || time.Since(began) > surveyTimeout || !wakeup.Sleep(ctx, busyInterval) {
			return seen
		}
	}
}

// Status asks every node how it is. It needs no majority.
func (c *Controller) Status(ctx context.Context) cluster.Status {
	m := c.view.Load()
	return c.survey(ctx, m).status(m)
}

// Usage adds up what the shards' leaders hold.
func (c *Controller) Usage(ctx context.Context) Usage {
	m := c.view.Load()
	return c.survey(ctx, m).usage(m)
}

// CheckSpare returns nil if the cluster can do without the named node's data.
func (c *Controller) CheckSpare(ctx context.Context, name string) error {
	if _, err := c.Edit(ctx, Edit{Op: opSync}); err != nil {
		return err
	}
	m := c.view.Load()
	return checkSpare(m, name, c.survey(ctx, m))
}

// RefusalError is the control leader's decision against an edit. Nothing was changed.
type RefusalError string

func (r RefusalError) Error() string { return string(r) }

type editReply struct {
	Map     *cluster.Map
	Plan    cluster.Plan
	Refusal RefusalError
}

// Edit has the control group's leader change the map, and returns once this
// process's view includes the change. The moves that it causes come later.
func (c *Controller) Edit(ctx context.Context, e Edit) (cluster.Plan, error) {
	reply, err := askEdit.callLeader(ctx, c, slot.Control, e)
	if err != nil {
		return reply.Plan, err
	}
	if reply.Map != nil {
		c.view.Publish(reply.Map)
	}
	if reply.Refusal != "" {
		return reply.Plan, reply.Refusal
	}
	return reply.Plan, nil
}

// edit runs on the control group's leader, which commits through submit.
func (c *Controller) edit(ctx context.Context, e Edit, submit func(context.Context, []byte) ([]byte, error)) (editReply, error) {
	if _, err := submit(ctx, barrierEntry); err != nil {
		return editReply{}, err
	}
	if e.Op == opSync {
		return editReply{Map: c.view.Load()}, nil
	}
	c.editing.Lock()
	defer c.editing.Unlock()
	from := c.view.Load()
	to, reply := from.Clone(), editReply{Map: from}
	err := e.apply(to, c.up)
	if err == nil && e.Op != opJoin && e.Op != opSettle && e.Op != opPrefer && e.Op != opUsers {
		seen := c.surveyLeaders(ctx, from)
		reply.Plan, err = plan(from, to, seen)
		if err == nil && (e.Op == opAddShards || e.Op == RemoveShards || e.Op == MoveSlots) {
			err = planSlots(&reply.Plan, from, to, seen)
		}
	}
	if err != nil {
		reply.Refusal = RefusalError(err.Error())
	}
	if reply.Refusal != "" || e.DryRun {
		return reply, nil
	}
	if !bytes.Equal(to.Encode(), from.Encode()) {
		to.Version++
		applied, err := submit(ctx, encodeEntry(to))
		if err != nil {
			return reply, err
		}
		if len(applied) == 0 {
			return reply, errors.New("the cluster map changed meanwhile")
		}
	}
	reply.Map, reply.Plan.MapVersion = to, to.Version
	return reply, nil
}

const (
	// A node waits this long before claiming a name from another id, so that
	// the holder, if it runs, has links by which the leader can tell.
	claimDelay = 500 * time.Millisecond
	// A refusal is final once it has stood this long: the link of a process
	// that has just died takes a moment to go down.
	refusalPatience = 3 * time.Second
)

// Join returns once the map describes this run of the node, or with a RefusalError.
func (c *Controller) Join(ctx context.Context, self cluster.Node) error {
	var refusedAt time.Time
	delay := time.Duration(0)
	if holder := c.view.Load().Named(self.Name); holder != nil && holder.ID != self.ID {
		delay = claimDelay
	}
	for ; ; delay = claimDelay {
		if known := c.view.Load().Node(self.ID); known != nil && known.Boot >= self.Boot {
			return nil
		}
		if !wakeup.Sleep(ctx, delay) {
			return ctx.Err()
		}
		_, err := c.Edit(ctx, Edit{Op: opJoin, Node: self})
		if _, refused := errors.AsType[RefusalError](err); !refused {
			refusedAt = time.Time{}
			if err != nil && ctx.Err() == nil {
				c.log.Warn("waiting for a majority of the control group", "err", err)
			}
		} else if refusedAt.IsZero() {
			refusedAt = time.Now()
		} else if time.Since(refusedAt) > refusalPatience {
			return err
		}
	}
}

type transferRequest struct {
	Shard slot.Shard
	To    link.ID
}

// TransferLeader makes the named node a shard's leader. The choice is recorded
// first, so it stands until the next rebalance or until a node starts or leaves.
func (c *Controller) TransferLeader(ctx context.Context, id slot.Shard, name string) error {
	n, err := nodeNamed(c.view.Load(), name)
	if err != nil {
		return err
	}
	if _, err := askReport.call(ctx, c.mesh, n.ID, struct{}{}); err != nil {
		return errors.New(name + " is not running, or cannot be reached; nothing was changed")
	}
	if _, err := c.Edit(ctx, Edit{Op: opPrefer, Shard: id, Name: name}); err != nil {
		return err
	}
	_, err = askTransfer.callLeader(ctx, c, id, transferRequest{Shard: id, To: n.ID})
	return err
}
