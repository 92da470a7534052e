// Package metrics presents a process's own figures as Prometheus collectors.
//
// Invariants: figures are read when they are scraped, so commands pay nothing
// for them. Clients cannot make the number of series grow without bound, and
// only the Queues collector names a key.
package metrics

import (
	"iter"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

const prefix = "quolist_"

// family is a metric that has one sample for each T.
type family[T any] struct {
	name, help string
	kind       prometheus.ValueType
	value      func(T) float64
}

type number interface{ ~int | ~int64 | ~uint64 }

func gauge[T any, N number](name, help string, value func(T) N) family[T] {
	return family[T]{name, help, prometheus.GaugeValue, func(t T) float64 { return float64(value(t)) }}
}

func counter[T any, N number](name, help string, value func(T) N) family[T] {
	f := gauge(name+"_total", help, value)
	f.kind = prometheus.CounterValue
	return f
}

func flag[T any](name, help string, value func(T) bool) family[T] {
	return gauge(name, help, func(t T) int {
		if value(t) {
			return 1
		}
		return 0
	})
}

// rows yields each T with its label values.
type rows[T any] = iter.Seq2[T, []string]

// table collects several families from one reading of its rows.
type table[T any] struct {
	rows     rows[T]
	families []family[T]
	descs    []*prometheus.Desc
}

func newTable[T any](labels []string, rows rows[T], families ...family[T]) *table[T] {
	t := &table[T]{rows: rows, families: families}
	for _, f := range families {
		t.descs = append(t.descs, prometheus.NewDesc(prefix+f.name, f.help, labels, nil))
	}
	return t
}

func (t *table[T]) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range t.descs {
		out <- desc
	}
}

func (t *table[T]) Collect(out chan<- prometheus.Metric) {
	for row, labels := range t.rows {
		for i, f := range t.families {
			out <- prometheus.MustNewConstMetric(t.descs[i], f.kind, f.value(row), labels...)
		}
	}
}

// Process collects the version, readiness, and the Go runtime's and the
// operating system's view of this process.
func Process(version string, ready func() bool) []prometheus.Collector {
	return []prometheus.Collector{
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: prefix + "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
		newTable(nil, func(yield func(bool, []string) bool) { yield(ready(), nil) },
			flag("ready", "Whether /readyz passes.", func(ready bool) bool { return ready })),
	}
}

// Log measures the commits of a node's shared log.
type Log struct {
	took  prometheus.Histogram
	bytes prometheus.Counter
}

// NewLog returns a Log that has seen no commit.
func NewLog() *Log {
	return &Log{
		took: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "fsync_duration_seconds", Help: "Time to write and sync one commit of the log.",
			Buckets: prometheus.ExponentialBuckets(125e-6, 2, 16),
		}),
		bytes: prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + "log_written_bytes_total", Help: "Bytes committed to the log."}),
	}
}

// Synced records a commit.
func (l *Log) Synced(bytes int, took time.Duration) {
	l.took.Observe(took.Seconds())
	l.bytes.Add(float64(bytes))
}
