// Package cli holds what the quolist and quolistctl command lines share: exit
// codes, and how errors and signals are handled.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit codes.
const (
	OK        = 0
	Failed    = 1
	BadUsage  = 2
	Unhealthy = 3
)

// ErrUnhealthy ends a command that has already printed what is wrong.
var ErrUnhealthy = errors.New("unhealthy")

type failure struct{ error }

// Action adapts a command's work to cobra. Its errors are failures; any other
// error that a command returns is a mistake in how it was called.
func Action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// Group returns a command that only holds others. Unlike cobra's default, it
// treats a missing or unknown subcommand as a usage error.
func Group(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				cmd.PrintErrln(cmd.UsageString())
				return errors.New("a command is needed")
			}
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], similar[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
	}
	group.AddCommand(commands...)
	return group
}

// Execute runs root and returns the exit code. SIGINT or SIGTERM ends the
// command's context, and a second one kills the process.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.SilenceErrors, root.SilenceUsage = true, true
	cmd, err := root.ExecuteContextC(ctx)
	f, failed := errors.AsType[failure](err)
	switch {
	case err == nil:
		return OK
	case !failed:
		root.PrintErrf("%s: %v\nRun \"%s --help\" for usage.\n", root.Name(), err, cmd.CommandPath())
		return BadUsage
	case errors.Is(f.error, ErrUnhealthy):
		return Unhealthy
	default:
		root.PrintErrf("%s: %v\n", root.Name(), err)
		return Failed
	}
}
