// Package node assembles a quolist process: links, gossip and a router, and on
// a node also the Raft host with its shards.
//
// Invariants: a node acts on a cluster map only after saving it, and never runs
// under its old id once any of its stored data is found damaged.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"quolist/node/cluster"
	"quolist/node/config"
	"quolist/node/control"
	"quolist/node/memory"
	"quolist/node/metrics"
	"quolist/node/shard"
	"quolist/raft"
	"quolist/raft/link"
	"quolist/raft/vfs"
	"quolist/raft/wal"
)

// Run runs a node, or a router if c has no data directory, until ctx ends.
func Run(ctx context.Context, c config.Config, version string, log *slog.Logger) error {
	if c.DataDir == "" {
		return run(ctx, c, version, log, nil)
	}
	lock, err := vfs.Lock(c.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	if err := finishRecovery(c.DataDir); err != nil {
		return err
	}
	st := &store{fs: vfs.Default(), dir: c.DataDir}
	for {
		err := st.load()
		if err == nil {
			err = st.boot(c.Name)
		}
		if err == nil {
			err = run(ctx, c, version, log.With("node", st.identity.Name), st)
		}
		if !errors.Is(err, vfs.ErrDamaged) {
			return err
		}
		log.Error("stored data is damaged; serving nothing, and asking peers whether they can rebuild this node", "err", err)
		if why := repair(ctx, c, st, log); why != nil {
			return fmt.Errorf("%w; cannot rebuild from peers: %w; nothing in %s was changed; "+
				"bring up the other nodes and start this one again, or restore a backup", err, why, c.DataDir)
		}
	}
}

// storage is the part of a process that only a node has.
type storage struct {
	store  *store
	host   *raft.Host
	server *shard.Server
	groups *control.Groups
	guard  *memory.Guard

	commits  *metrics.Log
	caughtUp atomic.Bool // at some time since this start
}

func (p *process) openStorage(st *store) error {
	if m := st.saved; m != nil {
		if isRetired(m, p.self.ID) {
			return control.ErrRemoved
		}
		p.mesh.SetCluster(m.ID)
		p.view.Publish(m)
	}
	commits := metrics.NewLog()
	host, err := raft.Open(raft.Config{
		Dir: st.path(raftDir), FS: st.fs, Mesh: p.mesh, Log: p.log, WAL: wal.Options{MustExist: st.identity.HasLog, OnSync: commits.Synced},
	})
	if err != nil {
		return err
	}
	if err := st.update(func(id *identity) { id.HasLog = true }); err != nil {
		return errors.Join(err, host.Close())
	}
	s := &storage{store: st, host: host, commits: commits, guard: memory.NewGuard(p.mesh, p.view, p.log)}
	s.server = shard.NewServer(shard.Config{Mesh: p.mesh, View: p.view, Full: s.guard.Full, Log: p.log})
	s.groups = p.control.Host(control.HostConfig{
		Host: host, Server: s.server, Version: p.version, MaxMemory: p.config.MaxMemory, AtLimit: s.guard.AtLimit,
	})
	p.storage = s
	return nil
}

// followRetry is the pause after failing to act on a map, as on a full disk.
const followRetry = time.Second

// followMaps keeps the node's groups in line with the map. It returns nil when
// ctx ends or the node has been removed on purpose.
func (p *process) followMaps(ctx context.Context) error {
	for running := false; ; {
		changed := p.view.Changed()
		var retry <-chan time.Time
		if m := p.view.Load(); m != nil {
			err := p.storage.store.saveMap(m)
			if err == nil && isRetired(m, p.self.ID) {
				p.log.Info("this node has been removed from the cluster; its data directory is no longer needed")
				return nil
			}
			if err == nil {
				err = p.storage.groups.Follow(m)
			}
			switch {
			case err == nil:
				running = true
			case !running || errors.Is(err, vfs.ErrDamaged):
				return err
			default:
				p.log.Warn("cannot act on the cluster map; will try again", "err", err)
				retry = time.After(followRetry)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case err := <-p.storage.host.Damaged():
			return err
		case <-changed:
		case <-retry:
		}
	}
}

func isRetired(m *cluster.Map, id link.ID) bool { return slices.Contains(m.Retired, id) }
