// Command asynq runs and queues jobs through asynq.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/hibiken/asynq"

	. "quolist/test/clients/programs/settings"
)

func main() { Main(work, submit, check) }

func connection() asynq.RedisConnOpt {
	if URL != "" {
		return Must(asynq.ParseRedisURI(URL))
	}
	return asynq.RedisFailoverClientOpt{MasterName: "quolist", SentinelAddrs: Sentinels}
}

func work() {
	mux := asynq.NewServeMux()
	mux.HandleFunc("plain", func(_ context.Context, task *asynq.Task) error {
		Report(string(task.Payload()))
		return nil
	})
	mux.HandleFunc("flaky", func(ctx context.Context, task *asynq.Task) error {
		retries, _ := asynq.GetRetryCount(ctx)
		if retries == 0 {
			return errors.New("the first attempt fails")
		}
		_, err := fmt.Fprintf(task.ResultWriter(), "attempt %d", retries+1)
		return err
	})
	config := asynq.Config{RetryDelayFunc: func(int, error, *asynq.Task) time.Duration { return time.Second }}
	if err := asynq.NewServer(connection(), config).Run(mux); err != nil {
		log.Fatal(err)
	}
}

func submit() {
	client := asynq.NewClient(connection())
	for number := range JobNumbers() {
		Must(client.Enqueue(asynq.NewTask("plain", []byte(number))))
	}
}

func check() {
	inspector := asynq.NewInspector(connection())
	task := Must(asynq.NewClient(connection()).Enqueue(asynq.NewTask("flaky", nil), asynq.Retention(time.Hour)))
	for task.State != asynq.TaskStateCompleted {
		time.Sleep(50 * time.Millisecond)
		task = Must(inspector.GetTaskInfo(task.Queue, task.ID))
	}
	Expect("attempt 2", string(task.Result))
	queue := Must(inspector.GetQueueInfo(task.Queue))
	Expect("1 1 0", queue.Completed, queue.FailedTotal, queue.Retry)
	Expect("1", len(Must(inspector.Servers())))
}
