// Package ctl is the quolistctl command line. It needs only a client address:
// every command is a QUOLIST request, which any node or router answers.
//
// Results go to standard output, as tables or JSON. Plans, prompts and progress
// go to standard error.
package ctl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"quolist/node/cli"
	"quolist/node/cluster"
	"quolist/node/config"
	"quolist/raft/wakeup"
)

// verifyTimeout allows for hashing a large cluster.
const verifyTimeout = time.Hour

type app struct {
	client Client
	json   bool
}

// Command returns the quolistctl command line.
func Command(version string) *cobra.Command {
	a := new(app)
	root := cli.Group("quolistctl", "Inspect and operate a quolist cluster",
		a.statusCommand(),
		cli.Group("node", "List, drain and remove nodes",
			a.listCommand("List the nodes", func(s cluster.Status) (any, table) { return s.Nodes, nodeTable(s) }),
			a.nodeChange("drain", "Move leaders and replicas off a node", true),
			a.nodeChange("undrain", "Let a drained node take its share again", false),
			a.nodeChange("remove", "Remove a live or dead node for good", true),
		),
		cli.Group("shard", "List, add, remove and verify shards, and move their leaders",
			a.listCommand("List the shards; 0 is the control group", func(s cluster.Status) (any, table) { return s.Shards, shardTable(s) }),
			a.shardAddCommand(),
			a.shardRemoveCommand(),
			a.transferCommand(),
			a.verifyCommand(),
		),
		cli.Group("slot", "Move slots between shards", a.slotMoveCommand()),
		cli.Group("queue", "Inspect, empty and redrive queues", a.queueListCommand(), a.queuePeekCommand(), a.queuePurgeCommand(), a.queueRedriveCommand()),
		a.policyCommand(),
		a.backupCommand(),
		a.importCommand(),
		a.benchCommand(),
		cli.Group("key", "Find where a key is", a.locateCommand()),
		cli.Group("config", "Read and change cluster settings", a.configGetCommand(), a.configSetCommand()),
		a.changeCommand(&cobra.Command{Use: "rebalance", Short: "Even out replicas and leaders", Args: cobra.NoArgs}, true, "REBALANCE"),
	)
	root.Version = version
	root.Long = root.Short + ".\n\nExit codes: 0 success, 1 failure, 2 wrong usage, 3 the cluster is unhealthy."
	flags := root.PersistentFlags()
	flags.StringVar(&a.client.Addr, "addr", "127.0.0.1:"+config.ClientPort, "client `address` of any node or router (or QUOLIST_ADDR)")
	flags.BoolVar(&a.json, "json", false, "print JSON instead of tables")
	loadLogin := a.client.flags(flags)
	root.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		if err := config.Fill(flags); err != nil {
			return err
		}
		if a.client.Addr, err = config.ParseAddress(a.client.Addr, config.ClientPort); err != nil {
			return fmt.Errorf("--addr: %w", err)
		}
		return loadLogin()
	}
	return root
}

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show what is where and what is wrong; exit 3 unless healthy", Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			if watch {
				return a.watch(cmd)
			}
			status, err := a.client.Status(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(a.print(cmd, status, statusText(status)), unhealthyUnless(status.Healthy))
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it again every second, until interrupted")
	return cmd
}

func unhealthyUnless(healthy bool) error {
	if healthy {
		return nil
	}
	return cli.ErrUnhealthy
}

func (a *app) watch(cmd *cobra.Command) error {
	separator := "\n"
	if isTerminal(cmd.OutOrStdout()) {
		separator = "\x1b[H\x1b[2J" // clears the screen
	}
	w := watcher{client: a.client}
	for {
		status, err := w.status(cmd.Context())
		if err == nil {
			if err := a.print(cmd, status, separator+time.Now().Format(time.TimeOnly)+"  "+statusText(status)); err != nil {
				return err
			}
		} else if cmd.Context().Err() == nil {
			cmd.PrintErrln(err)
		}
		if !wakeup.Sleep(cmd.Context(), time.Second) {
			return nil
		}
	}
}

