package load

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"quolist/test/faults/history"
	"quolist/test/proc"
)

const (
	reclaimAfter  = 500 * time.Millisecond
	jobDelay      = 300 * time.Millisecond
	maxDeliveries = 3
	// finishJob records a job as done unless it has been reclaimed meanwhile.
	finishJob = "if redis.call('LREM', KEYS[1], 1, ARGV[1]) == 1 then redis.call('RPUSH', KEYS[2], ARGV[1]) end"
)

// Jobs runs a safe queue whose consumers often crash in mid-job, and always do on a
// poisoned one. Producers repeat each QPUSH until they hear a reply. Every job must
// end up done or dead-lettered, once, and none may be reclaimed or appear early.
type Jobs struct {
	queues, working []string
	done, dead      string
	ops             journal[*history.Op]
}

// Start implements Workload.
func (w *Jobs) Start(e *Env) {
	w.queues, w.working = e.Cluster.Keys("jobs")[:2], e.Cluster.Keys("working")[1:3]
	w.done, w.dead = e.Cluster.Key(1, "finished"), e.Cluster.Key(2, "dead")
	e.members[0].Connect().Do("QPOLICY SET working* RECLAIM-AFTER %d MAX-DELIVERIES %d DEAD-LETTER %s", reclaimAfter.Milliseconds(), maxDeliveries, w.dead)
	for _, m := range e.members {
		var push history.Request
		serial := 0
		e.LoopOn(m, 60*time.Millisecond, func(c *history.Client, random *rand.Rand) {
			if push.Commands == nil {
				serial++
				job := fmt.Sprintf("%s-%s-%d", pick(random, "poisoned", "good", "good", "good", "good"), m.Name, serial)
				push = history.Command("QPUSH %s LEFT ID %s DELAY %d ELEMENTS %s", pick(random, w.queues...), job, pick(random, 0, jobDelay.Milliseconds()), job)
			}
			op := c.Do(push)
			if w.ops.add(op); op.Outcome == history.Done {
				push = history.Request{}
			}
		})
		e.LoopOn(m, 5*time.Millisecond, func(c *history.Client, random *rand.Rand) {
			w.work(c, pick(random, w.queues...), pick(random, w.working...), "0.05", random.IntN(4) == 0)
		})
	}
}

func (w *Jobs) work(c *history.Client, queue, working, timeout string, crash bool) {
	op := c.Do(history.Args("BLMOVE", queue, working, "RIGHT", "LEFT", timeout))
	switch w.ops.add(op); {
	case failed(op) || op.Reply.Null:
	case crash || strings.HasPrefix(op.Reply.Text, "poisoned"):
		c.Close()
	default:
		c.Do(history.Args("EVAL", finishJob, "2", working, w.done, op.Reply.Text))
	}
}

// drain works until no job is left to do, and returns the two lists where jobs end.
func (w *Jobs) drain(e *Env) (done, dead []string) {
	c := e.Client(e.members[0])
	defer c.Close()
	var reads []history.Request
	for _, key := range slices.Concat([]string{w.done, w.dead}, w.queues, w.working) {
		reads = append(reads, history.Command("LRANGE %s 0 -1", key))
	}
	for began := time.Now(); time.Since(began) < proc.Patience; {
		lists := c.Do(history.Multi(reads...)).Reply.Elems
		if len(lists) != len(reads) {
			continue
		}
		done, dead = lists[0].Strings(), lists[1].Strings()
		for i, queue := range w.queues {
			for range max(len(lists[2+i].Elems), 1) {
				w.work(c, queue, w.working[0], "0.01", false)
			}
		}
		ended, left := slices.Concat(done, dead), 0
		for _, list := range lists[2:] {
			left += len(list.Elems)
		}
		unended := func(op *history.Op) bool {
			return op.Name() == "QPUSH" && !failed(op) && !slices.Contains(ended, op.Commands[0][4])
		}
		if left == 0 && !slices.ContainsFunc(w.ops.records, unended) {
			break
		}
	}
	return done, dead
}

// career is all that is known of one job.
type career struct {
	pushes, deliveries []*history.Op
	done, dead         int
}

// Check implements Workload.
func (w *Jobs) Check(e *Env) (violations []error) {
	careers := map[string]*career{}
	of := func(job string) *career {
		if careers[job] == nil {
			careers[job] = &career{}
		}
		return careers[job]
	}
	done, dead := w.drain(e)
	for _, job := range done {
		of(job).done++
	}
	for _, job := range dead {
		of(job).dead++
	}
	unseen := 0 // deliveries that no consumer may have heard of
	for _, op := range w.ops.records {
		switch {
		case op.Name() == "QPUSH":
			j := of(op.Commands[0][4])
			j.pushes = append(j.pushes, op)
		case op.Maybe():
			unseen++
		case !failed(op) && !op.Reply.Null:
			j := of(op.Reply.Text)
			j.deliveries = append(j.deliveries, op)
		}
	}
	for job, j := range careers {
		if problem := j.problem(); problem != "" {
			violations = append(violations, fmt.Errorf("%s %s: pushed by %v, delivered by %v", job, problem, j.pushes, j.deliveries))
		}
		unseen -= j.dead * (maxDeliveries - len(j.deliveries))
	}
	if unseen < 0 {
		violations = append(violations, fmt.Errorf("the dead letters are %d deliveries short of their due", -unseen))
	}
	return violations
}

func (j *career) problem() string {
	switch {
	case len(j.pushes) == 0:
		return "was never pushed"
	case j.done+j.dead > 1:
		return fmt.Sprintf("was done %d times and dead-lettered %d times", j.done, j.dead)
	case j.done+j.dead == 0 && !failed(j.pushes[len(j.pushes)-1]):
		return "is neither done nor dead-lettered"
	case len(j.deliveries) > maxDeliveries:
		return "was delivered too often"
	}
	first := j.pushes[0]
	for i, a := range j.deliveries {
		if first.Commands[0][6] != "0" && a.Return < first.Call+jobDelay {
			return "appeared early"
		}
		for _, b := range j.deliveries[:i] {
			if max(a.Return-b.Call, b.Return-a.Call) < reclaimAfter {
				return "was reclaimed early"
			}
		}
	}
	return ""
}
