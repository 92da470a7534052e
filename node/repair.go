package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"quolist/node/cluster"
	"quolist/node/config"
	"quolist/node/found"
	"quolist/raft/link"
)

const (
	// repairPatience gives peers that are starting too time to elect leaders.
	repairPatience = 10 * time.Second
	repairPause    = 200 * time.Millisecond
	spareTimeout   = 3 * time.Second
)

// spareRequest asks whether the cluster can do without a node's data.
type spareRequest struct {
	Name string
	ID   link.ID // empty if the identity is unreadable
}

func (p *process) answerSpare(ctx context.Context, q spareRequest) (*cluster.Map, error) {
	if p.view.Load() == nil {
		return nil, errNoCluster
	}
	if err := p.control.CheckSpare(ctx, q.Name); err != nil {
		return nil, err
	}
	m := p.view.Load()
	if q.ID != "" && m.Node(q.ID) == nil {
		return nil, fmt.Errorf("the cluster has no node with id %s", q.ID)
	}
	return m, nil
}

// repair turns a damaged directory into a new node's, once a peer has confirmed
// that every shard has a working majority without it. Until then it changes
// nothing, since the damaged files may hold the only copy of some writes.
func repair(ctx context.Context, c config.Config, st *store, log *slog.Logger) error {
	q := spareRequest{Name: cmp.Or(st.identity.Name, c.Name, hostname()), ID: st.identity.ID}
	if len(c.Join) == 0 && (st.saved == nil || len(st.saved.Nodes) == 1) {
		return errors.New("it has no peers")
	}
	// The mesh only dials, and under an id that no group knows.
	unused, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mesh := link.New(link.Config{Self: link.ID(found.NewID()), Name: q.Name, Listener: unused, Secret: []byte(c.PeerSecret), Log: log})
	defer mesh.Close()
	if st.saved != nil {
		mesh.SetCluster(st.saved.ID)
	} else {
		mesh.SetCluster(st.identity.Cluster)
	}

	ctx, cancel := context.WithTimeout(ctx, repairPatience)
	defer cancel()
	why := errors.New("no peer confirmed that the other nodes have a majority")
	for ctx.Err() == nil {
		for _, addr := range knownPeers(ctx, c.Join, st.saved) {
			attempt, done := context.WithTimeout(ctx, spareTimeout)
			m, err := askStream[*cluster.Map](attempt, mesh, addr, cluster.KindSpare, q)
			done()
			if answer, answered := errors.AsType[peerError](err); answered {
				why = answer
			}
			if err != nil || m == nil {
				continue
			}
			aside, err := st.setAside(q.Name, m)
			if err == nil {
				log.Warn("the cluster has a majority without this copy; rejoining as a new replica", "moved-to", aside)
			}
			return err
		}
		time.Sleep(repairPause)
	}
	return why
}
