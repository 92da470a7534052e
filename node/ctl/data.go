package ctl

import (
	"context"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// dataTimeout allows for a large reply or pipeline.
const dataTimeout = time.Minute

// openRedis returns a RESP2 client that never repeats a command.
func openRedis(o redis.Options, db int) *redis.Client {
	logging.Disable() // it would only repeat the errors
	o.DB, o.Protocol, o.MaxRetries, o.DisableIdentity = db, 2, -1, true
	o.DialTimeout, o.DialerRetries, o.ReadTimeout, o.WriteTimeout = dialTimeout, 1, dataTimeout, dataTimeout
	return redis.NewClient(&o)
}

// data returns an ordinary client of one of the cluster's databases.
func (c Client) data(db int) *redis.Client {
	return openRedis(redis.Options{Addr: c.Addr, Dialer: func(ctx context.Context, _, _ string) (net.Conn, error) { return c.Dial(ctx) }}, db)
}
