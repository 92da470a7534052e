package ctl

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"quolist/engine/slot"
	"quolist/node/cluster"
	"quolist/node/control"
)

func (a *app) shardAddCommand() *cobra.Command {
	var count int
	cmd := &cobra.Command{
		Use: "add [--count N]", Short: "Add shards and move their share of the slots to them",
		Args: cobra.MatchAll(cobra.NoArgs, within("count", &count, 1, control.MaxShards)),
	}
	cmd.Flags().IntVar(&count, "count", 1, "`number` of shards to add")
	return a.changeBy(cmd, true, func([]string) []string { return []string{"SHARD", "ADD", strconv.Itoa(count)} })
}

func (a *app) shardRemoveCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{
		Use: "remove ID [ID ...]", Short: "Move all slots off shards and remove them",
		Args: cobra.MatchAll(cobra.MinimumNArgs(1), shardIDs), ValidArgsFunction: a.completeShards,
	}, true, "SHARD", "REMOVE")
}

func (a *app) slotMoveCommand() *cobra.Command {
	var to uint32
	cmd := &cobra.Command{
		Use: "move SLOTS --to ID", Short: "Move slots, such as 0-99,4000, to a shard", ValidArgsFunction: cobra.NoFileCompletions,
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
			_, err := cluster.ParseRanges(args[0])
			return err
		}),
	}
	cmd.Flags().Uint32Var(&to, "to", 0, "`id` of the shard that gets them")
	if err := errors.Join(cmd.MarkFlagRequired("to"), cmd.RegisterFlagCompletionFunc("to", a.completeShards)); err != nil {
		panic(err) // the flag is defined just above
	}
	return a.changeBy(cmd, true, func(args []string) []string { return []string{"SLOT", "MOVE", args[0], fmt.Sprint(to)} })
}

func (a *app) completeShards(cmd *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, s := range a.statusForCompletion(cmd).Shards {
		description := "slots " + printable(s.Slots)
		if s.ID == slot.Control {
			description = "the control group"
		}
		ids = append(ids, cobra.CompletionWithDesc(fmt.Sprint(s.ID), description))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// reshardText is the part of a plan that is about slots.
func reshardText(p cluster.Plan) (text string) {
	if len(p.Slots) > 0 {
		rows := table{{"FROM", "TO", "COUNT", "SLOTS"}}
		for _, m := range p.Slots {
			rows = append(rows, []any{m.From, m.To, m.Slots.Len(), m.Slots})
		}
		text = rows.String()
	}
	for _, id := range p.RemovedShards {
		text += fmt.Sprintf("Shard %d will be removed.\n", id)
	}
	return text
}

// reshardProgress says what is left of a plan's resharding, or nothing if it is done.
func reshardProgress(plan cluster.Plan, status cluster.Status) string {
	total, left := 0, 0
	for _, move := range plan.Slots {
		total += move.Slots.Len()
	}
	var leaving, moving []slot.Shard
	for _, s := range status.Shards {
		if slices.ContainsFunc(plan.Slots, func(m cluster.SlotMove) bool { return m.To == s.ID }) {
			left += s.Incoming.Len()
		}
		if slices.Contains(plan.RemovedShards, s.ID) {
			leaving = append(leaving, s.ID)
		}
		if s.Moving && len(plan.RemovedShards) > 0 {
			moving = append(moving, s.ID)
		}
	}
	var text string
	switch {
	case left > 0:
		text = fmt.Sprintf("%d of %d slots moved", max(0, total-left), total)
	case len(leaving) > 0:
		text = fmt.Sprintf("removing emptied shards %v", leaving)
	case len(moving) > 0:
		return fmt.Sprintf("evening out the replicas of shards %v", moving)
	default:
		return ""
	}
	if status.ReshardStalled != "" {
		text += "; retrying: " + printable(status.ReshardStalled)
	}
	return text
}
