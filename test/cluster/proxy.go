package cluster

import (
	"net"
	"net/netip"
	"slices"
	"sync"

	"quolist/test/proc"
)

// proxy stands at a member's advertised peer address for one run of its
// process, so that a dial to a dead member is refused. It reads none of the
// traffic: the kernel says which process a connection comes from.
//
// Across a cut a dial succeeds and then hears nothing, where on a real network
// the dial itself would time out.
type proxy struct {
	target   *Member
	listener net.Listener
	packets  *net.UDPConn
}

func (m *Member) startProxy(run *proc.Process) {
	t := m.cluster.t
	t.Helper()
	m.proxy.Load().close()
	p := &proxy{target: m}
	// A child that another test is starting shares the old sockets until its exec.
	proc.Eventually(t, m.PeerAddr+" to be released", func() (err error) {
		if p.listener, err = net.Listen("tcp", m.PeerAddr); err != nil {
			return err
		}
		if p.packets, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(m.PeerAddr))); err != nil {
			p.listener.Close()
		}
		return err
	})
	m.proxy.Store(p)
	go p.acceptConnections()
	go p.forwardPackets()
	go func() {
		<-run.Exited()
		p.close()
	}()
}

// close stops listening. Open connections end when their processes close them.
func (p *proxy) close() {
	if p != nil {
		p.listener.Close()
		p.packets.Close()
	}
}

func (p *proxy) acceptConnections() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.forwardConnection(conn)
	}
}

func (p *proxy) forwardConnection(front net.Conn) {
	defer front.Close()
	source, ok := p.dialer(front)
	if !ok {
		return
	}
	network := &p.target.cluster.network
	inward, outward := route{source, p.target}, route{p.target, source}
	network.wait(inward)
	back, err := net.Dial("tcp", p.target.peerListen)
	if err != nil {
		network.wait(outward)
		return
	}
	var copies sync.WaitGroup
	copies.Go(func() { network.copy(inward, back, front) })
	copies.Go(func() { network.copy(outward, front, back) })
	copies.Wait()
}

// dialer finds the member behind a connection, or nil for a stranger. It fails
// if it cannot tell while something is cut, since the dialer may be a member
// that has hung up with bytes still to be delivered.
func (p *proxy) dialer(conn net.Conn) (*Member, bool) {
	c := p.target.cluster
	members := c.Members()
	pids := make([]int, len(members))
	for i, m := range members {
		pids[i] = m.PID()
	}
	pid, err := proc.Dialer(pids, netip.MustParseAddrPort(conn.RemoteAddr().String()), netip.MustParseAddrPort(p.target.PeerAddr))
	switch {
	case err != nil:
		c.t.Errorf("partitions do not work here: %v", err)
		return nil, false
	case pid == 0:
		return nil, !c.network.anyCut()
	default:
		return members[slices.Index(pids, pid)], true
	}
}

// copy carries one direction of a connection, and at last its end.
func (n *network) copy(r route, to, from net.Conn) {
	defer to.Close()
	buf := make([]byte, 64<<10)
	for {
		size, err := from.Read(buf)
		n.wait(r)
		if err != nil {
			return
		}
		if _, err := to.Write(buf[:size]); err != nil {
			return
		}
	}
}

// forwardPackets carries datagrams. Members send them from their peer sockets,
// and the receiver sees the sender's proxy as the source, so that an answer to
// that address passes a proxy too.
func (p *proxy) forwardPackets() {
	c := p.target.cluster
	target := netip.MustParseAddrPort(p.target.peerListen)
	buf := make([]byte, 64<<10)
	for {
		size, from, err := p.packets.ReadFromUDPAddrPort(buf)
		if err != nil {
			return
		}
		for _, source := range c.Members() {
			if source.peerListen != from.String() || c.network.healed(route{source, p.target}) != nil {
				continue
			}
			if via := source.proxy.Load(); via != nil {
				_, _ = via.packets.WriteToUDPAddrPort(buf[:size], target) // Datagrams may be lost.
			}
		}
	}
}
