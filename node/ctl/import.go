package ctl

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"

	"quolist/node/cli"
	"quolist/node/migrate"
)

// sourcePassword keeps the password off the command line. redis-cli reads it too.
const sourcePassword = "REDISCLI_AUTH"

func (a *app) importCommand() *cobra.Command {
	im := new(migrate.Import)
	cmd := &cobra.Command{
		Use: "import redis://[USER@]HOST:PORT[/DB]", Short: "Copy keys from a live Redis; exit 1 if any is skipped",
		Long: "Copy keys, with their expiry, from all databases of a live Redis, or from one. Exit 1 if any is skipped.\n" +
			"Use rediss:// for TLS. The password is taken from the URL or from " + sourcePassword + ".",
		Args:              cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error { return parseSource(args[0], im) }),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&im.Match, "match", "", "copy only the keys that match this `pattern`")
	cmd.Flags().BoolVar(&im.Replace, "replace", false, "overwrite keys that the cluster has, instead of skipping them")
	consent := cli.NewConsent(cmd)
	cmd.RunE = cli.Action(func(cmd *cobra.Command, _ []string) error {
		if _, err := a.client.Status(cmd.Context()); err != nil {
			return err
		}
		if im.DryRun = consent.DryRun; im.Replace && !im.DryRun {
			if cmd.PrintErrln("Keys of the cluster will be overwritten by those of the same name; --dry-run counts them."); !consent.Given() {
				return cli.ErrDeclined
			}
		}
		shown := time.Now()
		im.Target, im.Progress = a.client.data, func(r migrate.Report) {
			if time.Since(shown) > time.Second {
				shown = time.Now()
				cmd.PrintErr(importTotals(r, im.DryRun))
			}
		}
		report, err := im.Run(cmd.Context())
		if err == nil && report.Skipped > 0 {
			err = fmt.Errorf("skipped %d of %d keys", report.Skipped, report.Skipped+report.Copied)
		}
		return errors.Join(err, a.print(cmd, report, importNotes(report)+importTotals(report, im.DryRun)))
	})
	return cmd
}

// parseSource never quotes the URL, any part of which may be a mistyped password.
func parseSource(text string, im *migrate.Import) error {
	u, err1 := url.Parse(text)
	o, err2 := redis.ParseURL(text)
	if err1 != nil || err2 != nil || o.Network != "tcp" || u.Hostname() == "" || o.DB < 0 || u.Fragment != "" {
		return errors.New("the source must look like redis://[USER[:PASSWORD]@]HOST[:PORT][/DB], with special characters percent-encoded")
	}
	o.Password = cmp.Or(o.Password, os.Getenv(sourcePassword))
	im.Source = func(db int) *redis.Client { return openRedis(*o, db) }
	if strings.Trim(u.Path, "/") != "" || u.Query().Has("db") {
		im.Databases = []int{o.DB}
	}
	return nil
}

func importNotes(r migrate.Report) string {
	if len(r.Notes) == 0 {
		return ""
	}
	rows := table{{"DB", "KEY", "SKIPPED", "REASON"}}
	for _, n := range r.Notes {
		rows = append(rows, []any{n.DB, n.Key, n.Skipped, n.Reason})
	}
	if len(r.Notes) == migrate.MaxNotes {
		return fmt.Sprintf("%s(only the first %d are listed)\n", rows, migrate.MaxNotes)
	}
	return rows.String()
}

func importTotals(r migrate.Report, dryRun bool) string {
	text := fmt.Sprintf("%d keys copied (%d replaced), %d skipped\n", r.Copied, r.Replaced, r.Skipped)
	if dryRun {
		return "dry run: " + text
	}
	return text
}
