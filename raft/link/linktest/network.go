// Package linktest joins meshes in one test process through loopback proxies,
// so that a test can cut the way between any two of them.
package linktest

import (
	"cmp"
	"net"
	"sync"
	"testing"

	"quolist/raft/link"
)

// Network has one proxy for each direction between each pair of processes.
// Across a cut, connections open but no byte passes until the cut is healed.
type Network struct {
	// Bare leaves the proxies out, for benchmarks. Set it before NewMesh.
	Bare bool

	t       testing.TB
	proxies map[route]string

	mu      sync.Mutex
	healed  sync.Cond
	cut     map[route]bool
	meshes  map[link.ID]*link.Mesh
	addrs   map[link.ID]string
	running bool
}

type route struct{ from, to link.ID }

// NewNetwork returns a network that lasts until the end of the test.
func NewNetwork(t testing.TB, ids ...link.ID) *Network {
	n := &Network{
		t:       t,
		proxies: make(map[route]string),
		cut:     make(map[route]bool),
		meshes:  make(map[link.ID]*link.Mesh),
		addrs:   make(map[link.ID]string),
		running: true,
	}
	n.healed.L = &n.mu
	for _, from := range ids {
		for _, to := range ids {
			if from != to {
				listener := n.listen()
				n.proxies[route{from, to}] = listener.Addr().String()
				go n.serve(listener, route{from, to})
			}
		}
	}
	t.Cleanup(func() { n.change(func() { n.running = false }) })
	return n
}

func (n *Network) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// NewMesh returns a mesh, not yet started, that listens and knows its peers.
// It takes the place of any earlier one with its ID.
func (n *Network) NewMesh(c link.Config) *link.Mesh {
	c.Listener, c.Name = n.listen(), cmp.Or(c.Name, string(c.Self))
	m := link.New(c)
	n.t.Cleanup(m.Close)
	n.change(func() {
		n.meshes[c.Self], n.addrs[c.Self] = m, c.Listener.Addr().String()
		for from, mesh := range n.meshes {
			peers := make(map[link.ID]string)
			for r, proxy := range n.proxies {
				if r.from == from && n.Bare {
					peers[r.to] = n.addrs[r.to]
				} else if r.from == from {
					peers[r.to] = proxy
				}
			}
			mesh.SetPeers(peers)
		}
	})
	return m
}

// Addr returns the address at which from dials to.
func (n *Network) Addr(from, to link.ID) string { return n.proxies[route{from, to}] }

// Cut stops the bytes between two processes.
func (n *Network) Cut(a, b link.ID) {
	n.change(func() { n.cut[route{a, b}], n.cut[route{b, a}] = true, true })
}

// Isolate cuts a process off from all the others.
func (n *Network) Isolate(id link.ID) {
	n.change(func() {
		for r := range n.proxies {
			n.cut[r] = n.cut[r] || r.from == id || r.to == id
		}
	})
}

// Heal ends every cut.
func (n *Network) Heal() { n.change(func() { clear(n.cut) }) }

func (n *Network) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
	n.healed.Broadcast()
}

// pass waits until r is open, and returns where it leads.
func (n *Network) pass(r route) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.cut[r] && n.running {
		n.healed.Wait()
	}
	return n.addrs[r.to]
}

func (n *Network) serve(listener net.Listener, r route) {
	for {
		in, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			out, err := net.Dial("tcp", n.pass(r))
			if err != nil {
				_ = in.Close()
				return
			}
			go n.forward(in, out, r)
			n.forward(out, in, r)
		}()
	}
}

func (n *Network) forward(dst, src net.Conn, r route) {
	defer func() { _, _ = dst.Close(), src.Close() }()
	for buf := make([]byte, 64<<10); ; {
		size, err := src.Read(buf)
		n.pass(r)
		if _, writeErr := dst.Write(buf[:size]); err != nil || writeErr != nil {
			return
		}
	}
}
