package command

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "regenerate the command reference")

const referencePath = "../../docs/commands.md"

const referenceIntroduction = `<!-- Generated from the command table by "go generate ./engine/command". Do not edit. -->

# Commands

Commands have Redis 8's replies and error texts, in RESP2 and RESP3, and their keys may lie on any shards.
Other Redis commands are refused with an error that says they are not supported.

| note | meaning |
|---|---|
| write | Answered only after a majority of replicas has synced it to disk. |
| grows | Refused with OOM at the memory limit. Pops, moves and deletes are not. |
| blocks | May wait for data, except inside MULTI or a script. |
| all shards | Involves every shard. |

Where replies differ from Redis:

| command | difference |
|---|---|
| OBJECT ENCODING | Every list is a quicklist. |
| MEMORY USAGE | Counts quolist's own structures. |
| SCAN | A page can be short, or empty, where one shard's slots end. |
| LSET | A position beyond 32 bits is out of range. Redis 8.8 wraps it round. |
| Any HELP | The wording is quolist's. |
`

type section struct{ group, title string }

var sections = []section{
	{"list", "Lists"}, {"queue", "Queue policies"},
	{"generic", "Keys and expiry"}, {"string", "Strings"}, {"bitmap", "Bit fields"},
	{"hash", "Hashes"}, {"set", "Sets"}, {"sorted-set", "Sorted sets"}, {"stream", "Streams"},
	{"transactions", "Transactions"}, {"scripting", "Scripts"}, {"pubsub", "Publish and subscribe"},
	{"connection", "Connections"}, {"server", "Server"}, {"cluster", "Cluster"}, {"sentinel", "Sentinel"},
}

func reference() string {
	rows := slices.SortedFunc(slices.Values(All()), func(a, b *Spec) int { return strings.Compare(a.Usage(), b.Usage()) })
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	for _, section := range sections {
		fmt.Fprintf(&page, "\n## %s\n\n| command | what it does | notes |\n|---|---|---|\n", section.title)
		for _, s := range rows {
			if s.Group != section.group || s.container() {
				continue
			}
			notes := applying([]trait{
				{s.Is(Write), "write"}, {s.Is(Grows), "grows"}, {s.Is(Blocking), "blocks"}, {s.Is(AllShards), "all shards"},
			})
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", strings.ReplaceAll(s.Usage(), "|", `\|`), s.Summary, strings.Join(notes, ", "))
		}
	}
	return page.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	if *rewrite {
		if err := os.WriteFile(referencePath, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(referencePath); err != nil || string(stored) != reference() {
		t.Errorf(`%s is stale (read error: %v); run "go generate ./engine/command"`, referencePath, err)
	}
}

func TestRowsAreComplete(t *testing.T) {
	for _, s := range All() {
		listed := slices.ContainsFunc(sections, func(in section) bool { return in.group == s.Group })
		severalKeys := s.Keys.Movable() || s.Keys.Last != s.Keys.First
		for _, fault := range applying([]trait{
			{s.Summary == "", "has no summary"},
			{s.Arity == 0, "has no arity"},
			{listed == s.Is(Internal), "is in the wrong group"},
			{s.Is(Internal) != strings.HasPrefix(s.Name, "_"), "disagrees with its Internal flag"},
			{s.Is(Grows|Appends) && !s.Is(Write), "grows without writing"},
			{s.Is(Blocking) && !s.Is(Local) && s.TimeoutAt == 0 && !s.Keys.Streams, "blocks without a timeout"},
			{severalKeys && !s.Is(Local|Script) && s.Span == SpanNone, "has no way to span shards"},
		}) {
			t.Errorf("%s %s", s.Name, fault)
		}
	}
}
