package load

import "strconv"

// sidekiqKeys has three queues, then the set of queue names and the keys of the
// heartbeat.
func sidekiqKeys(p prefix, lane int) []string {
	return append(apart("queue:critical", "queue:default", "queue:low")(p, lane),
		p.keys("queues", "processes", "worker:1", "worker:1-signals")...)
}

// sidekiqFetch adds a BRPOP of the three queues in a random order.
func sidekiqFetch(w *worker) {
	order := [3]string(w.keys)
	w.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	w.add("BRPOP", order[0], order[1], order[2], "2")
}

// SidekiqPop is LPUSH on one of three queues and Sidekiq's BRPOP of all three.
func SidekiqPop() Workload {
	return jobs(sidekiqKeys, func(w *worker) (int, error) {
		w.add("LPUSH", w.keys[w.id%3], w.job())
		return w.submit()
	}, func(w *worker) (int, error) {
		sidekiqFetch(w)
		return w.takeJob()
	})
}

// Sidekiq is SidekiqPop with the SADD that is pipelined before each push, and a
// heartbeat transaction after one job in a thousand.
func Sidekiq() Workload {
	return jobs(sidekiqKeys, func(w *worker) (int, error) {
		queue, names := w.keys[w.id%3], w.keys[3]
		w.add("SADD", names, queue)
		w.add("LPUSH", queue, w.job())
		return w.submit()
	}, func(w *worker) (int, error) {
		sidekiqFetch(w)
		if w.random.IntN(1000) > 0 {
			return w.takeJob()
		}
		return w.takeJob(func(job string) {
			processes, process, signals := w.keys[4], w.keys[5], w.keys[6]
			w.add("MULTI")
			w.add("SADD", processes, process)
			w.add("HSET", process, "info", job, "busy", "50")
			w.add("EXPIRE", process, "60")
			w.add("RPOP", signals)
			w.add("EXEC")
		})
	})
}

// celeryKeys has the queue's four priorities, then the two keys that track
// unacknowledged tasks and the start of a result's key. They are Celery's own
// names; the priorities happen to fall in more than one quarter of the slots.
func celeryKeys(p prefix, _ int) []string {
	return p.keys(
		"celery", "celery\x06\x163", "celery\x06\x166", "celery\x06\x169",
		"unacked_index", "unacked", "celery-task-meta-",
	)
}

// guestResults is how many result keys a guest's consumer has, and reuses.
const guestResults = 64

func taskTag(worker, task int) string { return strconv.Itoa(worker) + "-" + strconv.Itoa(task) }

func celeryFetch(w *worker) { w.add("BRPOP", w.keys[0], w.keys[1], w.keys[2], w.keys[3], "1") }

// CeleryPop is LPUSH at the default priority and Celery's BRPOP of all four.
func CeleryPop() Workload {
	return jobs(celeryKeys, pushJob, func(w *worker) (int, error) {
		celeryFetch(w)
		return w.takeJob()
	})
}

// Celery is CeleryPop with the three transactions that follow for each task:
// note it as unacknowledged, acknowledge it, and store and publish its result.
func Celery() Workload {
	workload := jobs(celeryKeys, pushJob, func(w *worker) (int, error) {
		index, unacked := w.keys[4], w.keys[5]
		w.jobs++
		if w.run.Guest {
			w.jobs %= guestResults
		}
		sequence, tag := strconv.Itoa(w.jobs), taskTag(w.id, w.jobs)
		celeryFetch(w)
		return w.takeJob(func(job string) {
			w.add("MULTI")
			w.add("ZADD", index, sequence, tag)
			w.add("HSET", unacked, tag, job)
			w.add("EXEC")
		}, func(string) {
			w.add("MULTI")
			w.add("ZREM", index, tag)
			w.add("HDEL", unacked, tag)
			w.add("EXEC")
		}, func(job string) {
			result := w.keys[6] + tag
			w.add("MULTI")
			w.add("SETEX", result, "86400", job)
			w.add("PUBLISH", result, job)
			w.add("EXEC")
		})
	})
	workload.made = func(keys []string) (results []string) {
		for consumer := range workload.consumers {
			for task := range guestResults {
				results = append(results, keys[6]+taskTag(workload.producers+consumer, task))
			}
		}
		return results
	}
	return workload
}
