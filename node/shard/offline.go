package shard

import (
	"log/slog"

	"quolist/engine"
	"quolist/engine/slot"
)

// Offline returns a replica that belongs to no running node. It can be restored,
// applied to and snapshotted, but never leads.
func Offline(id slot.Shard, founding slot.Set, control Control, log *slog.Logger) *Replica {
	return newReplica(&Server{config: Config{Log: log}}, id, founding, control)
}

// Engine returns an offline replica's state, which the next Restore replaces.
func (r *Replica) Engine() *engine.Shard { return r.engine }

// SetControl replaces an offline replica's membership state.
func (r *Replica) SetControl(control Control) { r.control = control }
