package gossip

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"quolist/node/cluster"
	"quolist/raft/link"
	"quolist/test/proc"
)

type peer struct {
	*Gossip
	addr string
	stop func()
}

// start runs a member that expects others at whatever join returns.
func start(t *testing.T, self Member, secret string, join func() []string) peer {
	t.Helper()
	streams, packets, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	self.PeerAddr = streams.Addr().String()
	log := slog.New(slog.DiscardHandler)
	mesh := link.New(link.Config{Self: self.ID, Listener: streams, Secret: []byte(secret), Log: log})
	g, err := New(Config{
		Self: self, Mesh: mesh, Packets: packets, Secret: []byte(secret), Log: log,
		Expected: func(ctx context.Context) []string { return Resolve(ctx, join()) },
	})
	if err != nil {
		t.Fatal(err)
	}
	mesh.Start()
	g.Start()
	p := peer{g, self.PeerAddr, sync.OnceFunc(func() { g.Close(); mesh.Close() })}
	t.Cleanup(p.stop)
	return p
}

func at(addrs ...string) func() []string { return func() []string { return addrs } }

func (p peer) sees(other peer) bool {
	return slices.ContainsFunc(p.Members(), func(m Member) bool { return m.PeerAddr == other.addr })
}

func (p peer) await(t *testing.T, other peer) {
	t.Helper()
	for deadline := time.After(proc.Patience); !p.sees(other); {
		select {
		case <-p.Changed():
		case <-deadline:
			t.Fatalf("%s is not among %v", other.addr, p.Members())
		}
	}
}

func TestNodeReturnsAtANewAddressAtOnce(t *testing.T) {
	a := start(t, Member{ID: "a", Boot: 1}, "secret", at())
	b := start(t, Member{ID: "b", Boot: 1}, "secret", at(strings.Replace(a.addr, "127.0.0.1", "localhost", 1)))
	a.await(t, b)
	b.stop()
	began := time.Now()
	a.await(t, start(t, Member{ID: "b", Boot: 2}, "secret", at(a.addr)))
	if a.sees(b) || time.Since(began) > 4*time.Second {
		t.Errorf("after %v: %v", time.Since(began), a.Members())
	}
}

// Members that have forgotten each other, as after a long partition, are no
// different from members that never met.
func TestKeepsJoining(t *testing.T) {
	a := start(t, Member{ID: "a"}, "", at())
	attempts := 0
	b := start(t, Member{ID: "b"}, "", func() []string {
		if attempts++; attempts < 4 {
			return nil
		}
		return []string{a.addr}
	})
	b.await(t, a)
}

func TestPacketsUseThePeerPort(t *testing.T) {
	a, b := start(t, Member{ID: "a"}, "secret", at()), start(t, Member{ID: "b"}, "secret", at())
	addr, err := net.ResolveUDPAddr("udp", b.addr)
	if err != nil {
		t.Fatal(err)
	}
	proc.Eventually(t, "an answer over UDP", func() error {
		_, err := a.list.Ping("b/0", addr)
		return err
	})
}

func TestStrangersStayOut(t *testing.T) {
	a := start(t, Member{ID: "a", Cluster: "x"}, "secret", at())
	for name, stranger := range map[string]peer{
		"another cluster": start(t, Member{ID: "b", Cluster: "y"}, "secret", at()),
		"another secret":  start(t, Member{ID: "c", Cluster: "x"}, "guess", at()),
	} {
		_, _ = a.list.Join([]string{stranger.addr}) // has merged what it will by the time it returns
		if a.sees(stranger) {
			t.Errorf("admitted a member with %s", name)
		}
	}
}

func TestLongMetadataIsAnErrorNotAPanic(t *testing.T) {
	if _, err := New(Config{Self: Member{PeerAddr: strings.Repeat("x", 450)}}); err == nil {
		t.Error("no error")
	}
}

func TestAddressesPreferTheLatestRun(t *testing.T) {
	m := &cluster.Map{ID: "x", Retired: []link.ID{"gone"}, Nodes: []cluster.Node{
		{ID: "a", PeerAddr: "a2", Boot: 2}, {ID: "b", PeerAddr: "b2", Boot: 2}, {ID: "c", PeerAddr: "c", State: cluster.Replaced},
	}}
	got := Addresses(m, []Member{
		{ID: "a", PeerAddr: "a1", Boot: 1}, {ID: "b", PeerAddr: "b3", Boot: 3}, {ID: "new", Cluster: "x", PeerAddr: "n", Boot: 1},
		{ID: "gone", Cluster: "x", Boot: 1}, {ID: "router", Cluster: "x"},
	})
	if want := (map[link.ID]string{"a": "a2", "b": "b3", "new": "n"}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
