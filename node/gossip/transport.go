package gossip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"

	"quolist/node/cluster"
)

// transport carries memberlist's streams over the mesh's TCP port and its
// packets over UDP. Where UDP is blocked, memberlist probes over streams.
type transport struct {
	Config
	ctx     context.Context
	packets chan *memberlist.Packet
	streams chan net.Conn
}

var _ memberlist.NodeAwareTransport = (*transport)(nil)

func newTransport(ctx context.Context, c Config) *transport {
	t := &transport{Config: c, ctx: ctx, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn)}
	c.Mesh.HandleStream(cluster.KindGossip, t.accept)
	go t.readPackets()
	return t
}

func (t *transport) accept(conn net.Conn) {
	select {
	case t.streams <- conn:
	case <-t.ctx.Done():
		_ = conn.Close()
	}
}

func (t *transport) readPackets() {
	buf := make([]byte, 64<<10)
	for {
		n, from, err := t.Packets.ReadFrom(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if n == 0 {
			continue
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: bytes.Clone(buf[:n]), From: from, Timestamp: time.Now()}:
		case <-t.ctx.Done():
			return
		}
	}
}

// FinalAdvertiseAddr must give an IP address, though the advertised address may
// be a name, and one that does not resolve until this process is ready.
func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	addr, err := netip.ParseAddrPort(Resolve(t.ctx, []string{t.Self.PeerAddr})[0])
	if err != nil {
		var local string
		if local, err = Advertised(t.Packets.LocalAddr()); err == nil {
			addr, err = netip.ParseAddrPort(local)
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("no IP address for %s: %w", t.Self.PeerAddr, err)
	}
	return addr.Addr().AsSlice(), int(addr.Port()), nil
}

// WriteTo never blocks: it resolves no names, and UDP drops what it cannot send.
func (t *transport) WriteTo(b []byte, addr string) (time.Time, error) {
	to, err := netip.ParseAddrPort(addr)
	if err == nil {
		_, err = t.Packets.WriteTo(b, net.UDPAddrFromAddrPort(to))
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	return t.Mesh.DialStream(ctx, addr, cluster.KindGossip)
}

func (t *transport) WriteToAddress(b []byte, to memberlist.Address) (time.Time, error) {
	return t.WriteTo(b, to.Addr)
}

func (t *transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.DialTimeout(to.Addr, timeout)
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }
func (t *transport) Shutdown() error                     { return t.Packets.Close() }
