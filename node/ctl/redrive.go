package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"quolist/node/cluster"
)

// One atomic move takes as many elements as should make redriveBytes, judging by
// the move before, and at most maxRedrive.
const firstRedrive, maxRedrive, redriveBytes = 500, 8000, 1 << 20

func (a *app) queueRedriveCommand() *cobra.Command {
	var right bool
	var to cluster.Binary
	cmd := &cobra.Command{
		Use: "redrive FROM TO", Short: "Move a dead-letter list's elements back to a queue, oldest first",
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(cmd *cobra.Command, args []string) error {
			if args[0] == args[1] {
				return errors.New("FROM and TO are the same key")
			}
			to = cluster.Binary(args[1])
			if escaped, _ := cmd.Flags().GetBool("escaped"); escaped {
				return to.UnmarshalText([]byte(args[1]))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&right, "right", false, "add them as RPUSH would, instead of LPUSH")
	return a.keyCommand(cmd, func(data *redis.Client, from string) error {
		end := "LEFT"
		if right {
			end = "RIGHT"
		}
		moved, err := redrive(cmd.Context(), data, from, string(to), end)
		if err != nil {
			// Not wrapped, since either key may be the one of the wrong type.
			return fmt.Errorf("stopped after %d elements, losing none: %s", moved, err.Error())
		}
		return a.print(cmd, map[string]int64{"moved": moved}, fmt.Sprintf("moved %d elements from %s to %s\n", moved, cluster.Binary(from), to))
	})
}

// redrive moves no more than were there at first, or it could go on for ever with
// elements that fail again at once.
func redrive(ctx context.Context, data *redis.Client, from, to, end string) (moved int64, err error) {
	total, err := data.LLen(ctx, from).Result()
	for batch, limit := int64(firstRedrive), int64(maxRedrive); err == nil && moved < total; {
		var elements []string
		batch = min(batch, limit, total-moved)
		elements, err = data.Do(ctx, "LMOVEM", from, to, "LEFT", end, "COUNT", batch, "OBO").StringSlice()
		moved += int64(len(elements))
		switch {
		case errors.Is(err, redis.Nil):
			return moved, nil
		case redis.HasErrorPrefix(err, "QFULL") && batch > 1: // fewer may fit
			limit, err = batch/2, nil
		default:
			batch = nextRedrive(elements)
		}
	}
	return moved, err
}

// nextRedrive sizes the move that follows one of these elements.
func nextRedrive(elements []string) int64 {
	size := int64(1)
	for _, element := range elements {
		size += int64(len(element))
	}
	return max(1, int64(len(elements))*redriveBytes/size)
}
