package metrics

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"quolist/node/cluster"
)

func TestOneScrapeShowsOneStatus(t *testing.T) {
	readings, registry := 0, prometheus.NewPedanticRegistry()
	registry.MustRegister(Cluster(func() cluster.Status {
		readings++
		return cluster.Status{
			Nodes:  []cluster.NodeStatus{{Name: "a"}},
			Shards: []cluster.ShardStatus{{Replicas: []cluster.ReplicaStatus{{Node: "a"}}}},
		}
	}))
	if families, err := registry.Gather(); err != nil || len(families) != 6 || readings != 1 {
		t.Errorf("%d families from %d readings: %v", len(families), readings, err)
	}
}
