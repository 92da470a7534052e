//go:build clients

package clients

import (
	"errors"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
	"quolist/test/proc"
)

// site is a cluster whose processes are all reached, and advertised, through taps.
type site struct {
	*cluster.Cluster
	t    *testing.T
	taps map[*cluster.Member]*tap
}

func newSite(t *testing.T, options cluster.Options) *site {
	t.Helper()
	s := &site{Cluster: cluster.New(t, options), t: t, taps: map[*cluster.Member]*tap{}}
	for _, m := range s.Members() {
		s.taps[m] = newTap(t, m.Addr)
		m.Args = append(m.Args, "--advertise", s.taps[m].addr)
	}
	s.StartAll()
	return s
}

// url is the setting that connects a program to one process.
func (s *site) url(m *cluster.Member) string { return "REDIS_URL=redis://" + s.taps[m].addr + "/0" }

// sentinels is the setting that has a program find any live node.
func (s *site) sentinels() string {
	var addrs []string
	for _, m := range s.Nodes {
		addrs = append(addrs, s.taps[m].addr)
	}
	return "SENTINELS=" + strings.Join(addrs, ",")
}

// without kills a node, calls f, and brings the node back.
func (s *site) without(m *cluster.Member, f func()) {
	s.t.Helper()
	s.taps[m].close()
	m.Kill()
	f()
	s.taps[m].open()
	s.StartAll()
}

// waitIdle waits until the worker is blocked on a pop, if that is how it idles.
func (s *site) waitIdle(sw software) {
	s.t.Helper()
	if sw.polls {
		return
	}
	proc.Eventually(s.t, "an idle worker", func() error {
		for _, m := range s.Members() {
			if info, err := client.Info(m.Addr, "clients"); err == nil && info["blocked_clients"] != "0" {
				return nil
			}
		}
		return errors.New("no client is blocked")
	})
}
