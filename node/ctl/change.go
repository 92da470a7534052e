package ctl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quolist/node/cli"
	"quolist/node/cluster"
	"quolist/raft/wakeup"
)

const progressInterval = 100 * time.Millisecond

// changeCommand completes cmd as one that previews a change, asks, makes it and
// waits for its moves. The cluster carries the moves out, so they go on without it.
func (a *app) changeCommand(cmd *cobra.Command, confirm bool, words ...string) *cobra.Command {
	return a.changeBy(cmd, confirm, prefixed(words...))
}

// changeBy is changeCommand for a request that depends on flags.
func (a *app) changeBy(cmd *cobra.Command, confirm bool, words func(args []string) []string) *cobra.Command {
	consent := cli.NewConsent(cmd)
	cmd.RunE = cli.Action(func(cmd *cobra.Command, args []string) error {
		ctx, request := cmd.Context(), words(args)
		plan, err := ask[cluster.Plan](ctx, a.client, replyTimeout, append(request, "DRY-RUN")...)
		if err != nil {
			return err
		}
		if consent.DryRun {
			return a.print(cmd, plan, planText(plan))
		}
		// Removing a node is final even when it holds nothing.
		if len(plan.Moves) > 0 || len(plan.Slots) > 0 || cmd.Name() == "remove" {
			cmd.PrintErr(planText(plan))
			if confirm && !consent.Given() {
				return cli.ErrDeclined
			}
		}
		w := watcher{client: a.client}
		if _, err := w.status(ctx); err != nil {
			return err
		}
		if plan, err = ask[cluster.Plan](ctx, a.client, replyTimeout, request...); err != nil {
			return err
		}
		if err := w.await(cmd, plan); err != nil {
			return err
		}
		return a.print(cmd, plan, "done\n")
	})
	return cmd
}

// watcher follows the cluster's status even if the process first asked goes away.
type watcher struct {
	client Client
	last   cluster.Status
}

func (w *watcher) status(ctx context.Context) (cluster.Status, error) {
	status, err := w.client.Status(ctx)
	for _, n := range w.last.Nodes {
		if err == nil {
			break
		}
		other := Client{Addr: n.ClientAddr, Login: w.client.Login}
		if s, otherErr := other.Status(ctx); otherErr == nil && s.Cluster == w.last.Cluster {
			w.client, status, err = other, s, nil
		}
	}
	if err == nil && len(status.Nodes) > 0 {
		w.last = status
	}
	return status, err
}

// await reports progress until the plan's moves are over.
func (w *watcher) await(cmd *cobra.Command, plan cluster.Plan) error {
	// Most changes are over long before progressInterval.
	for shown, pause := "", progressInterval/16; ; pause = min(pause+pause/2, progressInterval) {
		var progress string
		if status, err := w.status(cmd.Context()); err != nil {
			progress = err.Error()
		} else if status.MapVersion >= plan.MapVersion {
			if progress = cmp.Or(reshardProgress(plan, status), progressText(plan, status)); progress == "" {
				return nil
			}
		}
		if progress != shown && progress != "" && cmd.Context().Err() == nil {
			shown = progress
			cmd.PrintErrln(progress)
		}
		if !wakeup.Sleep(cmd.Context(), pause) {
			return errors.New("stopped waiting; the cluster goes on with the change, which \"quolistctl status\" shows")
		}
	}
}

// progressText says what is left of a plan, or nothing if it is done.
func progressText(plan cluster.Plan, status cluster.Status) string {
	var left []string
	for _, s := range status.Shards {
		if !slices.ContainsFunc(plan.Moves, func(m cluster.Move) bool { return m.Shard == s.ID }) {
			continue
		}
		preferredUp := slices.ContainsFunc(s.Replicas, func(r cluster.ReplicaStatus) bool { return r.Node == s.Preferred && r.Up })
		if s.Moving {
			left = append(left, fmt.Sprintf("shard %d replicas", s.ID))
		} else if s.Leader != s.Preferred && preferredUp {
			left = append(left, fmt.Sprintf("shard %d leader", s.ID))
		}
	}
	if len(left) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d shards done; moving %s", len(plan.Moves)-len(left), len(plan.Moves), strings.Join(left, ", "))
}
