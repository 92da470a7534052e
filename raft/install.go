package raft

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	hraft "github.com/hashicorp/raft"

	"quolist/node/fault"
	"quolist/raft/link"
	"quolist/raft/vfs"
)

// A snapshot travels on a connection of its own: an offer, a receipt, and, if
// that asks for it, the data and a second receipt.
const (
	maxOfferSize = 1 << 20
	offerTimeout = 10 * time.Second

	// installRetry keeps a follower with a full disk from being flooded.
	installRetry = time.Second
)

type snapshotOffer struct {
	Group    GroupID
	Leader   link.ID
	Term     uint64
	Snapshot hraft.SnapshotMeta
}

type receipt struct {
	Term   uint64
	Wanted bool // the data should follow
	Error  string
}

// InstallSnapshot sends the newest snapshot, which covers at least the one
// that hashicorp/raft names. Like AppendEntries, it keeps trying.
func (t transport) InstallSnapshot(id hraft.ServerID, _ hraft.ServerAddress, req *hraft.InstallSnapshotRequest, resp *hraft.InstallSnapshotResponse, _ io.Reader) error {
	f := t.engage(link.ID(id), req.Term)
	defer t.disengage(f)
	t.host.beat.sent.arrive(f)
	return t.persist(f, func(conn *link.Conn) bool {
		r, err := t.sendSnapshot(f, conn)
		if err != nil {
			t.group.log.Debug("could not send a snapshot", "peer", f.id, "reason", err)
			return false
		}
		*resp = hraft.InstallSnapshotResponse{Term: r.Term, Success: r.Term == req.Term}
		return true
	})
}

func (c *core) sendSnapshot(f *follower, conn *link.Conn) (r receipt, err error) {
	g := c.group
	meta, err := newest(g.snapshots)
	if err != nil {
		return r, err
	}
	c.lagging(f, nil, meta.Index)
	_, data, err := g.snapshots.Open(meta.ID)
	if err != nil {
		return r, g.checkDamage(err)
	}
	defer func() { _ = data.Close() }()
	stream, err := c.host.mesh.DialPeer(c.ctx, f.id, kindInstall)
	if err != nil {
		return r, err
	}
	defer tether(c.ctx, stream, conn)()

	if err := writeJSON(stream, snapshotOffer{g.id, c.self, f.term, *meta}); err != nil {
		return r, err
	}
	if r, err = readReceipt(stream); err != nil || !r.Wanted {
		return r, err
	}
	c.lagging(f, conn, meta.Index)
	g.log.Info("sending a snapshot", "peer", f.id, "index", meta.Index, "bytes", meta.Size)
	if _, err = io.Copy(stream, data); err == nil {
		r, err = readReceipt(stream)
	}
	if g.checkDamage(err) != nil {
		select {
		case <-time.After(installRetry):
		case <-conn.Done():
		case <-c.ctx.Done():
		}
	}
	return r, err
}

// checkDamage stops the replica if err shows damage, and returns err.
func (g *Group) checkDamage(err error) error {
	if errors.Is(err, vfs.ErrDamaged) {
		g.fail(err)
	}
	return err
}

// tether closes stream when ctx ends, the link to its peer goes down, or the
// result is called. So a transfer needs no deadline that a large one could miss.
func tether(ctx context.Context, stream net.Conn, conn *link.Conn) (hangUp func()) {
	ctx, hangUp = context.WithCancel(ctx)
	go func() {
		select {
		case <-ctx.Done():
		case <-conn.Done():
		}
		_ = stream.Close()
	}()
	return hangUp
}

func (h *Host) onInstall(stream net.Conn) {
	defer func() { _ = stream.Close() }()
	var offer snapshotOffer
	if stream.SetReadDeadline(time.Now().Add(offerTimeout)) != nil || readJSON(stream, &offer) != nil ||
		stream.SetReadDeadline(time.Time{}) != nil {
		return
	}
	r := receipt{Error: ErrStopped.Error()}
	if g, conn := h.all()[offer.Group], h.mesh.Conn(offer.Leader); g != nil && conn != nil {
		defer tether(g.ctx, stream, conn)()
		term, err := g.install(offer, stream)
		if r = (receipt{Term: term}); err != nil {
			r.Error = err.Error()
		}
	}
	_ = writeJSON(stream, r) // the leader tries again if it is lost
}

// install takes a leader's snapshot, if it is needed, and returns this
// replica's term. The old core runs until the snapshot is safe on disk.
func (g *Group) install(offer snapshotOffer, stream net.Conn) (uint64, error) {
	g.storage.Lock()
	defer g.storage.Unlock()
	c, meta := g.core.Load(), offer.Snapshot
	if meta.Term > offer.Term || meta.Size < 0 {
		return 0, errMalformed
	}
	term, err := c.follow(offer.Leader, offer.Term)
	if err != nil || term != offer.Term {
		return term, err
	}
	var held hraft.Log
	if meta.Index <= g.base.Load() || g.store.GetLog(meta.Index, &held) == nil && held.Term == meta.Term {
		_, mark := c.end()
		return term, g.host.wal.Sync(mark)
	}
	if err := g.receiveSnapshot(meta, stream); err != nil {
		g.log.Warn("could not install a snapshot", "index", meta.Index, "reason", err)
		return term, err
	}

	// The restart is what makes hashicorp/raft forget the log that it had.
	c.shutDown()
	g.endReign(g.reign.Load())
	if err := g.load(); err != nil {
		g.fail(err)
		return term, err
	}
	g.log.Info("installed a snapshot", "index", meta.Index, "bytes", meta.Size)
	return g.core.Load().follow(offer.Leader, offer.Term)
}

func (g *Group) receiveSnapshot(meta hraft.SnapshotMeta, stream net.Conn) error {
	sink, err := g.snapshots.Create(hraft.SnapshotVersionMax, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
	if err != nil {
		return err
	}
	if err = writeJSON(stream, receipt{Wanted: true}); err == nil {
		_, err = io.CopyN(sink, stream, meta.Size/2)
	}
	if err == nil {
		fault.Point("snapshot-install")
		_, err = io.CopyN(sink, stream, meta.Size-meta.Size/2)
	}
	if err != nil {
		return cmp.Or(err, sink.Cancel())
	}
	return sink.Close()
}

func readReceipt(stream io.Reader) (r receipt, err error) {
	if err = readJSON(stream, &r); err == nil && r.Error != "" {
		err = fmt.Errorf("the follower refused: %s", r.Error)
	}
	return r, err
}

func writeJSON(w io.Writer, v any) error {
	body, err := json.Marshal(v)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
	}
	return err
}

func readJSON(r io.Reader, v any) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(min(size, maxOfferSize))))
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}
