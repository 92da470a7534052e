package ctl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"quolist/node/cli"
	"quolist/node/cluster"
)

// policyOption is an option of QPOLICY SET, under its own name as a flag.
type policyOption struct {
	name, usage string
	duration    bool
}

var policyOptions = []policyOption{
	{"reclaim-after", "`time` after which an element moved into the list returns, such as 30s or 30000", true},
	{"max-deliveries", "`number` of deliveries after which it goes to the dead-letter list instead", false},
	{"dead-letter", "`key` of that list", false},
	{"max-length", "`number` of elements past which pushes and moves are refused", false},
	{"id-window", "`time` for which QPUSH remembers an ID (default 10m)", true},
	{"id-limit", "most IDs that QPUSH remembers for one key, a `number` (default 1000000)", false},
}

// shownPolicy has the pattern and the options given. Times are in milliseconds.
type shownPolicy map[string]any

func (a *app) policyCommand() *cobra.Command {
	return cli.Group("policy", "Set and show queue policies",
		a.policySetCommand(),
		&cobra.Command{
			Use: "get PATTERN", Short: "Show the policy that has exactly this pattern", Args: cobra.ExactArgs(1),
			RunE: cli.Action(func(cmd *cobra.Command, args []string) error { return a.showPolicy(cmd, args[0]) }),
		},
		&cobra.Command{
			Use: "delete PATTERN", Short: "Remove a pattern's policy; its elements in flight stay where they are", Args: cobra.ExactArgs(1),
			RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
				found, err := a.qpolicy(cmd.Context(), "DEL", args[0]).Bool()
				if err != nil {
					return err
				}
				if !found {
					return noPolicy(args[0])
				}
				pattern := cluster.Binary(args[0])
				return a.print(cmd, shownPolicy{"deleted": pattern}, fmt.Sprintf("deleted the policy for %s\n", pattern))
			}),
		},
		&cobra.Command{
			Use: "list", Short: "List the policies, the most specific first", Args: cobra.NoArgs,
			RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
				replies, err := a.qpolicy(cmd.Context(), "LIST").Slice()
				if err != nil {
					return err
				}
				policies := make([]shownPolicy, len(replies))
				for i, reply := range replies {
					policies[i] = parsePolicy(reply)
				}
				return a.print(cmd, policies, policyTable(policies...).String())
			}),
		},
	)
}

func (a *app) policySetCommand() *cobra.Command {
	var options []any
	cmd := &cobra.Command{
		Use: "set PATTERN --OPTION VALUE ...", Short: "Give the lists that match a glob a policy, replacing that pattern's old one",
		Example: "  quolistctl policy set 'working:*' --reclaim-after 30s --max-deliveries 5 --dead-letter jobs:dead",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(cmd *cobra.Command, _ []string) error {
			if options = givenOptions(cmd); options == nil {
				return errors.New("a policy needs at least one option")
			}
			return nil
		}),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			if err := a.qpolicy(cmd.Context(), slices.Concat([]any{"SET", args[0]}, options)...).Err(); err != nil {
				return err
			}
			return a.showPolicy(cmd, args[0])
		}),
	}
	for _, o := range policyOptions {
		cmd.Flags().String(o.name, "", o.usage)
	}
	return cmd
}

// givenOptions leaves the checking of values to the server.
func givenOptions(cmd *cobra.Command) (options []any) {
	for _, o := range policyOptions {
		flag := cmd.Flags().Lookup(o.name)
		if !flag.Changed {
			continue
		}
		if d, err := time.ParseDuration(flag.Value.String()); err == nil && o.duration {
			options = append(options, o.name, d.Milliseconds())
		} else {
			options = append(options, o.name, flag.Value.String())
		}
	}
	return options
}

func (a *app) qpolicy(ctx context.Context, args ...any) *redis.Cmd {
	data := a.client.data(0)
	defer func() { _ = data.Close() }()
	return data.Do(ctx, append([]any{"QPOLICY"}, args...)...)
}

func noPolicy(pattern string) error {
	return fmt.Errorf(`no policy has the pattern %s; "quolistctl policy list" shows them`, cluster.Binary(pattern))
}

func (a *app) showPolicy(cmd *cobra.Command, pattern string) error {
	reply, err := a.qpolicy(cmd.Context(), "GET", pattern).Result()
	if errors.Is(err, redis.Nil) {
		return noPolicy(pattern)
	}
	if err != nil {
		return err
	}
	p := parsePolicy(reply)
	return a.print(cmd, p, policyTable(p).String())
}

func jsonName(option string) string { return strings.ReplaceAll(option, "-", "_") }

func parsePolicy(reply any) shownPolicy {
	p := shownPolicy{}
	for pairs, _ := reply.([]any); len(pairs) >= 2; pairs = pairs[2:] {
		value := pairs[1]
		if key, ok := value.(string); ok {
			value = cluster.Binary(key)
		}
		p[jsonName(fmt.Sprint(pairs[0]))] = value
	}
	return p
}

func policyTable(policies ...shownPolicy) table {
	rows := table{{"PATTERN"}}
	for _, o := range policyOptions {
		rows[0] = append(rows[0], strings.ToUpper(o.name))
	}
	for _, p := range policies {
		row := []any{p["pattern"]}
		for _, o := range policyOptions {
			value, given := p[jsonName(o.name)]
			if ms, ok := value.(int64); ok && o.duration {
				value = time.Duration(ms) * time.Millisecond
			} else if !given {
				value = ""
			}
			row = append(row, value)
		}
		rows = append(rows, row)
	}
	return rows
}
