package link_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quolist/raft/link"
	"quolist/raft/link/linktest"
	"quolist/test/proc"
)

const (
	kindData link.Kind = iota + 1
	kindEcho
	kindStream
)

// peer is a mesh that records what it receives, and checks that each link is
// up, then carries messages, then is down, before the next one to that peer.
type peer struct {
	*link.Mesh
	received chan []byte
	downs    atomic.Int32
}

func newPeer(t *testing.T, n *linktest.Network, id link.ID, secret string) *peer {
	p := &peer{Mesh: n.NewMesh(link.Config{Self: id, Secret: []byte(secret)}), received: make(chan []byte)}
	var current sync.Map
	p.Watch(func(c *link.Conn, up bool) {
		if up {
			if _, overlaps := current.Swap(c.Peer(), c); overlaps {
				t.Errorf("%s has two links to %s", id, c.Peer())
			}
		} else if p.downs.Add(1); !current.CompareAndDelete(c.Peer(), c) {
			t.Errorf("%s lost a link to %s that it never had", id, c.Peer())
		}
	})
	p.Handle(kindData, func(c *link.Conn, payload []byte) {
		if now, _ := current.Load(c.Peer()); now != c {
			t.Errorf("%s got a message on a link that is not up", id)
		}
		select {
		case p.received <- payload:
		case <-t.Context().Done():
		}
	})
	p.Serve(kindEcho, func(from link.ID, req []byte) ([]byte, error) {
		if len(req) == 0 {
			return nil, errors.New("nothing to echo")
		}
		return append([]byte(from), req...), nil
	})
	p.HandleStream(kindStream, func(c net.Conn) {
		_, _ = io.WriteString(c, string(id))
		_ = c.Close()
	})
	return p
}

func newPeers(t *testing.T, secret string, ids ...link.ID) (*linktest.Network, []*peer) {
	n := linktest.NewNetwork(t, ids...)
	var peers []*peer
	for _, id := range ids {
		peers = append(peers, newPeer(t, n, id, secret))
	}
	for _, p := range peers {
		p.Start()
	}
	for _, p := range peers {
		proc.Until(t, "all links", func() bool { return len(p.Conns()) == len(ids) })
	}
	return n, peers
}

func stays(t *testing.T, c *link.Conn, d time.Duration) {
	t.Helper()
	select {
	case <-c.Done():
		t.Fatal("the link went down")
	case <-time.After(d):
	}
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		secret string
		to     int
	}{"plain": {"", 1}, "tls": {"secret", 1}, "loop": {"", 0}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, peers := newPeers(t, tc.secret, "a", "b")
			to := peers[tc.to]
			c := peers[0].Conn(to.Self())
			source := rand.NewChaCha8([32]byte{})
			random, data := rand.New(source), make([]byte, 2<<20)
			_, _ = source.Read(data)
			var sent [][]byte
			for i := range 200 {
				m := data[i:][:random.IntN(1<<random.IntN(21))]
				if i == 100 {
					m = data
				}
				sent = append(sent, m)
				if cut := random.IntN(len(m) + 1); i%2 == 0 {
					c.Send(kindData, m[:cut], nil, m[cut:])
				} else {
					c.Queue(kindData, m)
					c.Flush()
				}
			}
			for i, want := range sent {
				if got := <-to.received; !bytes.Equal(got, want) {
					t.Fatalf("message %d: got %d bytes, want %d others", i, len(got), len(want))
				}
			}
			if tc.to != 0 && to.Conn("a").Receiving().IsZero() {
				t.Error("no progress was recorded for a big message")
			}

			if got, err := peers[0].Call(t.Context(), to.Self(), kindEcho, []byte("!")); string(got) != "a!" || err != nil {
				t.Errorf("call: %q, %v", got, err)
			}
			if _, err := peers[0].Call(t.Context(), to.Self(), kindEcho, nil); err == nil || err.Error() != "nothing to echo" {
				t.Errorf("failing call: %v", err)
			}
			if _, err := peers[0].Call(t.Context(), to.Self(), kindData, nil); err == nil {
				t.Error("a call that nobody serves succeeded")
			}
		})
	}
}

