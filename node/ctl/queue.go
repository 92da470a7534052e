package ctl

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"quolist/engine/command"
	"quolist/node/cli"
	"quolist/node/cluster"
	"quolist/node/control"
	"quolist/raft/wakeup"
)

// shownBytes is how much of an element a table shows.
const shownBytes = 200

// within returns a check that a flag's value is in a range.
func within(flag string, value *int, least, most int) cobra.PositionalArgs {
	return func(*cobra.Command, []string) error {
		if *value < least || *value > most {
			return fmt.Errorf("--%s must be from %d to %d", flag, least, most)
		}
		return nil
	}
}

func (a *app) queues(ctx context.Context, limit int) (cluster.Queues, error) {
	return ask[cluster.Queues](ctx, a.client, replyTimeout, "QUEUE", "LIST", strconv.Itoa(limit))
}

func (a *app) queueListCommand() *cobra.Command {
	var limit int
	var window time.Duration
	cmd := &cobra.Command{
		Use: "list", Short: "List the deepest queues; exit 3 if a shard does not answer",
		Args: cobra.MatchAll(cobra.NoArgs, within("limit", &limit, 1, control.MaxQueues)),
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			// The first listing is the longer, since the ranking may change meanwhile.
			ctx, began := cmd.Context(), time.Now()
			earlier, err := a.queues(ctx, control.MaxQueues)
			if err != nil {
				return err
			}
			wakeup.Sleep(ctx, window)
			elapsed := time.Since(began)
			now, err := a.queues(ctx, limit)
			if err != nil {
				return err
			}
			if now.SetRates(earlier, elapsed.Seconds()); len(now.Missing) > 0 {
				cmd.PrintErrf("shards %v do not answer; their queues are not listed\n", now.Missing)
			}
			return errors.Join(a.print(cmd, now, queueTable(now).String()), unhealthyUnless(len(now.Missing) == 0))
		}),
	}
	cmd.Flags().IntVar(&limit, "limit", 50, "`number` of queues to show")
	cmd.Flags().DurationVar(&window, "window", time.Second, "`time` over which to measure rates")
	return cmd
}

func queueTable(qs cluster.Queues) table {
	rows := table{{"DB", "KEY", "DEPTH", "MEMORY", "WAITERS", "IN FLIGHT", "DELAYED", "PUSH/S", "POP/S", "SHARD"}}
	for _, q := range qs.Queues {
		rows = append(rows, []any{
			q.DB, q.Key, q.Length, size(q.Bytes), q.Waiters, q.InFlight, q.Delayed,
			fmt.Sprintf("%.1f", q.PushRate), fmt.Sprintf("%.1f", q.PopRate), q.Shard,
		})
	}
	return rows
}

// keyCommand completes cmd as one that works on a list.
func (a *app) keyCommand(cmd *cobra.Command, run func(data *redis.Client, key string) error) *cobra.Command {
	var db int
	var escaped bool
	var key cluster.Binary
	cmd.Flags().IntVar(&db, "db", 0, "database `number`")
	cmd.Flags().BoolVar(&escaped, "escaped", false, "take KEY as \"queue list\" shows it, with backslash escapes")
	cmd.Args = cobra.MatchAll(cmd.Args, within("db", &db, 0, command.Databases-1), func(_ *cobra.Command, args []string) error {
		if key = cluster.Binary(args[0]); escaped && key.UnmarshalText([]byte(args[0])) != nil {
			return fmt.Errorf("%q has a malformed escape", args[0])
		}
		return nil
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) == 0 && a.statusForCompletion(cmd).Cluster != "" {
			deepest, _ := a.queues(cmd.Context(), 100) // then there is nothing to offer
			for _, q := range deepest.Queues {
				if q.DB == db && (escaped || q.Key.String() == string(q.Key)) {
					keys = append(keys, q.Key.String())
				}
			}
		}
		return keys, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = cli.Action(func(*cobra.Command, []string) error {
		data := a.client.data(db)
		err := run(data, string(key))
		if redis.HasErrorPrefix(err, "WRONGTYPE") {
			err = fmt.Errorf("%s is not a list; nothing was changed", key)
		}
		return errors.Join(err, data.Close())
	})
	return cmd
}

// peeked is the result of "queue peek".
type peeked struct {
	Length   int64            `json:"length"`
	First    int64            `json:"first_index"`
	Elements []cluster.Binary `json:"elements"`
}

func (a *app) queuePeekCommand() *cobra.Command {
	var count int
	var tail bool
	cmd := &cobra.Command{
		Use: "peek KEY", Short: "Show a queue's first elements without taking them",
		Args: cobra.MatchAll(cobra.ExactArgs(1), within("count", &count, 1, 100_000)),
	}
	cmd.Flags().IntVarP(&count, "count", "n", 10, "`number` of elements to show")
	cmd.Flags().BoolVar(&tail, "tail", false, "show the last elements instead")
	return a.keyCommand(cmd, func(data *redis.Client, key string) error {
		ctx, from, to := cmd.Context(), int64(0), int64(count-1)
		if tail {
			from, to = -int64(count), -1
		}
		together := data.TxPipeline()
		length, elements := together.LLen(ctx, key), together.LRange(ctx, key, from, to)
		if _, err := together.Exec(ctx); err != nil {
			return err
		}
		result := peeked{Length: length.Val(), Elements: []cluster.Binary{}}
		if tail {
			result.First = result.Length - int64(len(elements.Val()))
		}
		rows := table{{"INDEX", "BYTES", "ELEMENT"}}
		for i, element := range elements.Val() {
			result.Elements = append(result.Elements, cluster.Binary(element))
			shown := cluster.Binary(element[:min(len(element), shownBytes)]).String()
			if len(element) > shownBytes {
				shown += "..."
			}
			rows = append(rows, []any{result.First + int64(i), len(element), shown})
		}
		return a.print(cmd, result, fmt.Sprintf("%s%d of %d elements\n", rows, len(result.Elements), result.Length))
	})
}

// purgeScript deletes a key only if it is a list, however busy it is.
const purgeScript = `local n = redis.call('LLEN', KEYS[1]) redis.call('DEL', KEYS[1]) return n`

func (a *app) queuePurgeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "purge KEY", Short: "Delete all of a queue's elements, delayed ones included; waiters stay", Args: cobra.ExactArgs(1)}
	consent := cli.NewConsent(cmd)
	return a.keyCommand(cmd, func(data *redis.Client, key string) error {
		ctx := cmd.Context()
		n, err := data.LLen(ctx, key).Result()
		if err != nil {
			return err
		}
		plan := fmt.Sprintf("%s has %d elements, which will be deleted along with any that are delayed.\n", cluster.Binary(key), n)
		if consent.DryRun {
			return a.print(cmd, map[string]int64{"length": n}, plan)
		}
		if cmd.PrintErr(plan); !consent.Given() {
			return cli.ErrDeclined
		}
		if n, err = data.Eval(ctx, purgeScript, []string{key}).Int64(); err != nil {
			return err
		}
		return a.print(cmd, map[string]int64{"purged": n}, fmt.Sprintf("purged %d elements\n", n))
	})
}