func (a *app) listCommand(short string, pick func(cluster.Status) (any, table)) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: short, Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			status, err := a.client.Status(cmd.Context())
			if err != nil {
				return err
			}
			value, rows := pick(status)
			return a.print(cmd, value, rows.String())
		}),
	}
}

// query makes a command's work of one request, whose reply is shown by text.
func query[T any](a *app, timeout time.Duration, request func(args []string) []string, text func(T) string, healthy func(T) bool) func(*cobra.Command, []string) error {
	return cli.Action(func(cmd *cobra.Command, args []string) error {
		reply, err := ask[T](cmd.Context(), a.client, timeout, request(args)...)
		if err != nil {
			return err
		}
		return errors.Join(a.print(cmd, reply, text(reply)), unhealthyUnless(healthy == nil || healthy(reply)))
	})
}

func prefixed(words ...string) func([]string) []string {
	return func(args []string) []string { return slices.Concat(words, args) }
}

func (a *app) locateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "locate KEY", Short: "Show a key's slot, shard and nodes", Args: cobra.ExactArgs(1),
		RunE: query(a, replyTimeout, prefixed("LOCATE"), locationText, nil),
	}
}

func shardIDs(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if _, err := strconv.ParseUint(arg, 10, 32); err != nil {
			return fmt.Errorf("%q is not a shard id", arg)
		}
	}
	return nil
}

func (a *app) transferCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "transfer-leader ID --to NAME", Short: "Move a shard's leadership to another of its replicas",
		Args: cobra.MatchAll(cobra.ExactArgs(1), shardIDs), ValidArgsFunction: a.completeShards,
		RunE: query(a, 2*replyTimeout,
			func(args []string) []string { return []string{"TRANSFER-LEADER", args[0], to} },
			func(m cluster.Move) string { return fmt.Sprintf("%s leads shard %d\n", printable(m.Leader), m.Shard) }, nil),
	}
	cmd.Flags().StringVar(&to, "to", "", "`name` of the new leader")
	if err := errors.Join(cmd.MarkFlagRequired("to"), cmd.RegisterFlagCompletionFunc("to", a.completeNodes)); err != nil {
		panic(err) // the flag is defined just above
	}
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify [ID ...]", Short: "Compare the replicas' state hashes at one log index; exit 3 unless all match",
		Args: shardIDs, ValidArgsFunction: a.completeShards,
		RunE: query(a, verifyTimeout, prefixed("VERIFY"), verificationText, func(v cluster.Verification) bool { return v.OK }),
	}
}

func (a *app) configGetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "get [NAME]", Short: "Show the cluster's settings", Args: cobra.MaximumNArgs(1),
		RunE: query(a, replyTimeout, prefixed("CONFIG", "GET"), func(settings map[string]string) string {
			rows := table{{"SETTING", "VALUE"}}
			for _, name := range slices.Sorted(maps.Keys(settings)) {
				rows = append(rows, []any{name, settings[name]})
			}
			return rows.String()
		}, nil),
	}
}

func (a *app) configSetCommand() *cobra.Command {
	return a.changeCommand(&cobra.Command{
		Use: "set NAME VALUE", Short: "Change a cluster setting: replicas (1-9) or unconfirmed-pops (put-back, drop)", Args: cobra.ExactArgs(2),
	}, true, "CONFIG", "SET")
}

func (a *app) nodeChange(verb, short string, confirm bool) *cobra.Command {
	return a.changeCommand(&cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNodes,
	}, confirm, "NODE", verb)
}

// statusForCompletion is empty if there is no cluster, and so nothing to offer.
func (a *app) statusForCompletion(cmd *cobra.Command) (status cluster.Status) {
	// The hook ran before the flags of the line being completed were parsed.
	if cmd.Root().PersistentPreRunE(cmd, nil) == nil {
		status, _ = a.client.Status(cmd.Context())
	}
	return status
}

func (a *app) completeNodes(cmd *cobra.Command, _ []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, n := range a.statusForCompletion(cmd).Nodes {
		names = append(names, printable(n.Name))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
