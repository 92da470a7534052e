package load

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	queues      = 16
	elementSize = 100
)

var element = strings.Repeat("x", elementSize)

// Workload is a set of connections and what each of them repeats. Producer and
// consumer i keep to lane i % lanes.
type Workload struct {
	producers, consumers int
	lanes                int
	backlog              int // the most batches that a lane has pushed and not completed
	keys                 func(p prefix, lane int) []string
	made                 func(keys []string) []string // the other keys that a guest may make, if any

	// A step does one batch or job and returns how much counts as done.
	produce, consume func(*worker) (int, error)
}

// Keys returns the keys that the workload names in advance.
func (w Workload) Keys(keyPrefix string) (keys []string) {
	for lane := range w.lanes {
		keys = append(keys, w.keys(prefix(keyPrefix), lane)...)
	}
	return keys
}

// Connections returns how many connections the workload opens.
func (w Workload) Connections() int { return w.producers + w.consumers }

// job returns an element that no other of the run equals.
func (w *worker) job() string {
	w.jobs++
	id := strconv.Itoa(w.id) + ":" + strconv.Itoa(w.jobs)
	return id + element[len(id):]
}

// Push has each connection push depth elements of the given size at a time, on
// one of the given number of queues.
func Push(connections, depth, size, queueCount int) Workload {
	value := strings.Repeat("x", size)
	batchesKept := max(GuestBytes/(connections*depth*size), 1)
	return Workload{
		producers: connections, lanes: queueCount,
		keys: queuesOf(queueCount),
		produce: func(w *worker) (int, error) {
			w.addMany(depth, "RPUSH", w.keys[0], value)
			if w.jobs++; w.run.Guest && w.jobs%batchesKept == 0 {
				w.add("DEL", w.keys[0])
			}
			_, err := w.timed()
			return depth, err
		},
	}
}

// PushThenPop has two connections on each of 16 queues, which push depth
// elements and then pop as many. It leaves any backlog as long as it finds it.
func PushThenPop(depth int) Workload {
	return Workload{
		producers: 2 * queues, lanes: queues, keys: queuesOf(queues),
		produce: func(w *worker) (int, error) {
			w.addMany(depth, "RPUSH", w.keys[0], element)
			if _, err := w.timed(); err != nil {
				return 0, err
			}
			w.addMany(depth, "LPOP", w.keys[0])
			return w.exchange()
		},
	}
}

// Read has each connection repeat a command that reads one key.
func Read(connections int, command, key string, args ...string) Workload {
	return Workload{
		producers: connections, lanes: 1,
		keys: func(p prefix, _ int) []string { return p.keys(key) },
		produce: func(w *worker) (int, error) {
			w.add(append([]string{command, w.keys[0]}, args...)...)
			return w.timed()
		},
	}
}

// PushPop gives each of 16 queues a producer and a BLPOP consumer, both with
// depth commands in a pipeline.
func PushPop(depth int) Workload {
	return Workload{
		producers: queues, consumers: queues, lanes: queues, backlog: 4,
		keys: queuesOf(queues),
		produce: func(w *worker) (int, error) {
			w.addMany(depth, "RPUSH", w.keys[0], element)
			return w.submit()
		},
		consume: func(w *worker) (int, error) {
			w.addMany(depth, "BLPOP", w.keys[0], "0")
			n, err := w.exchange()
			if err != nil {
				return 0, err
			}
			return w.complete(n)
		},
	}
}

// jobs is the shape that the remaining workloads share: 50 producers and 50
// consumers on one lane.
func jobs(keys func(prefix, int) []string, produce, consume func(*worker) (int, error)) Workload {
	return Workload{producers: 50, consumers: 50, lanes: 1, backlog: 1024, keys: keys, produce: produce, consume: consume}
}

// pushJob pushes on the lane's first key.
func pushJob(w *worker) (int, error) {
	w.add("LPUSH", w.keys[0], w.job())
	return w.submit()
}

// takeJob sends the batch, which is one blocking pop. If that yields a job, it
// sends the batch that each of the steps builds, and counts the job.
func (w *worker) takeJob(steps ...func(job string)) (int, error) {
	if n, err := w.exchange(); n == 0 || err != nil {
		return 0, err
	}
	job := string(w.value)
	for _, step := range steps {
		step(job)
		if _, err := w.exchange(); err != nil {
			return 0, err
		}
	}
	return w.complete(1)
}

func moveAndRemove(w *worker) (int, error) {
	w.add("BLMOVE", w.keys[0], w.keys[1], "RIGHT", "LEFT", "0")
	return w.takeJob(func(job string) { w.add("LREM", w.keys[1], "1", job) })
}

// SafeQueues is LPUSH, BLMOVE and LREM on 16 queues, each of which shares a hash
// tag with its list of jobs in progress.
func SafeQueues() Workload {
	w := jobs(func(p prefix, lane int) []string {
		tag := "{" + prefix("").place("queue", lane, queues) + "}"
		return p.keys(tag, tag+":working")
	}, pushJob, moveAndRemove)
	w.lanes, w.backlog = queues, w.backlog/queues
	return w
}

// HotSafeQueue is LPUSH, BLMOVE and LREM on one queue, whose list of jobs in
// progress is far from it in slots.
func HotSafeQueue() Workload { return jobs(apart("queue", "working"), pushJob, moveAndRemove) }

// Transactions pushes each job on a capped list and on a queue in one MULTI.
// Consumers pop the queue.
func Transactions() Workload {
	return jobs(apart("recent", "audit"), func(w *worker) (int, error) {
		job := w.job()
		w.add("MULTI")
		w.add("LPUSH", w.keys[0], job)
		w.add("LTRIM", w.keys[0], "0", "99")
		w.add("LPUSH", w.keys[1], job)
		w.add("EXEC")
		return w.submit()
	}, func(w *worker) (int, error) {
		w.add("BRPOP", w.keys[1], "0")
		return w.takeJob()
	})
}

// RandomPipeline pushes and pops in pipelines of depth commands, each on a key
// chosen at random from 1024.
func RandomPipeline(depth int) Workload {
	// A batch's ticket is the seed of its keys, and is issued once the pushes
	// are acknowledged, so the consumer that draws it finds every element.
	each := func(w *worker, seed uint64, add func(key string)) {
		choice := rand.NewPCG(seed, 0)
		for range depth {
			add(w.keys[choice.Uint64()%uint64(len(w.keys))])
		}
	}
	w := jobs(func(p prefix, _ int) []string {
		keys := make([]string, 1024)
		for i := range keys {
			keys[i] = "list:" + strconv.Itoa(i)
		}
		return p.keys(keys...)
	}, func(w *worker) (int, error) {
		seed := w.random.Uint64()
		each(w, seed, func(key string) { w.add("LPUSH", key, element) })
		if _, err := w.timed(); err != nil {
			return 0, err
		}
		return 0, w.admit(seed)
	}, func(w *worker) (int, error) {
		select {
		case seed := <-w.backlog:
			each(w, seed, func(key string) { w.add("RPOP", key) })
		case <-w.run.open.Done():
			return 0, w.run.open.Err()
		}
		defer w.run.unfinished.Add(-1)
		n, err := w.exchange()
		if err == nil && n < depth {
			err = errors.New("an acknowledged push is missing")
		}
		return n, err
	})
	w.backlog = w.consumers
	return w
}
