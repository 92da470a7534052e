package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"quolist/router"
)

// Clients collects the connections and commands of this process's own clients.
func Clients(r *router.Router) []prometheus.Collector {
	type (
		s = router.Stats
		c = router.CommandStat
	)
	commands := func(yield func(c, []string) bool) {
		for _, stat := range r.CommandStats() {
			if !yield(stat, []string{stat.Name}) {
				return
			}
		}
	}
	return []prometheus.Collector{
		newTable(nil, func(yield func(s, []string) bool) { yield(r.Stats(), nil) },
			gauge("clients", "Open client connections.", func(s s) int { return s.Clients }),
			gauge("clients_blocked", "Clients waiting in a blocking command.", func(s s) int { return s.Blocked }),
			gauge("clients_subscribed", "Clients with a subscription.", func(s s) int { return s.Subscribed }),
			counter("connections_accepted", "Client connections accepted.", func(s s) int64 { return s.Accepted }),
			counter("connections_rejected", "Client connections refused at the limit.", func(s s) int64 { return s.Rejected }),
			counter("auth_failures", "Logins refused.", func(s s) int64 { return s.AuthFailures })),
		newTable([]string{"command"}, commands,
			counter("commands", "Commands run.", func(c c) uint64 { return c.Calls }),
			counter("commands_failed", "Commands run that ended in an error.", func(c c) uint64 { return c.Failed }),
			counter("commands_rejected", "Commands refused before they ran.", func(c c) uint64 { return c.Rejected })),
		latencies(commands),
	}
}

type latencies rows[router.CommandStat]

var latencyDesc = prometheus.NewDesc(prefix+"command_duration_seconds", "Time taken to answer a command, less any spent blocked.", []string{"command"}, nil)

func (latencies) Describe(out chan<- *prometheus.Desc) { out <- latencyDesc }

func (l latencies) Collect(out chan<- prometheus.Metric) {
	for stat, labels := range l {
		buckets := map[float64]uint64{}
		for i, bound := range router.LatencyBounds {
			buckets[bound.Seconds()] = stat.Buckets[i]
		}
		out <- prometheus.MustNewConstHistogram(latencyDesc, stat.Calls, stat.Total.Seconds(), buckets, labels...)
	}
}
