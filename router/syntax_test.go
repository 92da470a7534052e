package router

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"quolist/engine/command"
)

// hint renders arguments as redis-cli does.
func hint(args []argument, separator string) string {
	var parts []string
	for _, a := range args {
		text := a.name
		switch a.kind {
		case "oneof":
			text = hint(a.children, "|")
		case "block":
			text = hint(a.children, " ")
		}
		if a.multiple {
			text += " [" + text + " ...]"
		}
		if a.optional {
			text = "[" + text + "]"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, separator)
}

func TestSyntaxBecomesHints(t *testing.T) {
	for syntax, want := range map[string]string{
		"numkeys key [key ...] LEFT|RIGHT [COUNT count]": "",
		"key [NX|XX] score member [score member ...]":    "",
		"[name [name ...]]":                              "",
		"script [key ...] [arg ...]":                     "script [key [key ...]] [arg [arg ...]]",
		"[BY <MODULE name | ALL>]":                       "[BY MODULE name|ALL]",
	} {
		if got := hint(parseSyntax(syntax), " "); got != cmp.Or(want, syntax) {
			t.Errorf("%q became %q", syntax, got)
		}
	}
	if args := parseSyntax("a b [a b ...] c"); len(args) != 2 || !args[0].multiple || args[0].optional {
		t.Errorf("repetition was not folded: %+v", args)
	}
}

func TestEverySyntaxKeepsItsWords(t *testing.T) {
	word := regexp.MustCompile(`[\w-]+`)
	words := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(word.FindAllString(text, -1))))
	}
	for _, s := range command.All() {
		if got := hint(parseSyntax(s.Syntax), " "); !slices.Equal(words(got), words(s.Syntax)) {
			t.Errorf("%s: %q became %q", s.Name, s.Syntax, got)
		}
	}
}
