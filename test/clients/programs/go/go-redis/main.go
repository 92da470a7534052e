// Command go-redis makes list calls through go-redis.
package main

import (
	"context"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	. "quolist/test/clients/programs/settings"
)

var ctx = context.Background()

func main() { Main(work, submit, check) }

func connect() *redis.Client {
	if URL != "" {
		return redis.NewClient(Must(redis.ParseURL(URL)))
	}
	return redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "quolist", SentinelAddrs: Sentinels})
}

func work() {
	for r := connect(); ; {
		if popped, err := r.BLPop(ctx, 0, "jobs").Result(); err != nil {
			log.Print(err)
		} else {
			Report(popped[1])
		}
	}
}

func submit() {
	r := connect()
	for number := range JobNumbers() {
		Must(r.RPush(ctx, "jobs", number).Result())
	}
}

func check() {
	r := connect()
	Expect("3", Must(r.RPush(ctx, "jobs", "b", "c", "e").Result()))
	Expect("4", Must(r.LPush(ctx, "jobs", "a").Result()))
	Expect("5", Must(r.LInsertBefore(ctx, "jobs", "e", "d").Result()))
	Expect("2", Must(r.LPos(ctx, "jobs", "c", redis.LPosArgs{}).Result()))
	Expect("[a b c d e]", Must(r.LRange(ctx, "jobs", 0, -1).Result()))
	Expect("[jobs e]", Must(r.BRPop(ctx, time.Second, "none", "jobs").Result()))
	Expect("a", Must(r.BLMove(ctx, "jobs", "active", "LEFT", "RIGHT", time.Second).Result()))
	key, popped := r.LMPop(ctx, "LEFT", 2, "none", "jobs").Val()
	Expect("jobs [b c]", key, popped)

	tx := r.TxPipeline()
	removed, last, length := tx.LRem(ctx, "active", 1, "a"), tx.LPop(ctx, "jobs"), tx.LLen(ctx, "jobs")
	Must(tx.Exec(ctx))
	Expect("1 d 0", removed.Val(), last.Val(), length.Val())
	Expect(redis.Nil.Error(), r.BLPop(ctx, time.Second, "jobs").Err())
}
