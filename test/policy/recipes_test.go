package policy

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"quolist/test/client"
	"quolist/test/cluster"
)

var turn = regexp.MustCompile(`(?m)^(\w+)([<>]) (.*)$`)

func TestRecipes(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	c := cluster.Start(t, cluster.Options{})
	for _, recipe := range strings.Split(string(page), "\n## ")[1:] {
		title, text, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) { converse(t, c, turn.FindAllStringSubmatch(text, -1)) })
	}
}

func converse(t *testing.T, c *cluster.Cluster, turns [][]string) {
	if len(turns) == 0 {
		t.Fatal("the recipe has no commands")
	}
	conns := map[string]*client.Tester{}
	for _, turn := range turns {
		name, sends, text := turn[1], turn[2] == ">", turn[3]
		if conns[name] == nil {
			conns[name] = client.Connect(t, c.Nodes[len(conns)%len(c.Nodes)].Addr)
		}
		if sends {
			conns[name].Send("%s", text)
			continue
		}
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(text), `\.\.\.`, `\d+`) + "$")
		if got := conns[name].Receive().String(); !want.MatchString(got) {
			t.Fatalf("%s got %s, want %s", name, got, text)
		}
	}
}
