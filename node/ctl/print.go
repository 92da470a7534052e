package ctl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/docker/go-units"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"quolist/node/cluster"
)

func (a *app) print(cmd *cobra.Command, value any, text string) error {
	if a.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// printable quotes text that could break a table or drive the terminal.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}

// table is rows of cells, the first being the headings.
type table [][]any

func (t table) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable(fmt.Sprint(cell)), "-")
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a Builder does not fail
	return text.String()
}

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }

func statusText(s cluster.Status) string {
	health, plural := "UNHEALTHY", "s"
	if s.Healthy {
		health = "healthy"
	}
	if s.FailuresTolerated == 1 {
		plural = ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: tolerates %d more node failure%s\n", health, s.FailuresTolerated, plural)
	for _, problem := range s.Problems {
		fmt.Fprintf(&text, "  ! %s\n", printable(problem))
	}
	if len(s.Nodes) > 0 {
		fmt.Fprintf(&text, "\n%s\n%s", nodeTable(s), shardTable(s))
	}
	return text.String()
}

func nodeTable(s cluster.Status) table {
	rows := table{{"NODE", "STATE", "CLIENTS", "PEERS", "ZONE", "REPLICAS", "LEADERS", "MEMORY", "VERSION"}}
	for _, n := range s.Nodes {
		state, memory := "DOWN", ""
		if n.Up {
			state, memory = "up", size(n.UsedMemory)
		}
		if n.MaxMemory > 0 {
			memory += " / " + size(n.MaxMemory)
		}
		if n.State != cluster.Active {
			state += ", " + string(n.State)
		}
		rows = append(rows, []any{n.Name, state, n.ClientAddr, n.PeerAddr, n.Zone, n.Replicas, n.Leaders, memory, n.Version})
	}
	return rows
}

func shardTable(s cluster.Status) table {
	rows := table{{"SHARD", "SLOTS", "LEADER", "TERM", "LAG", "KEYS", "MEMORY", "WAITERS", "REPLICAS"}}
	for _, shard := range s.Shards {
		var lag uint64
		replicas := make([]string, len(shard.Replicas))
		for i, r := range shard.Replicas {
			lag = max(lag, r.Lag)
			replicas[i] = r.Node + replicaNote(r, shard.Leader != "")
		}
		slots := shard.Slots
		switch {
		case shard.ID == 0:
			slots = "(control)"
		case shard.Leaving:
			slots += "(leaving)"
		case len(shard.Incoming) > 0:
			slots += fmt.Sprintf("(%d more to come)", shard.Incoming.Len())
		}
		rows = append(rows, []any{
			shard.ID, slots, cmp.Or(shard.Leader, "NONE"), shard.Term, lag, shard.Keys, size(shard.Bytes), shard.Waiters, strings.Join(replicas, " "),
		})
	}
	return rows
}

func replicaNote(r cluster.ReplicaStatus, led bool) string {
	switch {
	case !r.Up:
		return "(down)"
	case !r.Voter:
		return "(learner)"
	case led && !r.CaughtUp:
		return "(behind)"
	default:
		return ""
	}
}

func locationText(l cluster.Location) string {
	return table{{"SLOT", "SHARD", "LEADER", "REPLICAS"}, {l.Slot, l.Shard, cmp.Or(l.Leader, "NONE"), strings.Join(l.Replicas, " ")}}.String()
}

func verificationText(v cluster.Verification) string {
	rows := table{{"SHARD", "INDEX", "RESULT", "NODE", "HASH"}}
	for _, s := range v.Shards {
		if s.Error != "" {
			rows = append(rows, []any{s.ID, "", "UNCHECKED", "", s.Error})
		}
		result, hashes := "ok", map[string]bool{}
		for _, r := range s.Replicas {
			if r.Hash != "" {
				hashes[r.Hash] = true
			}
		}
		if len(hashes) > 1 {
			result = "DIFFERENT"
		}
		for _, r := range s.Replicas {
			if r.Error != "" {
				rows = append(rows, []any{s.ID, s.Index, "UNCHECKED", r.Node, r.Error})
			} else {
				rows = append(rows, []any{s.ID, s.Index, result, r.Node, fmt.Sprintf("%.16s", r.Hash)})
			}
		}
	}
	return rows.String()
}

func planText(p cluster.Plan) string {
	var text string
	if len(p.Moves) > 0 {
		rows := table{{"SHARD", "ADD", "REMOVE", "NEW LEADER"}}
		for _, m := range p.Moves {
			rows = append(rows, []any{m.Shard, strings.Join(m.Add, " "), strings.Join(m.Remove, " "), m.Leader})
		}
		text = rows.String()
	}
	text = cmp.Or(text+reshardText(p), "Nothing needs to move.\n")
	for _, warning := range p.Warnings {
		text += "warning: " + printable(warning) + "\n"
	}
	return text
}
