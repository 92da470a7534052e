//go:build clients

package clients

import (
	"slices"
	"testing"

	"quolist/test/cluster"
)

// One worker lives through the death of each node, so whichever it chose at
// first, it has to find another. Each job comes from a new producer, which has a
// dead address among its Sentinels.
func TestSentinelDiscovery(t *testing.T) {
	all := slices.DeleteFunc(slices.Concat(frameworks, libraries), func(sw software) bool { return sw.noSentinel })
	each(t, all, func(s *site, sw software) {
		worker := s.run(sw, s.sentinels(), "work")
		jobs := 0
		runJob := func() {
			s.run(sw, s.sentinels(), "submit").submit(jobs, jobs+1).finish()
			jobs++
			worker.waitDone(jobs)
			s.waitIdle(sw)
		}
		runJob()
		victims := s.Nodes
		if sw.forgetsSentinels {
			victims = victims[:len(victims)-1]
		}
		for _, node := range victims {
			s.without(node, runJob)
		}
	})
}

// The clients' router holds no data and survives, so they must notice nothing.
func TestJobsWhileNodesDie(t *testing.T) {
	for _, sw := range []software{celery, sidekiq} {
		t.Run(sw.name, func(t *testing.T) {
			s := newSite(t, cluster.Options{Routers: 1})
			for job, runs := range s.runJobsWhileNodesDie(sw, s.url(s.Routers[0]), "submit") {
				if runs != 1 {
					t.Errorf("job %d ran %d times", job, runs)
				}
			}
		})
	}
}

// Here a job may run twice: the producer resends a push whose reply it lost, and
// the cluster puts back a pop that the dead router had not confirmed.
func TestJobsWhileOwnRouterDies(t *testing.T) {
	s := newSite(t, cluster.Options{})
	s.runJobsWhileNodesDie(sidekiq, s.sentinels(), "submit_until_answered")
}

// runJobsWhileNodesDie runs 2,000 jobs, killing each node in turn while jobs are
// being queued and run. It fails if one is missing, and returns how often each ran.
func (s *site) runJobsWhileNodesDie(sw software, setting, submit string) map[int]int {
	s.t.Helper()
	const (
		jobs, kills = 2000, 4
		batch       = jobs / kills
	)
	worker := s.run(sw, setting, "work")
	producer := s.run(sw, setting, submit)
	for kill := range kills {
		// Holding back the end of the batch keeps the jobs from outrunning the kill.
		first, held, end := kill*batch, kill*batch+batch*4/5, (kill+1)*batch
		producer.submit(first, held)
		worker.waitDone(first + batch/5)
		s.without(s.Nodes[kill%len(s.Nodes)], func() {
			producer.submit(held, end)
			worker.waitDone(end)
		})
	}
	producer.finish()
	worker.stop()
	s.Verify()

	runs := worker.done()
	for job := range jobs {
		if runs[job] == 0 {
			s.t.Errorf("job %d never ran", job)
		}
	}
	return runs
}
