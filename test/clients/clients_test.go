//go:build clients

package clients

import (
	"testing"

	"quolist/test/cluster"
)

// each runs test in parallel for all the software, on a cluster of its own.
func each(t *testing.T, all []software, test func(*site, software)) {
	for _, sw := range all {
		t.Run(sw.name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, cluster.Options{}), sw)
		})
	}
}

// The worker and the producer use different nodes, so results and events have
// to cross the cluster.
func TestJobWithRetry(t *testing.T) {
	each(t, frameworks, func(s *site, sw software) {
		worker := s.run(sw, s.url(s.Nodes[0]), "work")
		s.run(sw, s.url(s.Nodes[1]), "submit").submit(0, 3).finish()
		worker.waitDone(3)
		s.run(sw, s.url(s.Nodes[1]), "check").finish()
		worker.stop()
		s.Verify()
	})
}

func TestListCalls(t *testing.T) {
	each(t, libraries, func(s *site, sw software) {
		s.run(sw, s.url(s.Nodes[0]), "check").finish()
	})
}

func TestPagedTimeline(t *testing.T) {
	s := newSite(t, cluster.Options{})
	timeline := software{name: "timeline", dir: "python", program: []string{"python", "timeline.py"}}
	s.run(timeline, s.url(s.Nodes[0]), "check").finish()
}
