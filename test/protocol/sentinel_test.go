package protocol

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"quolist/test/cluster"
	"quolist/test/proc"
)

func TestSentinelClientFindsAnotherRouter(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Nodes: 1, Routers: 1})
	router, ctx := c.Routers[0], t.Context()
	// Told only of the router, the client has to learn of the node from it.
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "anything", SentinelAddrs: []string{router.Addr}})
	defer rdb.Close()
	if err := rdb.RPush(ctx, "q", "job").Err(); err != nil {
		t.Fatal(err)
	}
	commands, err := rdb.Command(ctx).Result()
	if err != nil || commands["blmove"].LastKeyPos != 2 || !commands["llen"].ReadOnly {
		t.Errorf("COMMAND: blmove is %+v, llen is %+v: %v", commands["blmove"], commands["llen"], err)
	}
	if info, err := rdb.ClientInfo(ctx).Result(); err != nil || info.LAddr != router.Addr {
		t.Errorf("CLIENT INFO: %+v, %v", info, err)
	}

	router.Kill()
	proc.Eventually(t, "the client to fail over", func() error { return rdb.Ping(ctx).Err() })
	if got, err := rdb.LPop(ctx, "q").Result(); got != "job" {
		t.Errorf("got %q, %v", got, err)
	}
}
