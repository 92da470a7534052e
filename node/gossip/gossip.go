// Package gossip finds peers and their current addresses with memberlist.
//
// What it reports is only a hint: the control group decides membership, and
// links decide who is up. Its streams and packets share the peer port.
package gossip

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/raft/wakeup"
)

// Member is what a process says about itself.
type Member struct {
	ID         link.ID `json:"i"`
	Cluster    string  `json:"c,omitempty"` // empty until it has one
	Boot       uint64  `json:"b,omitempty"` // 0 for a router
	PeerAddr   string  `json:"p"`
	ClientAddr string  `json:"a"`
}

// Config describes this process and how to reach the others.
type Config struct {
	Self    Member
	Mesh    *link.Mesh
	Packets net.PacketConn // closed by Close
	Secret  []byte
	// Expected returns the addresses at which there should be members.
	Expected func(context.Context) []string
	Log      *slog.Logger
}

// Gossip is a running member.
type Gossip struct {
	config  Config
	list    *memberlist.Memberlist
	ctx     context.Context
	cancel  func()
	changed wakeup.Signal

	mu      sync.Mutex
	self    Member
	members map[string]Member // kept from events: a callback that asks memberlist deadlocks
}

// clusterIDRoom is the metadata kept free for a cluster id that comes later.
const clusterIDRoom = 64

// New must be called before the mesh starts, and Start after.
func New(c Config) (*Gossip, error) {
	g := &Gossip{config: c, self: c.Self, members: map[string]Member{}, changed: wakeup.NewSignal()}
	// memberlist panics on metadata that is too long.
	if len(delegate{g}.NodeMeta(0))+clusterIDRoom > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("the advertised addresses %s and %s are too long", c.Self.PeerAddr, c.Self.ClientAddr)
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())

	mc := memberlist.DefaultLANConfig()
	// memberlist refuses a known name at a new address until it has declared the
	// old one dead, so each run of a node is a new member.
	mc.Name = fmt.Sprintf("%s/%d", c.Self.ID, c.Self.Boot)
	mc.Transport = newTransport(g.ctx, c)
	mc.Delegate, mc.Events, mc.Alive = delegate{g}, delegate{g}, delegate{g}
	mc.TCPTimeout = 2 * time.Second
	mc.EnableCompression = false
	mc.Logger = slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug)
	if len(c.Secret) > 0 {
		key := sha256.Sum256(append([]byte("quolist gossip\x00"), c.Secret...))
		mc.SecretKey = key[:]
	}
	var err error
	if g.list, err = memberlist.Create(mc); err != nil {
		g.cancel()
		return nil, err
	}
	return g, nil
}

// Start keeps contacting the expected addresses that have no member. memberlist
// gives up on a peer after 30 s, so a longer partition would never heal.
func (g *Gossip) Start() {
	go func() {
		failures := map[string]string{}
		for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
			g.joinMissing(failures)
			if !wakeup.Sleep(g.ctx, pause) {
				return
			}
		}
	}()
}

// joinMissing reports each address's failure once, remembering it in failures.
func (g *Gossip) joinMissing(failures map[string]string) {
	missing := g.config.Expected(g.ctx)
	for _, m := range g.Members() {
		missing = slices.DeleteFunc(missing, func(addr string) bool { return addr == m.PeerAddr })
	}
	errs := make([]error, len(missing))
	var wg sync.WaitGroup
	for i, addr := range missing {
		wg.Go(func() { _, errs[i] = g.list.Join([]string{addr}) })
	}
	wg.Wait()
	for i, addr := range missing {
		if errs[i] == nil || g.ctx.Err() != nil {
			delete(failures, addr)
			continue
		}
		// Only the innermost cause is stable: the rest names a local port.
		text := strings.Join(strings.Fields(errs[i].Error()), " ")
		if cause := text[strings.LastIndexByte(text, ':')+1:]; failures[addr] != cause {
			failures[addr] = cause
			g.config.Log.Info("cannot reach a peer yet", "addr", addr, "err", strings.TrimPrefix(text, "1 error occurred: * "))
		}
	}
}

// SetCluster announces this process's cluster, and shuts out members of others.
func (g *Gossip) SetCluster(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.self.Cluster != id {
		g.self.Cluster = id
		go func() { _ = g.list.UpdateNode(time.Second) }() // the timeout only ends the wait for it to spread
	}
}

func (g *Gossip) foreign(m Member) bool {
	return m.Cluster != "" && g.self.Cluster != "" && m.Cluster != g.self.Cluster
}

// Members returns the latest run of each process that seems alive, this one included.
func (g *Gossip) Members() []Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	latest := map[link.ID]Member{}
	for _, m := range g.members {
		if !g.foreign(m) && m.Boot >= latest[m.ID].Boot {
			latest[m.ID] = m
		}
	}
	return slices.Collect(maps.Values(latest))
}

// Changed receives a value after Members changes. It serves one receiver.
func (g *Gossip) Changed() <-chan struct{} { return g.changed }

// Leave tells the others that this process is going, waiting briefly.
func (g *Gossip) Leave() {
	_ = g.list.Leave(300 * time.Millisecond) // failing that, they notice by themselves
}

// Close stops gossiping.
func (g *Gossip) Close() {
	g.cancel()
	_ = g.list.Shutdown() // always nil
}

// Addresses returns where to dial each node: what the map says, unless a member
// announces a later run. That is how nodes meet when all have moved at once and
// the control group cannot record it yet.
func Addresses(m *cluster.Map, members []Member) map[link.ID]string {
	addrs := map[link.ID]string{}
	for _, n := range m.Nodes {
		if n.State != cluster.Replaced {
			addrs[n.ID] = n.PeerAddr
		}
	}
	for _, member := range members {
		n := m.Node(member.ID)
		// A node that this map lacks may hold a newer map.
		if n == nil && member.Boot > 0 && member.Cluster == m.ID && !slices.Contains(m.Retired, member.ID) || n != nil && member.Boot > n.Boot {
			addrs[member.ID] = member.PeerAddr
		}
	}
	return addrs
}

// delegate receives memberlist's callbacks.
type delegate struct{ *Gossip }

func (d delegate) NodeMeta(int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	meta, _ := json.Marshal(d.self) // strings and numbers cannot fail
	return meta
}

func (d delegate) NotifyAlive(n *memberlist.Node) error {
	var m Member
	if err := json.Unmarshal(n.Meta, &m); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.foreign(m) {
		return fmt.Errorf("%s belongs to another cluster", m.PeerAddr)
	}
	return nil
}

func (d delegate) NotifyJoin(n *memberlist.Node)   { d.record(n.Name, n.Meta) }
func (d delegate) NotifyUpdate(n *memberlist.Node) { d.record(n.Name, n.Meta) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.record(n.Name, nil) }

func (d delegate) record(name string, meta []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var m Member
	if json.Unmarshal(meta, &m) == nil {
		d.members[name] = m
	} else {
		delete(d.members, name)
	}
	d.changed.Raise()
}

// Nothing but metadata is gossiped.

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
