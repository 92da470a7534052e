package node

import (
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"quolist/node/cli"
	"quolist/node/config"
	"quolist/node/dev"
	"quolist/node/memory"
)

const settingsHelp = `

Each flag can also be set by a variable: QUOLIST_DATA_DIR for --data-dir.
A flag wins over its variable, and a variable over the config file.`

// Command returns the quolist command line.
func Command(version string) *cobra.Command {
	serve := func(c *config.Config, cmd *cobra.Command) error {
		memory.ManageHeap()
		relaxTimers()
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: c.LogLevel}))
		log.Info("settings", config.Effective(cmd.Flags())...)
		return Run(cmd.Context(), *c, version, log)
	}
	root := cli.Group("quolist", "A highly available queue server that speaks the Redis protocol",
		subcommand("dev", "Run a three-node cluster on this machine", (*config.Config).DevFlags,
			func(c *config.Config, cmd *cobra.Command) error {
				if !cmd.Flags().Changed("max-memory") {
					c.MaxMemory /= dev.Nodes
				}
				return dev.Run(cmd.Context(), *c, cmd.OutOrStdout())
			}),
		subcommand("node", "Run a node, which holds replicas and serves clients", (*config.Config).NodeFlags, serve),
		subcommand("router", "Run a router, which serves clients and holds no data", (*config.Config).RouterFlags, serve),
		recoverCommand(),
		keygenCommand(),
	)
	root.Version = version
	return root
}

func subcommand(name, short string, define func(*config.Config, *pflag.FlagSet), run func(*config.Config, *cobra.Command) error) *cobra.Command {
	c := new(config.Config)
	cmd := &cobra.Command{
		Use: name, Short: short, Long: short + "." + settingsHelp, Args: cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return c.Load(cmd.Flags()) },
		RunE:    cli.Action(func(cmd *cobra.Command, _ []string) error { return run(c, cmd) }),
	}
	define(c, cmd.Flags())
	return cmd
}
