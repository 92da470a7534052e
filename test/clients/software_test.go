//go:build clients

package clients

// software is a framework or library and the program that drives it.
type software struct {
	name    string
	dir     string   // under programs/
	program []string // takes work, submit or check
	worker  []string // the software's own worker command, which replaces "work"

	polls            bool // an idle worker is not a blocked client
	noSentinel       bool
	forgetsSentinels bool // never asks one again that has failed once
}

var (
	celery = software{
		name: "Celery", dir: "python", program: []string{"python", "celery_jobs.py"},
		worker: []string{"celery", "--app", "celery_jobs", "worker"},
	}
	sidekiq = software{
		name: "Sidekiq", dir: "ruby", program: []string{"ruby", "sidekiq_jobs.rb"},
		worker: []string{"sidekiq", "--require", "./sidekiq_jobs.rb"},
	}
	redisPy = software{name: "redis-py", dir: "python", program: []string{"python", "lists.py"}}

	frameworks = []software{
		sidekiq,
		celery,
		{
			name: "RQ", dir: "python", program: []string{"python", "rq_jobs.py"},
			worker: []string{"rq", "worker", "--config", "rq_settings", "--with-scheduler"},
		},
		{
			name: "Laravel", dir: "php", program: []string{"php", "artisan.php"},
			worker: []string{"php", "artisan.php", "queue:work"}, polls: true, forgetsSentinels: true,
		},
		{name: "BullMQ", dir: "node", program: []string{"node", "bullmq.js"}},
		{name: "bee-queue", dir: "node", program: []string{"node", "bee-queue.js"}, noSentinel: true},
		{name: "asynq", dir: "go", program: []string{"asynq"}, polls: true},
	}
	libraries = []software{
		{name: "go-redis", dir: "go", program: []string{"go-redis"}},
		{name: "ioredis", dir: "node", program: []string{"node", "ioredis.js"}},
		{name: "node-redis", dir: "node", program: []string{"node", "node-redis.js"}},
		redisPy,
	}
)
