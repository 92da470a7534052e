package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// rpc is a request and reply between processes. They are rare, so they travel
// as JSON, which lets releases add fields.
type rpc[Q, A any] link.Kind

const (
	askReport   = rpc[struct{}, report](cluster.KindReport)
	askEdit     = rpc[Edit, editReply](cluster.KindEdit)
	askTransfer = rpc[transferRequest, struct{}](cluster.KindTransfer)
	askMark     = rpc[slot.Shard, uint64](cluster.KindMark)
	askHash     = rpc[hashRequest, string](cluster.KindHash)
)

func (r rpc[Q, A]) serve(mesh *link.Mesh, timeout time.Duration, handle func(context.Context, Q) (A, error)) {
	mesh.Serve(link.Kind(r), func(_ link.ID, data []byte) ([]byte, error) {
		var request Q
		if err := json.Unmarshal(data, &request); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		reply, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	})
}

var errUnreachable = errors.New("node is unreachable")

func (r rpc[Q, A]) call(ctx context.Context, mesh *link.Mesh, to link.ID, request Q) (reply A, err error) {
	if mesh.Conn(to) == nil {
		return reply, errUnreachable
	}
	data, err := json.Marshal(request)
	if err == nil {
		data, err = mesh.Call(ctx, to, link.Kind(r), data)
	}
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	return reply, err
}

// callLeader offers the request to each of a shard's replicas, again and again
// until one accepts it or stepTimeout has passed.
func (r rpc[Q, A]) callLeader(ctx context.Context, c *Controller, id slot.Shard, request Q) (reply A, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	failure := fmt.Errorf("shard %d has no leader that this process can reach", id)
	for {
		placed, err := shardNumbered(c.view.Load(), id)
		if err != nil {
			return reply, err
		}
		for _, node := range slices.Concat([]link.ID{placed.Preferred}, without(placed.Replicas, placed.Preferred)) {
			if reply, err = r.call(ctx, c.mesh, node, request); err == nil {
				return reply, nil
			}
			// Errors cross the link as text.
			if ctx.Err() == nil && !errors.Is(err, errUnreachable) && err.Error() != errNotLeading.Error() {
				failure = fmt.Errorf("shard %d: %w", id, err)
			}
		}
		if !wakeup.Sleep(ctx, busyInterval) {
			return reply, failure
		}
	}
}