func TestSimultaneousDialsLeaveOneLink(t *testing.T) {
	t.Parallel()
	for range 30 {
		_, peers := newPeers(t, "", "a", "b", "c")
		for _, p := range peers {
			for _, c := range p.Conns() {
				if _, err := p.Call(t.Context(), c.Peer(), kindEcho, []byte("x")); err != nil {
					t.Fatal(err)
				}
			}
		}
		for _, p := range peers {
			if p.downs.Load() != 0 {
				t.Fatalf("%s had a link replaced", p.Self())
			}
		}
		for _, p := range peers {
			p.Close()
		}
	}
}

func TestSilentLinkGoesDownAndReturns(t *testing.T) {
	t.Parallel()
	n, peers := newPeers(t, "", "a", "b")
	a := peers[0]
	stays(t, a.Conn("b"), time.Second)
	n.Isolate("b")
	if _, err := a.Call(t.Context(), "b", kindEcho, []byte("x")); !errors.Is(err, link.ErrDown) {
		t.Errorf("call across a cut: %v", err)
	}
	n.Heal()
	proc.Until(t, "the link to heal", func() bool {
		_, err := a.Call(t.Context(), "b", kindEcho, []byte("x"))
		return err == nil
	})

	peers[1].Close()
	proc.Until(t, "the link to end", func() bool { return a.Conn("b") == nil })
	newPeer(t, n, "b", "").Start()
	proc.Until(t, "the new process", func() bool { return a.Conn("b") != nil })
}

func TestStarvedReaderIsNotSilence(t *testing.T) {
	t.Parallel()
	_, peers := newPeers(t, "", "a", "b")
	peers[0].Conn("b").Send(kindData, []byte("nobody takes this, so the reader is stuck"))
	stays(t, peers[1].Conn("a"), time.Second)
}

func TestRelayAroundACutAndBack(t *testing.T) {
	t.Parallel()
	n, peers := newPeers(t, "secret", "a", "b", "c")
	a := peers[0]
	reaches := func(other *link.Conn) func() bool {
		return func() bool {
			c := a.Conn("b")
			_, err := a.Call(t.Context(), "b", kindEcho, []byte("x"))
			return err == nil && c != nil && c != other
		}
	}
	direct := a.Conn("b")
	n.Cut("a", "b")
	proc.Until(t, "a relayed link", reaches(direct))
	stream, err := a.DialPeer(t.Context(), "b", kindStream)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(stream); string(got) != "b" {
		t.Errorf("a relayed stream gave %q", got)
	}
	relayed := a.Conn("b")
	n.Heal()
	proc.Until(t, "a direct link", reaches(relayed))
}

func TestStrangersAreRefused(t *testing.T) {
	for name, tc := range map[string]struct{ secret, cluster, want string }{
		"other cluster": {"secret", "theirs", "another cluster"},
		"other secret":  {"guess", "ours", "different cluster secret"},
		"no secret":     {"", "ours", "only one of the two"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := linktest.NewNetwork(t, "a", "b")
			a, b := newPeer(t, n, "a", "secret"), newPeer(t, n, "b", tc.secret)
			a.SetCluster("ours")
			b.SetCluster(tc.cluster)
			a.Start()
			b.Start()
			_, err := b.DialStream(t.Context(), n.Addr("b", "a"), kindStream)
			if !errors.Is(err, link.ErrRefused) || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("dial: %v", err)
			}
			if a.Conn("b") != nil || b.Conn("a") != nil {
				t.Error("they are linked")
			}
		})
	}
}

func TestLinkEndsWhenTheClustersTurnOutToDiffer(t *testing.T) {
	t.Parallel()
	_, peers := newPeers(t, "", "a", "b")
	c := peers[0].Conn("b")
	peers[0].SetCluster("ours")
	peers[1].SetCluster("theirs")
	select {
	case <-c.Done():
	case <-time.After(5 * time.Second):
		t.Error("the link stayed up")
	}
}
